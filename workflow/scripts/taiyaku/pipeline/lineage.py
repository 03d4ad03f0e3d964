"""What was made from what, by the digests in the store's recipes."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from taiyaku.pipeline.recipes import Recipe, input_digests
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import digest_of, entries, has_work, outcomes


class Lineage:
    def __init__(self, store: Path) -> None:
        self.outcomes = list(outcomes(store))
        self._made_from: dict[str | None, set[str]] = defaultdict(set)
        for outcome in self.outcomes:
            self._made_from[outcome["digest"]] |= input_digests(outcome)
        self._trainings = {
            entry: recipe
            for entry, recipe in entries(store)
            if recipe["stage"] in STAGES and STAGES[recipe["stage"]].trains and has_work(entry)
        }
        for entry, recipe in self._trainings.items():
            self._made_from[digest_of(entry)] |= input_digests(recipe)

    def behind(self, recipe: Recipe, known: Mapping[str, Recipe] | None = None) -> set[str]:
        """Return the digests of all that the work rests on.

        Several recipes can give one digest. All of them count, unless `known` has the one that did.
        """
        made_from = self._made_from | {digest: input_digests(its) for digest, its in (known or {}).items()}
        found: set[str] = set()
        waiting = input_digests(recipe)
        while waiting := waiting - found:
            found |= waiting
            waiting = {each for digest in waiting for each in made_from.get(digest, ())}
        return found

    def trainings(self) -> dict[str, dict[Path, Recipe]]:
        """Return, by digest, the entries that train or embed and rest on that data or model."""
        resting: dict[str, dict[Path, Recipe]] = {}
        for entry, recipe in self._trainings.items():
            for digest in self.behind(recipe):
                resting.setdefault(digest, {})[entry] = recipe
        return resting
