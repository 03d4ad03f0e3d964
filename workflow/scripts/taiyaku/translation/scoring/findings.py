"""Stage: test the paper's claims on a translation study, and choose the system to use by the dev set."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.base import Settings
from taiyaku.config.scoring import DEV_SET, Statistics
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.systems import System
from taiyaku.stats.comparisons import Comparison, Difference, enough_resamples, is_marked
from taiyaku.stats.tables import Row, read_table
from taiyaku.stats.verdicts import FEWEST_UNITS, Finding, judge, write_findings
from taiyaku.translation.corpus.find_seen import SEEN
from taiyaku.translation.scoring.claims import Design, translation_claims
from taiyaku.translation.scoring.compare import UNSEEN
from taiyaku.translation.scoring.effects import ResampledSet, effect, resample
from taiyaku.translation.scoring.failed_training import failed_training
from taiyaku.translation.scoring.measurement import HEADER, Measurement, read_measurement
from taiyaku.translation.scoring.metrics.table import (
    quality_metrics,
)

STAGE = Stage("translation_findings", version=1)


class ScoredSet(NamedTuple):
    """What is stored of a `ResampledSet`."""

    name: str
    direction: str
    scores: dict[str, dict[str, float]]
    """By system, then by metric."""
    units: int
    unit: str


class Rival(NamedTuple):
    system: str
    score: float
    difference: Difference
    """From the recommended system."""
    p_adjusted: float

    @property
    def worse(self) -> bool:
        return is_marked(self.p_adjusted)


class Recommendation(NamedTuple):
    dev: ScoredSet
    metric: str
    system: str
    score: float
    rivals: list[Rival]
    """From the highest score down."""


class TranslationFindings(NamedTuple):
    """The stage's output. No part of it rests on a failed training."""

    findings: list[Finding]
    recommendations: dict[str, Recommendation | None]
    """For each direction that was tested."""
    sets: list[ScoredSet]
    notes: list[str]

    def test_means(self, direction: str, metric: str) -> dict[str, float]:
        """Return the mean over the test sets, for each system that translated all of them."""
        sets = [each.scores for each in self.sets if each.direction == direction]
        systems = set.intersection(*map(set, sets)) if sets else set()
        return {system: fmean(each[system][metric] for each in sets) for system in systems}

    def counted_rows(self, scores: Sequence[Row]) -> list[Row]:
        """Keep the rows of scores.tsv that verdicts rest on: of the large sets, if a direction has any."""
        served = {each.direction for each in self.sets if each.units >= FEWEST_UNITS}
        counted = {
            (each.name, each.direction)
            for each in self.sets
            if each.units >= FEWEST_UNITS or each.direction not in served
        }
        return [
            row
            for row in scores
            if (row["test_set"], row["direction"]) in counted and not failed_training(row)
        ]


def _scored(resampled: ResampledSet) -> ScoredSet:
    name, direction, estimates, units, unit = resampled
    scores = {
        system: {metric: each.score for metric, each in own.items()} for system, own in estimates.items()
    }
    return ScoredSet(name, direction, scores, units, unit)


def _for_family(settings: Statistics, size: int) -> Statistics:
    return settings.model_copy(update={"resamples": enough_resamples(settings.resamples, size)})


def recommend(
    direction: str, systems: Mapping[str, Measurement], settings: Statistics
) -> Recommendation | None:
    """Return None if no system has a dev score."""
    measured = quality_metrics(metric for each in systems.values() for metric in each.statistics)
    if not measured:
        return None
    metric = max(measured, key=lambda each: each.system_rank).name
    dev = resample(DEV_SET, direction, systems, _for_family(settings, comb(len(systems), 2)))
    scores = {system: estimates[metric].score for system, estimates in dev.estimates.items()}
    best, *others = ranked = sorted(scores, key=lambda system: -scores[system])
    # Any system could have come out on top, so the family is every pair, not only those with the winner.
    differences = {
        (higher, lower): effect([dev], {lower: 1, higher: -1}, metric).contrast.test()
        for higher, lower in combinations(ranked, 2)
    }
    comparison = Comparison(
        {pair: each.p_value if dev.units >= FEWEST_UNITS else 1.0 for pair, each in differences.items()}
    )
    rivals = [
        Rival(system, scores[system], differences[best, system], comparison.p_adjusted[best, system])
        for system in others
    ]
    return Recommendation(_scored(dev), metric, best, scores[best], rivals)


