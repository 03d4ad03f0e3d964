"""A recipe is all that decides a job's output. An outcome is a recipe with the digest of what came out."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from taiyaku.config.job import FORMAT_VERSION
from taiyaku.data.digests import digest_json, digest_path
from taiyaku.pipeline.fingerprint import fingerprint
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.stages import STAGES

Recipe = dict[str, Any]
RECIPE_FIELDS = ("stage", "settings", "code", "inputs")
STAMP = ".outcome.json"
"""The last file that a job writes into its output."""


def recipe_of(request: Request, digest: Callable[[Path], str | None] = digest_path) -> Recipe:
    return {
        "stage": request.stage,
        "settings": request.settings,
        "code": fingerprint(STAGES[request.stage].module),
        "inputs": {flag: [digest(path) for path in paths] for flag, paths in request.inputs.items() if paths},
    }


def key_of(recipe: Mapping[str, Any]) -> str:
    return digest_json({name: recipe[name] for name in RECIPE_FIELDS})[:32]


def input_digests(recipe: Mapping[str, Any]) -> set[str | None]:
    return {digest for digests in recipe["inputs"].values() for digest in digests}


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    """Write the file whole or not at all, and never through a hard link to a stored one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    partial.replace(path)


def read_json(path: Path) -> dict[str, Any] | None:
    return json.loads(path.read_bytes()) if path.exists() else None


def outcome_path(store: Path, key: str) -> Path:
    return store / "outcomes" / f"{key}.json"


def outcomes(store: Path) -> Iterator[Recipe]:
    """Yield what every job so far has made, whether or not its output is still there."""
    return (json.loads(path.read_bytes()) for path in (store / "outcomes").glob("*.json"))


def note_outcome(recipe: Recipe, digest: str, out: Path, store: Path | None) -> None:
    outcome = recipe | {"format_version": FORMAT_VERSION, "digest": digest}
    if store:
        write_json(outcome_path(store, key_of(recipe)), outcome)
    write_json(out / STAMP, outcome)
