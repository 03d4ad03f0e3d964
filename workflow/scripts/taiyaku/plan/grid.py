"""One set of jobs for all the combinations and seeds of a study, in which shared work is one job.

Each combination declares its jobs as if it were the only one. Two jobs are the same if their settings and
inputs are. So no list says which key affects which stage: the jobs are declared once to find that out, and
once more to give each its folder.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from taiyaku.config.base import VARIANT
from taiyaku.config.errors import UserError
from taiyaku.config.systems import SEED, System
from taiyaku.config.translation import Translation
from taiyaku.data.digests import digest_json
from taiyaku.plan.commands import folder_name

Built = TypeVar("Built")
Labels = tuple[str, ...]
"""A combination's value of each varied key, and then a seed."""

_LONGEST_NAME = 230
"""File systems take 255 bytes, and logs add their suffixes."""


class PlannedJob(NamedTuple):
    rule: str
    folder: str
    settings: str
    inputs: Mapping[str, Sequence[str]]
    config: Translation
    """Of the first combination that needs it."""
    system: System | None


def _determines(places: Sequence[int], identities: Mapping[Labels, str]) -> bool:
    found: dict[Labels, str] = {}
    return all(
        found.setdefault(tuple(labels[place] for place in places), identity) == identity
        for labels, identity in identities.items()
    )


def _in_a_name(label: str) -> str:
    return (
        label if re.fullmatch(r"[A-Za-z0-9_.-]{0,39}[A-Za-z0-9]", label) else folder_name(label[-40:], label)
    )


class Grid:
    def __init__(self, config: Translation, folder: str) -> None:
        self.folder, self._config = folder, config
        self._keys = [*config.levels, SEED]
        self._own = [{level.label for level in levels if level.own} for levels in config.levels.values()]
        self._own.append({str(config.seed[0])})
        self._identities: dict[str, dict[Labels, str]] = defaultdict(dict)
        """By a job's folder without its variant."""
        self._affecting: dict[str, list[int]] = {}
        """Likewise, the places of the keys that tell its variants apart."""
        self._folders: dict[tuple[str, str], str] = {}
        self.jobs: dict[str, PlannedJob] = {}
        """By folder."""

    def build(self, declare: Callable[[Labels, Translation], Built]) -> list[Built]:
        """Return what `declare` makes of each combination."""
        combinations = self._config.combinations
        for labels, config in combinations.items():
            declare(labels, config)
        for stem, identities in self._identities.items():
            places = list(range(len(self._keys)))
            for place in places[::-1]:
                if _determines(fewer := [each for each in places if each != place], identities):
                    places = fewer
            self._affecting[stem] = places
            for labels in sorted(identities, key=lambda each: self.variant(stem, each).count(VARIANT)):
                self._folders.setdefault((stem, identities[labels]), stem + self.variant(stem, labels))
        return [declare(labels, config) for labels, config in combinations.items()]

    def values(self, stem: str, labels: Labels) -> dict[str, str]:
        """Return the labels of the keys that affect a job."""
        return {self._keys[place]: labels[place] for place in self._affecting.get(stem, [])}

    def affecting(self, folder: str) -> list[str]:
        stem = folder.removeprefix(f"{self.folder}/").partition(VARIANT)[0]
        return [self._keys[place] for place in self._affecting[stem]]

    def idle_key(self, stem: str) -> tuple[str, dict[str, str]] | None:
        """Return a key that affects a job, and values of the other keys under which it does not."""
        for place in self._affecting[stem]:
            others = [each for each in self._affecting[stem] if each != place and self._keys[each] != SEED]
            found: dict[Labels, set[str]] = defaultdict(set)
            for labels, identity in self._identities[stem].items():
                found[*(labels[each] for each in others), labels[-1]].add(identity)
            for labels, identities in found.items() if self._keys[place] != SEED else []:
                if len(identities) == 1:
                    return self._keys[place], {
                        self._keys[each]: label for each, label in zip(others, labels, strict=False)
                    }
        return None

    def variant(self, stem: str, labels: Labels) -> str:
        """Name the values that affect a job, except the config's own and the first seed.

        So adding a key, a value or a seed moves nothing. Users' scripts go by these names, and each adapter
        holds the path of its base.
        """
        places = (place for place in self._affecting.get(stem, []) if labels[place] not in self._own[place])
        variant = "".join(f"{VARIANT}{self._keys[place]}-{_in_a_name(labels[place])}" for place in places)
        if len(stem + variant) > _LONGEST_NAME:
            raise UserError(
                f"translation.vary: {stem}{variant} is too long for a folder; vary fewer keys, or give the "
                "values short names, as in {a: …, b: …}"
            )
        return variant

    def add(
        self,
        labels: Labels,
        rule: str,
        stem: str,
        settings: str,
        system: System | None = None,
        **inputs: Sequence[str],
    ) -> str:
        """Declare a job, and return its folder. `stem` is that folder in a study that varies nothing."""
        if not self._folders:
            identity = self._identities[stem][labels] = digest_json([settings, inputs])
            return f"{self.folder}/{stem}{VARIANT}{identity}"
        # Each system has its outputs under its own name. Should two be the same, the store serves the second.
        own = stem + self.variant(stem, labels) if stem.startswith("outputs/") else None
        folder = f"{self.folder}/{own or self._folders[stem, self._identities[stem][labels]]}"
        config = self._config.combinations[labels[:-1]]
        self.jobs.setdefault(folder, PlannedJob(rule, folder, settings, inputs, config, system))
        return folder

    def folders(self, rule: str) -> list[str]:
        return [folder for folder, job in self.jobs.items() if job.rule == rule]

    def _by_wildcard(self, prefix: str, wildcards: Any) -> PlannedJob:
        folder = f"{self.folder}/{prefix}{wildcards[0]}"
        if folder not in self.jobs:
            raise UserError(f"the config does not make {folder}")
        return self.jobs[folder]

    def inputs(self, prefix: str) -> Callable[[Any], dict[str, list[str]]]:
        """Return the input function of the rule whose output is this prefix and one wildcard."""
        return lambda wildcards: {
            flag: list(paths) for flag, paths in self._by_wildcard(prefix, wildcards).inputs.items()
        }

    def settings(self, prefix: str) -> Callable[[Any], str]:
        return lambda wildcards: self._by_wildcard(prefix, wildcards).settings
