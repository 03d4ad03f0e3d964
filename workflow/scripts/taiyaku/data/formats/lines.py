"""Bytes and lines of a file that may be compressed or lie in an archive, with failures in the user's terms.

No name inside an archive ever decides where a file is written.
"""

import io
import lzma
import posixpath
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from xopen import xopen

from taiyaku.config.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
# Real text unpacks to between 3 and 10 times its size.
MAX_UNPACKING_RATIO = 300
ALWAYS_UNPACKED_BYTES = 32 << 20
COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".bz2")
MAX_MEMBERS = 100_000
_BLOCK_BYTES = 1 << 16
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)

Item = TypeVar("Item")


def format_suffix(path: Path) -> str:
    """Return the suffix that names the format: .tsv for pairs.TSV.gz."""
    name = Path(path.name.lower())
    return (Path(name.stem) if name.suffix in COMPRESSION_SUFFIXES else name).suffix


class _Unpacked(io.RawIOBase):
    """A stream that refuses to grow out of proportion to the packed bytes read so far."""

    def __init__(self, path: Path, packed: IO[bytes], unpacked: IO[bytes]) -> None:
        self.path, self.packed, self.unpacked = path, packed, unpacked
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self.unpacked.read(len(buffer))
        # Each decompression library has an exception class of its own, and xopen picks the library.
        except Exception as error:
            raise UserError(f"{self.path} is damaged or cut short ({error})") from None
        self.size += len(chunk)
        if self.size > ALWAYS_UNPACKED_BYTES and self.size > MAX_UNPACKING_RATIO * self.packed.tell():
            raise UserError(
                f"{self.path} unpacks to over {MAX_UNPACKING_RATIO} times its size, which real text does "
                "not; if you trust the file, unpack it first"
            )
        buffer[: len(chunk)] = chunk
        return len(chunk)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, and unpack it if it is compressed."""
    with ExitStack() as stack:
        try:
            packed = stack.enter_context(path.open("rb"))
            unpacked = stack.enter_context(xopen(packed, "rb", threads=0))
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror or error}") from None
        yield (
            packed
            if unpacked is packed
            else io.BufferedReader(_Unpacked(path, packed, unpacked), _BLOCK_BYTES)
        )


@contextmanager
def seekable_bytes(path: Path) -> Iterator[IO[bytes]]:
    with open_bytes(path) as stream:
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(stream, unpacked)
            unpacked.seek(0)
            yield unpacked


def ascii_start(path: Path) -> str:
    """Return the ASCII at the start of a file, which shows its format in any encoding, UTF-16 too."""
    with open_bytes(path) as stream:
        start = stream.read(_BLOCK_BYTES)
    start = re.sub(rb"^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)", b"", start).replace(b"\0", b"")
    return start.decode("ascii", "replace").replace("\r\n", "\n").replace("\r", "\n")


def _as_text(stream: IO[bytes], encoding: str) -> IO[str]:
    try:
        return io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError:
        raise UserError(f"{encoding!r} is not a text encoding; try utf-8, cp932 or utf-16") from None


def _undecodable(path: Path | str, encoding: str, lines_read: int, error: UnicodeError) -> UserError:
    # Decoding runs a block ahead of the lines that were handed out.
    ahead = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
    return UserError(
        f"{path}, line {lines_read + ahead + 1}: this is not {encoding} text; "
        "set `encoding` (--encoding) to the file's own, such as cp932 or utf-16"
    )


def _split(text: IO[str]) -> Iterator[str]:
    """CR ends lines only in a file without LF, so that a stray one never shifts an alignment."""
    pieces = iter(partial(text.readline, MAX_LINE_CHARACTERS + 3), "")
    first = next(pieces, "").removeprefix("\ufeff")
    following = list(islice(pieces, "\r" in without_end(first)))
    if "\r" not in without_end(first) or (following and first.endswith("\n")):
        yield from chain([first], following, pieces)
        return
    rest = ""
    for piece in chain([first], following, pieces):
        *lines, rest = (rest + piece).split("\r")
        yield from (f"{line}\n" for line in lines)
        if len(rest) > MAX_LINE_CHARACTERS:
            break
    yield "" if rest == "\n" else rest


def ended_lines(stream: IO[bytes], path: Path | str, encoding: str = "utf-8") -> Iterator[str]:
    """Stream lines with their line ends, without a byte-order mark. `path` is only for messages."""
    number = 0
    with _as_text(stream, encoding) as text:
        try:
            for line in _split(text):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS and len(without_end(line)) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{path}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
                    )
                if line:
                    yield line
        except UnicodeError as error:
            raise _undecodable(path, encoding, number, error) from None


def read_ended_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from ended_lines(stream, path, encoding)


def without_end(line: str) -> str:
    return line[:-1].removesuffix("\r") if line.endswith("\n") else line


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream every line, empty ones too. No other character ends a line than those that the file uses."""
    return map(without_end, read_ended_lines(path, encoding))