class _SoundSystems:
    """The measurements of the systems that rest on no failed training."""

    def __init__(self, scores: Sequence[Row], folders: Mapping[str, Path]) -> None:
        self._folders = folders
        self._systems: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for row in scores:
            if not failed_training(row) and not row["test_set"].endswith(UNSEEN):
                self._systems[row["test_set"], row["direction"]][row["system"]] = None
        self.left_out: list[str] = []

    def test_sets(
        self, seen_by_part: Mapping[str, list[int]]
    ) -> Iterator[tuple[str, str, dict[str, Measurement]]]:
        """Yield each set's name, direction and systems. No segment counts twice, or if training saw it."""
        names: dict[tuple[str, str], str] = {}
        for (name, direction), listed in self._systems.items():
            part = f"{name}.{direction}"
            systems = {system: read_measurement(self._folders[system] / part) for system in listed}
            first, seen = next(iter(systems.values())), set(seen_by_part.get(part, []))
            if len(seen) == len(first.documents):
                self.left_out.append(f"{part}, since training saw all of it")
            elif (twin := names.setdefault((first.test_digest, direction), name)) != name:
                self.left_out.append(f"{part}, which is the same text as {twin}")
            elif seen:
                yield name + UNSEEN, direction, {key: each.without(seen) for key, each in systems.items()}
            else:
                yield name, direction, systems

    def dev_set(self, direction: str) -> dict[str, Measurement]:
        folders = {
            system: self._folders[system] / f"{DEV_SET}.{direction}"
            for (_, way), systems in self._systems.items()
            for system in systems
            if way == direction
        }
        return {
            system: read_measurement(each) for system, each in folders.items() if (each / HEADER).exists()
        }


def _notes(sets: Sequence[ResampledSet], left_out: Sequence[str]) -> Iterator[str]:
    if unseen := dict.fromkeys(each.name for each in sets if each.name.endswith(UNSEEN)):
        yield f"Counted in place of the whole set, which training saw part of: {', '.join(unseen)}."
    yield from (f"Left out: {reason}." for reason in left_out)
    if small := [each for each in sets if each.units < FEWEST_UNITS]:
        sizes = ", ".join(f"{each.name}.{each.direction} ({each.units} {each.unit})" for each in small)
        by_document = any(each.unit == "documents" for each in small)
        hint = " statistics.unit: segment resamples segments instead." if by_document else ""
        yield f"Too small to count towards a verdict, which takes {FEWEST_UNITS}: {sizes}.{hint}"


class StageSettings(Settings):
    systems: list[System]
    """In the order of --measured."""
    design: Design
    statistics: Statistics = Statistics()


def run(settings: StageSettings, job: Job) -> Facts:
    design, statistics, scores = settings.design, settings.statistics, read_table(job.input("scores"))
    folders = zip(settings.systems, job.inputs["measured"], strict=True)
    sound = _SoundSystems(scores, {system.name: folder for system, folder in folders})
    seen = json.loads((job.input("seen") / SEEN).read_bytes()) if job.inputs.get("seen") else {}
    raised = _for_family(statistics, design.most_checks)
    sets = (
        [resample(*each, raised) for each in sound.test_sets(seen)] if quality_metrics(design.metrics) else []
    )
    claims = translation_claims(design, statistics.margins, sets, failed=any(map(failed_training, scores)))
    tested = [way for way in design.directions if any(row["direction"] == way for row in scores)]
    found = TranslationFindings(
        judge(claims),
        {way: recommend(way, sound.dev_set(way), statistics) for way in tested},
        list(map(_scored, sets)),
        list(_notes(sets, sound.left_out)),
    )
    write_findings(job.out, found)
    return {"claims": len(claims), "resamples": raised.resamples}
