"""What happens between building the DAG and starting its first job."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.download import RemoteFile, how_to_supply, locate
from taiyaku.engine.journal import begin_run
from taiyaku.engine.locks import run_lock
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES, stage_of
from taiyaku.engine.store.entries import entry_of, is_usable
from taiyaku.engine.store.forecast import Forecast
from taiyaku.engine.store.outputs import output_at, outputs_in, salvage, shelve
from taiyaku.engine.store.recipes import PRECISIONS, depends_on_device
from taiyaku.engine.store.retraining import GO_AHEAD, Lineage, is_older, refuse_damaged, refuse_repeat
from taiyaku.engine.store.sharing import find_loan
from taiyaku.engine.warm import warm_up
from taiyaku.models.devices import auto_precision, check_devices, visible_gpus
from taiyaku.models.endpoints.client import read_key
from taiyaku.models.files.hub import fetch_settings, refusal
from taiyaku.plan.commands import KEEP_FREED_MEMORY, ROOT
from taiyaku.plan.model_checks import check_model
from taiyaku.plan.pinning import CONFIG, hold_to_pins, write_config
from taiyaku.plan.precision import keep_to_bfloat16
from taiyaku.plan.run import Run, config_errors

Behind = Callable[[Iterable[str]], Collection[str]]
"""Names the given outputs, and all that they rest on under the config."""

PLAN_FILE = "TAIYAKU_PLAN_FILE"
"""The variable in which `taiyaku plan` names the file for its dry run's findings."""


def tidy(
    store: Path, made: Collection[Path], needed: Collection[Path], ends: Collection[Path], behind: Behind
) -> None:
    """`made` are all the outputs of the config, `needed` those that will be made now, and `ends` its last."""
    dropped = [output for output in outputs_in(store) if output.folder not in made]
    kept = [output for path in sorted(made) if needed and (output := output_at(path, store))]
    outdated = [
        output
        for output in kept
        if (output.published() or output.folder in ends)
        and any(Path(path) in needed for path in behind([str(output.folder)]))
    ]
    # The user may choose to keep the data that models were trained on, which this version cannot make.
    older = [
        output
        for output in kept
        if output.folder in needed and is_older(output.stamp) and not stage_of(output.stamp).stored
    ]
    trained = Lineage(store).trainings() if older else {}
    for output in (*dropped, *(each for each in older if each.stamp["digest"] in trained)):
        shelve(output, store)
    for output in outdated:
        pages = [path.name for path in output.published() if path.suffix == ".html"]
        shelf = shelve(output, store, until_replaced=True)
        for page in pages:
            print(f"Until this run has written its report, the last one is {shelf / page}", file=sys.stderr)
    if dropped:
        names = ", ".join(output.folder.relative_to(store.parent).as_posix() for output in dropped)
        print(
            f"The config no longer makes these, which stay in {store} until freed: {names}", file=sys.stderr
        )


class Listed(NamedTuple):
    rule: str
    request: Request


def _missing_files(requests: Sequence[Request]) -> Iterator[str]:
    for request in requests:
        for file in request.settings["files"] if request.stage == "download" else []:
            remote = RemoteFile.model_validate(file)
            if remote.manual and not locate(remote):
                yield f"{remote.name}: {how_to_supply(remote)}, or leave that set out of the config"


def _command_to_train_again() -> str:
    words = sys.argv[1:]
    if words[:2] == ["--snakefile", str(ROOT / "Snakefile")]:
        words = words[2:]
    # Snakemake reads only the last --config.
    place = next((number + 1 for number, word in enumerate(words) if word in ("--config", "-C")), None)
    words = (
        [*words[:place], "retrain=true", *words[place:]] if place else [*words, "--config", "retrain=true"]
    )
    return shlex.join(["taiyaku", "run", *words])