def read_start(path: Path, characters: int, encoding: str = "utf-8") -> str:
    """Return up to so many characters from the start of a file, without a byte-order mark."""
    with open_bytes(path) as stream, _as_text(stream, encoding) as text:
        try:
            return text.read(characters).removeprefix("\ufeff")
        except UnicodeError as error:
            raise _undecodable(path, encoding, 0, error) from None


class _Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]] | None
    """None for a folder, a link or a device."""


class _Forward(io.RawIOBase):
    """A member of a streamed tar archive, which itself fails when it is asked whether it can seek."""

    def __init__(self, member: Any) -> None:
        self.readinto = member.readinto  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True


def _open_member(tar: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return io.BufferedReader(_Forward(tar.extractfile(info)), _BLOCK_BYTES)


def _tar_entries(archive: Path) -> Iterator[_Entry]:
    with open_bytes(archive) as stream, tarfile.open(fileobj=stream, mode="r|", bufsize=_BLOCK_BYTES) as tar:
        for info in tar:
            yield _Entry(info.name, info.size, partial(_open_member, tar, info) if info.isfile() else None)
        # The compressor's checksum comes last, and is the only one that some archives have.
        while stream.read(_BLOCK_BYTES):
            pass


def _zip_entries(archive: Path) -> Iterator[_Entry]:
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            yield _Entry(info.filename, info.file_size, None if info.is_dir() else partial(zipped.open, info))


def _wanted_entries(archive: Path, names: Collection[str]) -> Iterator[_Entry]:
    # tar writes ./a/b or a/b, depending on how it was called.
    waiting = {posixpath.normpath(name): name for name in names}
    with open_bytes(archive) as stream:
        is_zip = stream.read(4) == b"PK\x03\x04"
    most = max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * archive.stat().st_size)
    for count, entry in enumerate(_zip_entries(archive) if is_zip else _tar_entries(archive), start=1):
        if count > MAX_MEMBERS:
            raise UserError(f"{archive} holds more than the limit of {MAX_MEMBERS:,} members")
        if name := waiting.pop(posixpath.normpath(entry.name), None):
            if entry.size > most:
                raise UserError(
                    f"{archive}: {name} unpacks to over {MAX_UNPACKING_RATIO} times the archive's size, "
                    "which real data does not"
                )
            yield entry._replace(name=name)
    if waiting:
        raise UserError(f"{archive} holds no {' and no '.join(waiting.values())}; is it another release?")


def read_members(
    archive: Path, names: Collection[str], read: Callable[[str, IO[bytes]], Iterable[Item]]
) -> Iterator[Item]:
    """Stream what `read` makes of each named member, in one pass and in the archive's order."""
    try:
        for entry in _wanted_entries(archive, names):
            if entry.open is None:
                raise UserError(f"{archive}: {entry.name} is a folder or a link, not a file")
            with entry.open() as stream:
                yield from read(entry.name, stream)
    except _DAMAGE as error:
        raise UserError(f"{archive} is not a whole tar or zip archive ({error})") from None


def extract_members(archive: Path, members: Mapping[str, Path]) -> None:
    """Write each named member to its target file. No target appears unless the whole archive is sound."""
    drafts = {name: target.with_name(f".{target.name}.part") for name, target in members.items()}

    def save(name: str, stream: IO[bytes]) -> list[str]:
        drafts[name].parent.mkdir(parents=True, exist_ok=True)
        with drafts[name].open("wb") as draft:
            shutil.copyfileobj(stream, draft)
        return [name]

    try:
        for name in list(read_members(archive, members, save)):
            drafts[name].replace(members[name])
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Text:
    """A text file, or one member of an archive."""

    path: Path
    member: str | None = None
    encoding: str = "utf-8"
    label: str = ""
    """What the user calls it, if `path` is a copy."""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.label or str(self.path)

    @property
    def name(self) -> Path:
        return Path(self.member or self.path)

    def blocks(self) -> Iterator[bytes]:
        def read(_: object, stream: IO[bytes]) -> Iterator[bytes]:
            return iter(partial(stream.read, _BLOCK_BYTES), b"")

        if self.member:
            yield from read_members(self.path, [self.member], read)
        else:
            with open_bytes(self.path) as stream:
                yield from read(None, stream)

    def lines(self) -> Iterator[str]:
        if not self.member:
            return read_lines(self.path, self.encoding)
        lines = read_members(
            self.path, [self.member], lambda _, each: ended_lines(each, str(self), self.encoding)
        )
        return map(without_end, lines)
