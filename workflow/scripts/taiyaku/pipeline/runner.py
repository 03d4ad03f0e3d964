"""Run one stage: look it up in the store, give it folders to fill, and record what made its output."""

import importlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.errors import UserError
from taiyaku.config.job import FORMAT_VERSION, RECORD, Job, read_record
from taiyaku.data.digests import digest_json, digest_path
from taiyaku.pipeline.fingerprint import fingerprint
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import fresh_folder, obtain

_LIBRARIES = (
    "taiyaku",
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "sentence_transformers",
    "sacrebleu",
)
_EACH = "each-"


@dataclass(frozen=True)
class Request:
    stage: str
    settings: Mapping[str, Any]
    """The stage's settings. A key `parts` maps subfolders of `out` to the further settings of each."""
    out: Path
    inputs: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """Paths by flag. A flag `each-x` gives each part, in order of name, one path as `x`."""
    store: Path | None = None
    logs: Path | None = None
    micro_batch: int | None = None
    checkpoint_seconds: float = 600.0


def _parts(request: Request) -> Iterator[Request]:
    """Split a job into pieces that are stored apart, so that a new piece does not repeat the others."""
    common = dict(request.settings)
    parts = common.pop("parts", None)
    if parts is None:
        yield request
        return
    for flag, paths in request.inputs.items():
        if flag.startswith(_EACH) and len(paths) != len(parts):
            raise UserError(f"--{flag} has {len(paths)} paths for {len(parts)} parts")
    for number, name in enumerate(sorted(parts)):
        inputs = {
            flag.removeprefix(_EACH): [paths[number]] if flag.startswith(_EACH) else paths
            for flag, paths in request.inputs.items()
        }
        (request.out / name).mkdir(parents=True)
        yield replace(request, settings=common | parts[name], inputs=inputs, out=request.out / name)


def _run_part(request: Request, label: str) -> None:
    stage = STAGES[request.stage]
    recipe = {
        "stage": request.stage,
        "settings": request.settings,
        "code": fingerprint(stage.module),
        "inputs": {
            flag: [digest_path(path) for path in paths] for flag, paths in request.inputs.items() if paths
        },
    }
    key = digest_json(recipe)[:32]

    def make(out: Path, work: Path) -> None:
        module = importlib.import_module(stage.module)
        try:
            settings = module.StageSettings.model_validate(request.settings)
        except ValidationError as error:
            raise UserError(f"--settings: {describe(error)}") from None
        logs = request.logs / key[:8] if request.logs else None
        started = time.monotonic()
        job = Job(out, work, request.inputs, request.micro_batch, logs, request.checkpoint_seconds, label)
        facts = module.run(settings, job)
        record = recipe | {
            "format_version": FORMAT_VERSION,
            "key": key,
            "facts": facts,
            "seconds": round(time.monotonic() - started, 2),
            "versions": {name: version(name) for name in _LIBRARIES if name in sys.modules},
        }
        (out / RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

    if stage.stored and request.store:
        found = obtain(request.store, key, make, request.out)
        print(f"{label}: {'taken from' if found else 'added to'} the store, as {key}")
    else:
        with tempfile.TemporaryDirectory(dir=request.out.parent, prefix=".work-") as work:
            make(request.out, Path(work))
    print(json.dumps(read_record(request.out)["facts"], ensure_ascii=False))


def run_stage(request: Request) -> None:
    for path in (path for paths in request.inputs.values() for path in paths):
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if (path / RECORD).exists():
            read_record(path)  # which refuses a format that is newer than this code
    if request.out.exists() and any(request.out.iterdir()):
        raise UserError(f"--out: {request.out} is not empty")
    fresh_folder(request.out)
    for part in _parts(request):
        _run_part(part, f"{request.stage} {part.out.relative_to(request.out.parent)}")
