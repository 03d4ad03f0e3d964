"""What each job's output should hold now, judged from the results themselves and not from .snakemake/."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import digest_path
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES
from taiyaku.engine.store.entries import digest_of, entries, entry_of, has_work, is_usable, outcomes
from taiyaku.engine.store.outputs import Output, output_at
from taiyaku.engine.store.recipes import (
    Recipe,
    damaged_files,
    depends_on_device,
    input_digests,
    key_of,
    read_json,
    recipe_of,
    resolved,
    with_precision,
)
from taiyaku.engine.store.sharing import find_loan, other_stores, placeless_key

Fate = Literal["run", "store", "undecided"]


class Forecast:
    def __init__(
        self, requests: Sequence[Request], store: Path, precisions: Callable[[bool], Sequence[str]]
    ) -> None:
        """Take the jobs in an order in which they could run, and what `auto` may come to where they will.

        `precisions` is given a job's `bfloat16_on_cpu`.
        """
        self._store, self._precisions = store, precisions
        self._digests: dict[Path, str | None] = {}
        """Each output's content once it is up to date, or None if only running its job can tell."""
        self._new: set[Path] = set()
        """Outputs that rest on dear work which was never done."""
        self._requests: dict[Path, Request] = {}
        self.stale: set[Path] = set()
        """Outputs that exist, but are unfinished or damaged, or were made from something else."""
        self.damaged: dict[Path, list[Path]] = {}
        """By output, the files that are no longer as its job left them."""
        for request in requests:
            self._judge(request)

    def _as_it_will_run(self, request: Request, output: Output | None) -> Request:
        if not depends_on_device(request):
            return request

        def is_known(candidate: Request) -> tuple[bool, bool, bool]:
            in_place = output is not None and output.stamp["settings"] == candidate.settings
            recipes = [recipe_of(part, self._digest) for part in candidate.parts()]
            # While an input is unknown, only the settings can tell which precision was used before.
            tried = any(placeless_key(recipe | {"inputs": {}}) in self._tried for recipe in recipes)
            return in_place, any(has_work(self._entry(recipe)) for recipe in recipes), tried

        candidates = [resolved(request, precision) for precision in self._precisions(request.bfloat16_on_cpu)]
        return max(candidates, key=is_known) if len(candidates) > 1 else candidates[0]

    def _judge(self, asked: Request) -> None:
        output = output_at(asked.out, self._store)
        self._requests[asked.out] = request = self._as_it_will_run(asked, output)
        recipe = recipe_of(request, self._digest)
        # An output without a manifest cannot be checked, so it is made again or taken from the store.
        stamp = output.stamp if output and "files" in output.stamp else None
        if output and stamp and key_of(stamp) == key_of(recipe):
            if damaged := damaged_files(request.out, stamp["files"]) + output.edited_copies():
                self.damaged[request.out] = damaged
                self.stale.add(request.out)
            self._digests[request.out] = stamp["digest"]
            self._digests |= {path: stamp["files"][path.name][-1] for path in request.publish}
            return
        if any(path.exists() for path in (request.out, *request.publish)):
            if read_json(request.out / RECORD):
                read_record(request.out)  # which refuses to have a newer release's results replaced
            self.stale.add(request.out)
        stored = None
        if STAGES[request.stage].trains and not ((loan := find_loan(self._store, recipe)) and loan.moves):
            stored = digest_of(loan.entry if loan else entry_of(self._store, recipe))
        self._digests[request.out] = stored or self._outcomes.get(key_of(recipe))
        self._digests |= dict.fromkeys(request.publish)

    @cached_property
    def _outcomes(self) -> dict[str, str]:
        # Data that another study adopted is not what this one's job would make.
        lent = (
            each for store in other_stores(self._store) for each in outcomes(store) if "adopted" not in each
        )
        return {key_of(outcome): outcome["digest"] for outcome in (*lent, *outcomes(self._store))}

    def _entry(self, recipe: Recipe) -> Path:
        return loan.entry if (loan := find_loan(self._store, recipe)) else entry_of(self._store, recipe)

    def _digest(self, path: Path) -> str | None:
        if path in self._digests:
            return self._digests[path]
        return digest_path(path) if path.exists() and self.stale.isdisjoint(path.parents) else None

    def recipe(self, out: Path) -> Recipe:
        """Return the recipe of an output's job, with None for an input that only running can tell."""
        return recipe_of(self._requests[out], self._digest)

    @cached_property
    def _tried(self) -> set[str]:
        """The keys of the stores' entries, without their inputs."""
        return {
            placeless_key(recipe | {"inputs": {}, "settings": with_precision(recipe["settings"], precision)})
            for store in [self._store, *other_stores(self._store)]
            for entry, recipe in entries(store)
            for precision in self._precisions(False)
            if has_work(entry)
        }

    def _fate_of_part(self, part: Request) -> Fate:
        recipe = recipe_of(part, self._digest)
        if all(input_digests(recipe)):
            return "store" if is_usable(self._entry(recipe)) else "run"
        hopeful = not self._rests_on_new_work(part) and placeless_key(recipe | {"inputs": {}}) in self._tried
        return "undecided" if hopeful else "run"

    def _rests_on_new_work(self, request: Request) -> bool:
        inputs = (path for paths in request.inputs.values() for path in paths)
        return any(self._new & {path, path.parent} for path in inputs)

    def fates(self) -> dict[Path, Fate]:
        """Say, by output, whether its job would do its work if it ran, or be answered by the store."""
        fates: dict[Path, Fate] = {}
        for request in self._requests.values():
            stored = STAGES[request.stage].stored
            found = {self._fate_of_part(part) for part in request.parts()} if stored else {"run"}
            fate: Fate = "run" if "run" in found else "undecided" if "undecided" in found else "store"
            fates[request.out] = fate
            if self._digests[request.out] is None and (
                fate == "run" if stored else self._rests_on_new_work(request)
            ):
                self._new.add(request.out)
        return fates
