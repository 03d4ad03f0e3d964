"""The store's notes.

A recipe is all that decides a job's output. An outcome is a recipe with the digest of what came out. A
manifest is what a finished folder held, so that a file which was cut, edited or deleted since is noticed.
"""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from taiyaku.data.digests import digest_file, digest_json, digest_path
from taiyaku.engine.request import Request
from taiyaku.engine.stages import code

Recipe = dict[str, Any]
RECIPE_FIELDS = ("stage", "settings", "code", "inputs")
STAMP = ".outcome.json"
"""The last file that a job writes into its output."""
PRECISIONS = ("bfloat16", "float32")
"""What `precision: auto` can come to."""

Manifest = Mapping[str, Any]
"""By name, a file's size, modification time and SHA-256."""

# Tables and notes are read every time. Nobody edits weights in place and then sets their time back.
_TRUSTED_FROM_BYTES = 1 << 20


def with_precision(settings: Any, precision: str) -> Any:
    if not isinstance(settings, Mapping):
        return settings
    return {
        key: precision if (key, value) == ("precision", "auto") else with_precision(value, precision)
        for key, value in settings.items()
    }


def asks_auto(settings: Mapping[str, Any]) -> bool:
    return bool(with_precision(settings, PRECISIONS[0]) != settings)


def depends_on_device(request: Request) -> bool:
    return request.needs_device and asks_auto(request.settings)


def resolved(request: Request, precision: str) -> Request:
    return replace(request, settings=with_precision(request.settings, precision))


def recipe_of(request: Request, digest: Callable[[Path], str | None] = digest_path) -> Recipe:
    return {
        "stage": request.stage,
        "settings": request.settings,
        "code": code(request.stage),
        "inputs": {flag: [digest(path) for path in paths] for flag, paths in request.inputs.items() if paths},
    }


def key_of(recipe: Mapping[str, Any]) -> str:
    return digest_json({name: recipe[name] for name in RECIPE_FIELDS})[:32]


def input_digests(recipe: Mapping[str, Any]) -> set[str]:
    return {digest for digests in recipe["inputs"].values() for digest in digests}


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    """Write the file whole or not at all, and never through a hard link to a stored one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    partial.replace(path)


def read_json(path: Path) -> dict[str, Any] | None:
    """Return None for a note that is missing, or that an interrupted copy has cut short."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def outcome_path(store: Path, key: str) -> Path:
    return store / "outcomes" / f"{key}.json"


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
