"""Named members of tar and zip archives. No name inside an archive ever decides where a file is written."""

import io
import lzma
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO, open_bytes

MAX_MEMBERS = 100_000
_BLOCK_BYTES = 1 << 16
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)

Item = TypeVar("Item")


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
