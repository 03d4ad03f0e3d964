"""Bytes and lines of a file that may be compressed, with every failure put in the user's terms."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from taiyaku.config.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
# Real text unpacks to between 3 and 10 times its size.
MAX_UNPACKING_RATIO = 300
ALWAYS_UNPACKED_BYTES = 32 << 20
COMPRESSION_SUFFIXES = (".gz", ".xz", ".zst", ".bz2")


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
        yield packed if unpacked is packed else io.BufferedReader(_Unpacked(path, packed, unpacked), 1 << 16)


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


def ended_lines(stream: IO[bytes], path: Path | str, encoding: str = "utf-8") -> Iterator[str]:
    """Stream lines with their line ends, without a byte-order mark. `path` is only for messages."""
    number = 0
    with _as_text(stream, encoding) as text:
        try:
            while line := text.readline(MAX_LINE_CHARACTERS + 3):
                number += 1
                if number == 1:
                    line = line.removeprefix("\ufeff")
                    if not line.endswith("\n") and line.count("\r") > 1:
                        raise UserError(f"{path} ends its lines with CR alone; save it with LF or CRLF")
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
    """Stream every line, empty ones too. Only LF or CRLF ends a line, so no character shifts an alignment."""
    return map(without_end, read_ended_lines(path, encoding))


def read_start(path: Path, characters: int, encoding: str = "utf-8") -> str:
    """Return up to so many characters from the start of a file, without a byte-order mark."""
    with open_bytes(path) as stream, _as_text(stream, encoding) as text:
        try:
            return text.read(characters).removeprefix("\ufeff")
        except UnicodeError as error:
            raise _undecodable(path, encoding, 0, error) from None
