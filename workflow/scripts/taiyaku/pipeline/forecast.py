"""What each job's output should hold now, judged from the results themselves and not from .snakemake/."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from taiyaku.config.job import RECORD, read_record
from taiyaku.data.digests import digest_path
from taiyaku.pipeline.recipes import STAMP, input_digests, key_of, outcome_path, read_json, recipe_of
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import entries, is_finished

Fate = Literal["run", "store", "undecided"]


class Forecast:
    def __init__(self, requests: Sequence[Request], store: Path) -> None:
        """Take the jobs in an order in which they could run."""
        self._store = store
        self._digests: dict[Path, str | None] = {}
        """Each output's content once it is up to date, or None if only running its job can tell."""
        self._new: set[Path] = set()
        """Outputs that rest on dear work which was never done."""
        self._requests = requests
        self.stale: set[Path] = set()
        """Outputs that exist, but are unfinished or were made from something else."""
        for request in requests:
            key = key_of(recipe_of(request, self._digest))
            stamp = read_json(request.out / STAMP)
            current = stamp is not None and key_of(stamp) == key
            if not current and any(path.exists() for path in (request.out, *request.publish)):
                if (request.out / RECORD).exists():
                    read_record(request.out)  # which refuses to have a newer release's results replaced
                self.stale.add(request.out)
            outcome = stamp if current else read_json(outcome_path(store, key))
            self._digests[request.out] = outcome["digest"] if outcome else None
            for path in request.publish:
                self._digests[path] = digest_path(path) if current and path.exists() else None

    def _digest(self, path: Path) -> str | None:
        if path in self._digests:
            return self._digests[path]
        return digest_path(path) if path.exists() and self.stale.isdisjoint(path.parents) else None

    @cached_property
    def _tried(self) -> set[str]:
        """The keys of the store's entries, without their inputs."""
        return {key_of(recipe | {"inputs": {}}) for _, recipe in entries(self._store)}

    def _fate_of_part(self, part: Request) -> Fate:
        recipe = recipe_of(part, self._digest)
        if None not in input_digests(recipe):
            return "store" if is_finished(self._store, recipe) else "run"
        hopeful = not self._rests_on_new_work(part) and key_of(recipe | {"inputs": {}}) in self._tried
        return "undecided" if hopeful else "run"

    def _rests_on_new_work(self, request: Request) -> bool:
        inputs = (path for paths in request.inputs.values() for path in paths)
        return any(self._new & {path, path.parent} for path in inputs)

    def fates(self) -> dict[Path, Fate]:
        """Say, by output, whether its job would do its work if it ran, or be answered by the store."""
        fates: dict[Path, Fate] = {}
        for request in self._requests:
            stored = STAGES[request.stage].stored
            found = {self._fate_of_part(part) for part in request.parts()} if stored else {"run"}
            fate: Fate = "run" if "run" in found else "undecided" if "undecided" in found else "store"
            fates[request.out] = fate
            if self._digests[request.out] is None and (
                fate == "run" if stored else self._rests_on_new_work(request)
            ):
                self._new.add(request.out)
        return fates
