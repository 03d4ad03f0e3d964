"""A recipe is all that decides a job's output. An outcome is a recipe with the digest of what came out."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from taiyaku.data.digests import digest_json, digest_path
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.stage_versions import code
from taiyaku.pipeline.stages import STAGES

Recipe = dict[str, Any]
RECIPE_FIELDS = ("stage", "settings", "code", "inputs")
STAMP = ".outcome.json"
"""The last file that a job writes into its output."""
PRECISIONS = ("bfloat16", "float32")
"""What `precision: auto` can come to."""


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
    return STAGES[request.stage].stored and asks_auto(request.settings)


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
