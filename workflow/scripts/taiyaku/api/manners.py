"""How a public function behaves: it prints nothing, raises one kind of error, and speaks of its arguments."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from taiyaku.config.errors import UserError

_LOG = logging.getLogger("taiyaku")


class DataWarning(UserWarning):
    """The work went on, but its result may mislead, as when a reference is blank or an output was cut off."""


def _in_arguments(message: str, arguments: Mapping[str, str]) -> str:
    """The checks are those of the commands, and name their options."""
    message = re.sub(r"`trust: \[(\w+)\]` \(--trust \1\)", r'`trust=["\1"]`', message)
    return re.sub(
        r"(?<![\w-])--([a-z][a-z_-]+)",
        lambda flag: arguments.get(flag[1].replace("-", "_"), flag[0]),
        message,
    )


@contextmanager
def as_a_library(names: Iterable[str], **renamed: str) -> Iterator[Callable[[str], None]]:
    """Yield the way to warn. Options are the arguments in `names`, or else those in `renamed`."""
    arguments = {option: f"`{name}`" for option, name in ({name: name for name in names} | renamed).items()}
    printed, remarks = io.StringIO(), list[str]()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            yield remarks.append
    except UserError as error:
        raise UserError(_in_arguments(str(error), arguments)) from None
    except OSError as error:
        raise UserError(str(error)) from error
    finally:
        if text := printed.getvalue().strip():
            _LOG.info(text)
    for remark in remarks:
        warnings.warn(_in_arguments(remark, arguments), DataWarning, stacklevel=4)


def listed(values: object, name: str) -> list[object]:
    """A string would be taken by its letters, a mapping or a frame by its keys, and a set in any order."""
    if (
        isinstance(values, str | bytes | Mapping | Set)
        or hasattr(values, "columns")
        or not isinstance(values, Iterable)
    ):
        raise UserError(f"{name} is a {type(values).__name__}; give a list")
    return list(values)


def texts(values: object, name: str) -> list[str]:
    """Return the lines without the ends and the byte order mark that `readlines` leaves."""
    lines = []
    for place, value in enumerate(listed(values, name)):
        if not isinstance(value, str):
            raise UserError(f'{name}[{place}] is {value!r:.40}, and not text; an empty segment is ""')
        lines.append(value.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff" * (not place)))
    return lines
