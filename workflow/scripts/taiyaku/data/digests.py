"""Digests of what files and folders hold, whatever their names and times, and hard links to them."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

from taiyaku.config.stage import RECORD

ROWS_DIGEST = ".rows.sha256"
"""It stands for the Parquet shards beside it, whose bytes name the version of pyarrow that wrote them."""
SIMILARITIES = "similarities.json"
"""It describes the band that chose the pairs beside it. Another band that keeps them must retrain nothing."""
NOTES = "taiyaku.json"
PLAIN_TEXT = "hypotheses.txt"
"""It repeats the segments beside it, and is written after they are stored."""
MODEL_CARD = "README.md"
"""In a folder with `NOTES` it holds scores, which come later than the work that the folder keys."""

# Below this size, hashing again is as cheap as looking the digest up.
_REMEMBER_FROM_BYTES = 8 << 20


def cache_folder() -> Path:
    """Return the folder for downloads and digests, which all runs share."""
    return Path(os.environ.get("TAIYAKU_CACHE") or user_cache_path("taiyaku"))


def digest_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_file(path: Path) -> str:
    """Return the file's SHA-256."""
    status = path.stat()
    if status.st_size < _REMEMBER_FROM_BYTES:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    # A program can set the modification time back after an edit, but not the change time.
    identity = [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    note = cache_folder() / "digests" / digest_json(identity)
    if note.exists() and len(remembered := note.read_text()) == 64:
        return remembered
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(digest)
    return digest


def content_files(folder: Path) -> list[Path]:
    """List a folder's files, relative to it, without hidden ones, records and logs: those hold times."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path
        for path in paths
        if path.name not in (RECORD, SIMILARITIES, PLAIN_TEXT)
        and not any(part.startswith(".") or part == "logs" for part in path.parts[:1])
    )


def _digest_member(path: Path) -> str:
    rows = path.with_name(ROWS_DIGEST)
    return rows.read_text() if path.suffix == ".parquet" and rows.exists() else digest_file(path)


def digest_members(folder: Path) -> dict[str, str]:
    card = Path(MODEL_CARD) if (folder / NOTES).exists() else None
    names = (name for name in content_files(folder) if name != card)
    return {name.as_posix(): _digest_member(folder / name) for name in names}


def digest_path(path: Path) -> str:
    return digest_json(digest_members(path)) if path.is_dir() else digest_file(path)


def link_files(source: Path, names: Iterable[Path], target: Path) -> None:
    """Hard-link the named files of one folder into another, or copy them where links cannot be made."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            (target / name).hardlink_to((source / name).resolve())
        except OSError:
            shutil.copyfile(source / name, target / name)
