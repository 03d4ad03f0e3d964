"""Where a command writes. It replaces only a file of the kind that it makes, and whole or not at all."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError

_MOST_LINKS = 40


class Kind(NamedTuple):
    """What a command writes, and so may replace."""

    name: str
    """To follow "is not", as in "a table of scores"."""
    recognises: Callable[[Path], bool]
    """It may raise a ValueError or a UserError on a file that it cannot read."""


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _settle(unfinished: Path) -> None:
    """Put the files on disk, with the mode of any new file: safetensors, for one, writes them as private."""
    ordinary = unfinished.with_name("ordinary")
    ordinary.touch()
    for path in filter(Path.is_file, [unfinished, *unfinished.rglob("*")]):
        with path.open("rb") as file:
            os.fsync(file.fileno())
        shutil.copymode(ordinary, path)


class Destination:
    """A file or folder to write. Make this before any long work, since that checks it and changes nothing.

    Without a `kind` nothing is replaced. `inputs` are the files and folders that the command reads.
    """

    def __init__(
        self,
        path: Path,
        kind: Kind | None = None,
        inputs: Iterable[Path] = (),
        *,
        folder: bool = False,
        option: str = "--out",
    ) -> None:
        self.path, self._kind, self._inputs, self._folder = path, kind, list(inputs), folder
        self._prefix = f"{option}: " if option else ""
        # A link stays, and what it points to is written.
        self._target = Path(os.path.realpath(path))
        with self._naming_failures():
            self.descriptor = None if folder else _descriptor(path)
            self._streams = not folder and (
                self.descriptor is not None or path.is_fifo() or path.is_char_device()
            )
            self._check()

    @property
    def is_standard_output(self) -> bool:
        """If so, what the command says about its work belongs on standard error."""
        return self.descriptor == 1

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"{self._prefix}cannot write {self.path}: {error.strerror or error}") from None

    def _check(self) -> None:
        path = self.path
        if path.is_file() and any(each.exists() and path.samefile(each) for each in self._inputs):
            raise UserError(f"{self._prefix}{path} is also an input; choose another name")
        if self.descriptor is not None:
            os.fstat(self.descriptor)
        if self._streams:
            return
        if path.exists() or path.is_symlink():
            self._check_replaceable()
        for each in self._inputs:
            if each.is_dir() and self._target.is_relative_to(each.resolve()):
                raise UserError(f"{self._prefix}{path} is inside {each}, which must stay as it is")
        nearest = next(parent for parent in self._target.parents if os.path.lexists(parent))
        if not nearest.is_dir():
            raise UserError(f"{self._prefix}cannot write {path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise UserError(f"{self._prefix}cannot write {path}: the folder {nearest} is read-only")

    def _check_replaceable(self) -> None:
        path, kind = self.path, self._kind
        if path.is_dir() and not self._folder:
            raise UserError(f"{self._prefix}{path} is a folder; name a file")
        if kind is None:
            raise UserError(
                f"{self._prefix}{path} exists already; name a new {'folder' if self._folder else 'file'}"
            )
        if not os.path.lexists(self._target):
            return
        status = path.stat()
        try:
            # An empty file, as mktemp makes, holds nothing to lose.
            same_kind = stat.S_ISREG(status.st_mode) and (not status.st_size or kind.recognises(path))
        except (ValueError, UserError):
            same_kind = False
        if not same_kind:
            raise UserError(
                f"{self._prefix}{path} exists and is not {kind.name}, so it stays as it is; "
                "name a new file, or delete that one"
            )
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise UserError(f"{self._prefix}cannot write {path}: the file is read-only")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a folder for work in progress, beside the output: the system's own is often too small."""
        with ExitStack() as stack:
            with self._naming_failures():
                beside = None if self._streams else self._target.parent
                if beside:
                    beside.mkdir(parents=True, exist_ok=True)
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".taiyaku-", dir=beside))
            yield Path(folder)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path to write, or an empty folder to fill. It takes its place if the block ends well."""
        with self.scratch() as scratch, self._naming_failures():
            unfinished = scratch / "unfinished"
            if self._folder:
                unfinished.mkdir()
            yield unfinished
            if self._streams:
                self._send(unfinished)
                return
            _settle(unfinished)
            # The work may have taken hours, in which the name can have been taken.
            self._check()
            if self._target.exists():
                shutil.copymode(self._target, unfinished)
            unfinished.replace(self._target)

    def write_text(self, text: str) -> None:
        with self.writing() as path:
            path.write_text(text, encoding="utf-8")

    def _send(self, finished: Path) -> None:
        sys.stdout.flush()
        # Opened again by name, a file that the shell redirected to would be emptied.
        receiver = self.path if self.descriptor is None else os.dup(self.descriptor)
        with open(receiver, "wb") as stream, finished.open("rb") as file:  # noqa: PTH123
            shutil.copyfileobj(file, stream)