class Start:
    def __init__(self, run: Run, jobs: Sequence[Listed], *, executing: bool, remote: bool) -> None:
        """Take all the DAG's jobs, in an order in which they could run."""
        self._run, self._executing, self._remote, self._jobs = run, executing, remote, jobs
        try:
            self._lock = run_lock(run.store) if executing else None
            self._forecast = Forecast([job.request for job in jobs], run.store, cache(self._precisions))
        except UserError as error:
            sys.exit(f"Error: {error}")
        self.stale_outputs = [str(path) for path in (*self._forecast.stale, *self._made_off_the_cluster())]

    def _precisions(self, also_on_cpu: bool) -> Sequence[str]:
        """Return what `auto` may come to. A cluster's login node cannot tell."""
        on_login_node = not self._executing and not visible_gpus() and shutil.which("sbatch")
        return PRECISIONS if self._remote or on_login_node else [auto_precision(also_on_cpu)]

    def _made_off_the_cluster(self) -> Iterator[Path]:
        """Only a job can tell whether `auto` comes to the same on a node as where these were made."""
        for request in (job.request for job in self._jobs if self._remote and depends_on_device(job.request)):
            if (output := output_at(request.out, self._run.store)) and not output.stamp.get("in_slurm"):
                yield request.out

    def _questions(self, requests: Sequence[Request]) -> Iterator[str]:
        """Yield what stands in the way of each job that would do stored training again."""
        store = self._run.store
        for request in (each for each in requests if STAGES[each.stage].trains and not each.retrain):
            recipe, damaged = self._forecast.recipe(request.out), self._forecast.damaged.get(request.out)
            if find_loan(store, recipe):
                continue
            try:
                if damaged and not is_usable(entry_of(store, recipe)):
                    raise refuse_damaged(damaged)
                refuse_repeat(store, recipe, request.settings)
            except UserError as error:
                yield f"{request.stage} {request.out.name}: {error}"

    def _write_plan(self, path: Path, needed: Sequence[Listed], **findings: Sequence[str]) -> None:
        fates = self._forecast.fates()
        jobs = [
            (job.rule, fates[job.request.out], job.request.out.relative_to(self._run.results).as_posix())
            for job in needed
        ]
        path.write_text(json.dumps({"jobs": jobs, **findings}))

    def _check_models(self, requests: Sequence[Request]) -> None:
        """Refuse what only the hub, or the environment, can show to be wrong."""
        jobs, fetches = self._run.translation, self._run.fetches
        served = {
            path.name for each in requests if each.served for paths in each.inputs.values() for path in paths
        }
        for name in served & fetches.endpoints.keys():
            read_key(fetches.endpoints[name])
        fetched = (request.settings for request in requests if request.stage == "fetch_model")
        for model in (settings["model"] for settings in fetched if not settings["digest"]):
            # Only the hub can tell a mistyped folder, such as checkpoints/mine, from a hub id.
            if reason := refusal(model):
                raise UserError(f"{next(iter(fetches.uses[model].values()))}: {reason}")
            # Its config alone shows a wrong kind, block size or layer name, hours before its job would.
            fetch_settings(model)
            fetches.check_kind(model)
            for config in jobs.config.combinations.values() if jobs else []:
                if model == config.model:
                    check_model(config)

    def check(self, needed: Sequence[Listed]) -> None:
        """End a run that could not finish, or would train again unasked. A dry run only says so."""
        requests, store = [job.request for job in needed], self._run.store
        # Snakemake deletes an output before it runs its job, and only the store says what rests on it.
        for output in outputs_in(store, or_perhaps=True) if self._executing and requests else []:
            try:
                salvage(output, store)
            except OSError as error:
                sys.exit(f"Error: {store} lacks {output.folder}, and cannot take it ({error}); make room")
        try:
            hold_to_pins(self._run.study, [job.request for job in self._jobs], executing=self._executing)
            missing = list(_missing_files(requests))
            if self._executing and not self._remote and any(each.needs_device for each in requests):
                check_devices()
        except UserError as error:
            sys.exit(f"Error: {error}")
        questions = list(self._questions(requests))
        if plan_file := os.environ.get(PLAN_FILE):
            self._write_plan(Path(plan_file), needed, missing=missing, questions=questions)
        for line in missing:
            print(f"Missing data: {line}", file=sys.stderr)
        for line in questions:
            line = line.replace(GO_AHEAD, f"run `{_command_to_train_again()}`") if self._executing else line
            print(f"{'Error' if self._executing else 'A run would stop'}: {line}", file=sys.stderr)
        if self._executing and (missing or questions):
            sys.exit(1)
        for files in self._forecast.damaged.values() if not questions else []:
            print(f"{files[0]} was deleted, cut short or changed, and will be restored", file=sys.stderr)
        if self._executing:
            try:
                self._check_models(requests)
            except UserError as error:
                sys.exit(config_errors(error))

    def tidy(self, needed: Sequence[Listed], ends: Sequence[str], behind: Behind) -> None:
        """`ends` are the outputs of a whole run, whatever this one's targets."""
        if self._executing:
            made = {*map(Path, behind(ends)), *(job.request.out for job in self._jobs)}
            tidy(self._run.store, made, {job.request.out for job in needed}, set(map(Path, ends)), behind)

    def note_config(self, needed: Sequence[Listed], given: Sequence[Path], *, done: bool) -> None:
        """It is written before the jobs, and again when they have shown their revisions and precisions."""
        results, stale = Path(self._run.results), {job.request.out for job in needed if not done}
        if needed or not (results / CONFIG).exists():
            write_config(self._run.study, results, [job.request for job in self._jobs], stale, given)

    def announce(self, jobs: Sequence[Listed], needed: Sequence[Listed]) -> None:
        """Leave word for `taiyaku status` of the jobs that this run asks for, and prepare for them."""
        results, outputs = self._run.results, {job.request.out for job in needed}
        planned = [
            {
                "rule": rule,
                "log": os.path.relpath(str(request.log), results),
                "out": os.path.relpath(request.out, results),
                "needed": request.out in outputs,
            }
            for rule, request in jobs
        ]
        self._pulse = begin_run(Path(results), planned)
        if needed and not self._remote:
            if any(job.request.bfloat16_on_cpu for job in needed):
                keep_to_bfloat16(self._run.store)
            warm_up([job.request for job in needed], KEEP_FREED_MEMORY)
