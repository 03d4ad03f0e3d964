"""Run one stage: look it up in the store, give it folders and devices, and record what made its output."""

import importlib
import json
import shutil
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.config.stage import FORMAT_VERSION, RECORD, Facts, Job, Parallelism, read_record
from taiyaku.data.digests import digest_members, digest_path
from taiyaku.engine.journal import JobNote
from taiyaku.engine.launch import launch, run_module
from taiyaku.engine.locks import job_lock, lease_gpus
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES, library_versions
from taiyaku.engine.store.entries import entry_of, fresh_folder, is_usable, obtain
from taiyaku.engine.store.outputs import note_outcome, output_at
from taiyaku.engine.store.recipes import (
    Recipe,
    damaged_files,
    depends_on_device,
    key_of,
    read_json,
    recipe_of,
    resolved,
    write_json,
)
from taiyaku.engine.store.retraining import refuse_changed_data, refuse_repeat
from taiyaku.engine.store.sharing import borrow
from taiyaku.engine.store.upkeep import take_adopted_data
from taiyaku.engine.version import commit
from taiyaku.models.devices import auto_precision, check_devices, visible_gpus

_NOTE = ".clock.json"


class WorkClock:
    """Start one when an attempt starts. An attempt that died counts up to its last checkpoint in `work`."""

    def __init__(self, work: Path, devices: int, *, on_gpu: bool) -> None:
        self._devices, self._on_gpu, self._started = devices, on_gpu, time.monotonic()
        self._seconds = self._device_seconds = 0.0
        note = work / _NOTE
        # A crash can leave the note empty.
        if note.exists() and note.stat().st_size and (last := read_json(note)):
            # Both times come from the file system, whose clock may not be this machine's.
            saved = max(path.stat().st_mtime for path in work.rglob("*") if path.is_file())
            lasted = saved - note.stat().st_mtime
            self._seconds = last["seconds"] + lasted
            self._device_seconds = last["device_seconds"] + lasted * last["devices"]
        so_far = {"seconds": self._seconds, "device_seconds": self._device_seconds, "devices": devices}
        note.write_text(json.dumps(so_far))

    def cost(self) -> dict[str, object]:
        lasted = time.monotonic() - self._started
        return {
            "seconds": round(self._seconds + lasted, 2),
            "device_seconds": round(self._device_seconds + lasted * self._devices, 2),
            "device": "gpu" if self._on_gpu else "cpu",
        }


def _call(request: Request, job: Job) -> Facts:
    module_name = STAGES[request.stage].module
    if job.parallelism.needs_workers:
        return launch(module_name, request.settings, job)
    return run_module(module_name, request.settings, job)


def _run_part(request: Request, recipe: Recipe, parallelism: Parallelism, label: str) -> bool:
    """Return whether the store had it."""
    entry = entry_of(request.store, recipe) if request.store and STAGES[request.stage].stored else None
    key = entry.name if entry else key_of(recipe)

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
            request.store / "replies" if request.store and request.served else None,
        )
        on_gpu = request.needs_device and bool(visible_gpus())
        clock = WorkClock(work, parallelism.devices * parallelism.nodes, on_gpu=on_gpu)
        started, started_as = time.monotonic(), commit()
        facts = _call(request, job)
        # Workers report the libraries that they imported, which cannot be seen from here.
        versions = library_versions()
        versions |= facts.pop("versions", {})
        record = {
            "format_version": FORMAT_VERSION,
            "key": key,
            "facts": facts,
            "seconds": round(time.monotonic() - started, 2),
            "cost": clock.cost(),
            "versions": versions,
            "commit": started_as,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        write_json(out / RECORD, recipe | record)

    request.out.mkdir(parents=True, exist_ok=True)
    found = False
    if entry:
        found = obtain(entry, recipe, make, request.out)
        print(f"{label}: {'taken from' if found else 'added to'} the store, as {key}")
    else:
        with tempfile.TemporaryDirectory(dir=request.out.parent, prefix=".work-") as work:
            make(request.out, Path(work))
    print(json.dumps(read_record(request.out)["facts"], ensure_ascii=False))
    return found


def _check_input(path: Path, request: Request) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist")
    output = output_at(path, request.store) if request.store else None
    # A run has checked every output at its start, but that may be days ago.
    if output and "files" in output.stamp:
        if damaged := damaged_files(path, output.stamp["files"]):
            raise UserError(
                f"{damaged[0]} was deleted or changed during the run; give the same command again"
            )
        if STAGES[request.stage].trains and (
            added := digest_members(path).keys() - output.stamp["files"].keys()
        ):
            raise UserError(
                f"{path / min(added)} is not Taiyaku's, and would make this train again; move it away"
            )
    if (path / RECORD).exists():
        read_record(path)  # which refuses a format that is newer than this code


def _run_parts(asked: Request, request: Request, held: ExitStack, note: JobNote) -> Recipe:
    store, stage = request.store, STAGES[request.stage]
    parts = [(part, recipe_of(part)) for part in request.parts()]
    for _, recipe in parts if stage.stored else []:
        if store and (study := borrow(store, recipe)):
            print(f"{request.stage} {request.out.name}: linked from {study}")
    if store and stage.trains and not request.retrain:
        refuse_repeat(store, parts[0][1], asked.settings)
    devices = 1
    if request.needs_device and not all(store and is_usable(entry_of(store, each)) for _, each in parts):
        devices = request.devices or len(visible_gpus()) or 1
        check_devices()
        # Before any entry's lock: a job that waited for a GPU inside one could block that GPU's holder.
        held.enter_context(lease_gpus(devices))
    parallelism = Parallelism(
        devices, request.nodes, request.shard, request.activation_checkpointing, request.offload
    )
    reused = True
    for number, (part, recipe) in enumerate(parts, start=1):
        note.update(part=(number, len(parts)))
        label = f"{request.stage} {part.out.relative_to(request.out.parent)}"
        reused &= _run_part(part, recipe, parallelism, label)
        if stage.completes:
            importlib.import_module(stage.module).complete(part.out)
    note.update(reused=reused)
    return parts[0][1] if parts[0][0] == request else recipe_of(request)


def run_stage(asked: Request, note: JobNote | None = None) -> None:
    store = asked.store
    with ExitStack() as held:
        if store:
            held.enter_context(job_lock(store))
        for path in (path for paths in asked.inputs.values() for path in paths):
            _check_input(path, asked)
        if asked.out.exists() and any(asked.out.iterdir()):
            raise UserError(f"--out: {asked.out} is not empty")
        fresh_folder(asked.out)
        request = (
            resolved(asked, auto_precision(asked.bfloat16_on_cpu)) if depends_on_device(asked) else asked
        )
        recipe = _run_parts(asked, request, held, note or JobNote())

        digest = digest_path(request.out)
        if not STAGES[request.stage].stored:
            digest = take_adopted_data(request, recipe, digest)
            refuse_changed_data(request, recipe, digest)
        for path in request.publish:
            shutil.copyfile(request.out / path.name, path)
        note_outcome(request, recipe, digest)
