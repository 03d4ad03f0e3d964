"""Run one stage: look it up in the store, give it folders and devices, and record what made its output."""

import importlib
import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.errors import UserError
from taiyaku.config.job import FORMAT_VERSION, RECORD, Facts, Job, Parallelism, read_record
from taiyaku.data.digests import digest_path
from taiyaku.pipeline.leases import lease_gpus, visible_gpus
from taiyaku.pipeline.locks import job_lock
from taiyaku.pipeline.recipes import Recipe, key_of, note_outcome, recipe_of, write_json
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.retraining import refuse_retraining
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import fresh_folder, is_finished, obtain
from taiyaku.pipeline.work_clock import WorkClock

_LIBRARIES = (
    "taiyaku",
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "bitsandbytes",
    "sentence_transformers",
    "sacrebleu",
    "ctranslate2",
)


def _call(request: Request, job: Job) -> Facts:
    module_name = STAGES[request.stage].module
    if job.parallelism.needs_workers:
        from taiyaku.pipeline.launch import launch

        return launch(module_name, request.settings, job)
    module = importlib.import_module(module_name)
    try:
        settings = module.StageSettings.model_validate(request.settings)
    except ValidationError as error:
        raise UserError(f"--settings: {describe(error)}") from None
    facts: Facts = module.run(settings, job)
    return facts


def _run_part(request: Request, recipe: Recipe, parallelism: Parallelism, label: str) -> None:
    key = key_of(recipe)

    def make(out: Path, work: Path) -> None:
        logs = request.log.with_suffix("") / key[:8] if request.log else None
        job = Job(
            out,
            work,
            request.inputs,
            request.micro_batch,
            logs,
            request.checkpoint_seconds,
            label,
            parallelism,
        )
        on_gpu = STAGES[request.stage].stored and bool(visible_gpus())
        clock = WorkClock(work, parallelism.devices * parallelism.nodes, on_gpu=on_gpu)
        started = time.monotonic()
        facts = _call(request, job)
        # Workers report the libraries that they imported, which cannot be seen from here.
        versions = {name: version(name) for name in _LIBRARIES if name in sys.modules}
        versions |= facts.pop("versions", {})
        record = {
            "format_version": FORMAT_VERSION,
            "key": key,
            "facts": facts,
            "seconds": round(time.monotonic() - started, 2),
            "cost": clock.cost(),
            "versions": versions,
        }
        write_json(out / RECORD, recipe | record)

    request.out.mkdir(parents=True, exist_ok=True)
    if STAGES[request.stage].stored and request.store:
        found = obtain(request.store, recipe, make, request.out)
        print(f"{label}: {'taken from' if found else 'added to'} the store, as {key}")
    else:
        with tempfile.TemporaryDirectory(dir=request.out.parent, prefix=".work-") as work:
            make(request.out, Path(work))
    print(json.dumps(read_record(request.out)["facts"], ensure_ascii=False))


def _check_paths(request: Request) -> None:
    for path in (path for paths in request.inputs.values() for path in paths):
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if (path / RECORD).exists():
            read_record(path)  # which refuses a format that is newer than this code
    if request.out.exists() and any(request.out.iterdir()):
        raise UserError(f"--out: {request.out} is not empty")


def run_stage(request: Request) -> None:
    store = request.store
    with ExitStack() as held:
        if store:
            held.enter_context(job_lock(store))
        _check_paths(request)
        fresh_folder(request.out)
        parts = [(part, recipe_of(part)) for part in request.parts()]
        devices = 1
        if STAGES[request.stage].stored and not all(store and is_finished(store, each) for _, each in parts):
            devices = request.devices or len(visible_gpus()) or 1
            # Before any entry's lock: a job that waited for a GPU inside one could block that GPU's holder.
            held.enter_context(lease_gpus(devices))
        parallelism = Parallelism(
            devices, request.nodes, request.shard, request.activation_checkpointing, request.offload
        )
        for part, recipe in parts:
            _run_part(
                part, recipe, parallelism, f"{request.stage} {part.out.relative_to(request.out.parent)}"
            )

        recipe = parts[0][1] if parts[0][0] == request else recipe_of(request)
        digest = digest_path(request.out)
        refuse_retraining(request, recipe, digest)
        for path in request.publish:
            shutil.copyfile(request.out / path.name, path)
        note_outcome(recipe, digest, request.out, store)
