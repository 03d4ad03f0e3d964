"""What a finished folder held, so that a file which was cut, edited or deleted since is noticed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taiyaku.data.digests import digest_file

Manifest = Mapping[str, Any]
"""By name, a file's size, modification time and SHA-256."""

# Tables and notes are read every time. Nobody edits weights in place and then sets their time back.
_TRUSTED_FROM_BYTES = 1 << 20


def files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def manifest_of(folder: Path) -> Manifest:
    statuses = {name: (folder / name).stat() for name in files_in(folder)}
    return {
        name.as_posix(): [status.st_size, status.st_mtime_ns, digest_file(folder / name)]
        for name, status in statuses.items()
    }


def is_as_listed(path: Path, size: int, modified: int, digest: str) -> bool:
    if not path.is_file() or (status := path.stat()).st_size != size:
        return False
    return (size >= _TRUSTED_FROM_BYTES and status.st_mtime_ns == modified) or digest_file(path) == digest


def damaged_files(folder: Path, manifest: Manifest) -> list[Path]:
    return [folder / name for name, listed in manifest.items() if not is_as_listed(folder / name, *listed)]
