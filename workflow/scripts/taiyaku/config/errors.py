"""The one kind of error that is shown to users without a traceback."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


class UserError(Exception):
    """Something that the user can put right. The message names the key, file or line, and the remedy.

    Bad arguments, files and models, and what the system or a server refuses, all raise this.
    """


def all_checked(steps: Iterable[Callable[[], T]], kind: type[Exception] = UserError) -> list[T]:
    """Take every step, and raise what is wrong with all of them as one error, a line for each problem."""
    results, problems = [], []
    for step in steps:
        try:
            results.append(step())
        except kind as error:
            problems.append(str(error))
    if problems:
        raise kind("\n".join(dict.fromkeys(problems)))
    return results
