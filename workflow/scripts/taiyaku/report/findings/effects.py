"""Resample each test set once for all its systems, and test weighted sums of their scores."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.scoring import DEV_SET, RATES, Statistics
from taiyaku.report.findings.verdicts import FEWEST_UNITS
from taiyaku.stats.comparisons import Contrast, Difference, contrast
from taiyaku.stats.resampling import Estimate, Measured, average, bootstrap, document_units
from taiyaku.stats.tables import read_table
from taiyaku.translation.corpus.find_seen import SEEN
from taiyaku.translation.scoring.compare import rounding
from taiyaku.translation.scoring.failed_training import failed_training, failure_notes
from taiyaku.translation.scoring.formulas import FORMULAS
from taiyaku.translation.scoring.measurement import HEADER, Measurement, read_measurement

UNSEEN = ".unseen"

Weights = Mapping[str, float]
"""By system. They add up to 0."""


class ResampledSet(NamedTuple):
    """One test or dev set in one direction."""

    name: str
    direction: str
    estimates: Mapping[str, Mapping[str, Estimate]]
    """By system, then by metric."""
    units: int
    unit: str

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.estimates.values())))


def _units(systems: Mapping[str, Measurement], settings: Statistics) -> tuple[int, str]:
    """Return the number and the kind of the things that are resampled."""
    documents = next(iter(systems.values())).documents
    if settings.unit == "document" and (units := document_units(documents)):
        return max(units) + 1, "documents"
    return len(documents), "segments"


def resample(
    name: str, direction: str, systems: Mapping[str, Measurement], settings: Statistics
) -> ResampledSet:
    documents = next(iter(systems.values())).documents if settings.unit == "document" else None
    estimates = bootstrap(
        {
            (system, metric): Measured(statistics, FORMULAS[metric])
            for system, measurement in systems.items()
            for metric, statistics in measurement.statistics.items()
            if metric not in RATES
        },
        resamples=settings.resamples,
        seed=settings.seed,
        documents=documents,
        stream=name,
    )
    by_system: dict[str, dict[str, Estimate]] = {system: {} for system in systems}
    for (system, metric), estimate in estimates.items():
        by_system[system][metric] = estimate
    return ResampledSet(name, direction, by_system, *_units(systems, settings))


class MeasuredStudy:
    """The folder `translation` of a finished run, without the systems that rest on a failed training."""

    def __init__(self, folder: Path, seen: bool) -> None:
        """`seen` says whether the config asks for seen segments to be found."""
        rows = read_table(folder / "scores.tsv")
        self.scores = [row for row in rows if not failed_training(row)]
        self.failures = failure_notes(rows)
        self.directions = {row["direction"] for row in rows}
        self.failed_directions = {row["direction"] for row in rows if failed_training(row)}
        self._folder = folder / "measured"
        # An earlier config may have left other systems and sets behind, which scores.tsv does not name.
        self._systems: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for row in self.scores:
            if not row["test_set"].endswith(UNSEEN):
                self._systems[row["test_set"], row["direction"]][row["system"]] = None
        self._seen = json.loads((folder / "seen" / SEEN).read_bytes()) if seen else {}
        self.left_out: list[str] = []

    def test_sets(self) -> Iterator[tuple[str, str, dict[str, Measurement]]]:
        """Yield each set's name, direction and systems. No segment counts twice, or if training saw it."""
        names: dict[tuple[str, str], str] = {}
        for (name, direction), listed in self._systems.items():
            part = f"{name}.{direction}"
            systems = {system: read_measurement(self._folder / system / part) for system in listed}
            first, seen = next(iter(systems.values())), set(self._seen.get(part, []))
            if len(seen) == len(first.documents):
                self.left_out.append(f"{part}, since training saw all of it")
            elif (twin := names.setdefault((first.test_digest, direction), name)) != name:
                self.left_out.append(f"{part}, which is the same text as {twin}")
            elif seen:
                yield name + UNSEEN, direction, {key: each.without(seen) for key, each in systems.items()}
            else:
                yield name, direction, systems

    def counted_scores(self, settings: Statistics) -> list[dict[str, str]]:
        """Return the rows of the sets that verdicts rest on: the large ones, if a direction has any."""
        large = {
            (name, way): _units(each, settings)[0] >= FEWEST_UNITS for name, way, each in self.test_sets()
        }
        served = {way for (_, way), is_large in large.items() if is_large}
        counted = {(name, way) for (name, way), is_large in large.items() if is_large or way not in served}
        return [row for row in self.scores if (row["test_set"], row["direction"]) in counted]

    def dev_set(self, direction: str) -> dict[str, Measurement]:
        folders = {
            system: self._folder / system / f"{DEV_SET}.{direction}"
            for (_, way), systems in self._systems.items()
            for system in systems
            if way == direction
        }
        return {
            system: read_measurement(each) for system, each in folders.items() if (each / HEADER).exists()
        }


class Effect(NamedTuple):
    contrast: Contrast
    sets: Sequence[ResampledSet]

    @property
    def points(self) -> float:
        return self.contrast.delta

    @property
    def too_few(self) -> bool:
        return any(each.units < FEWEST_UNITS for each in self.sets)


def counted_sets(sets: Sequence[ResampledSet], systems: Sequence[str]) -> list[ResampledSet]:
    """Return the sets that all the systems translated: the large enough ones, if there are any."""
    shared = [each for each in sets if all(system in each.estimates for system in systems)]
    return [each for each in shared if each.units >= FEWEST_UNITS] or shared


def effect(sets: Sequence[ResampledSet], weights: Weights, metric: str) -> Effect:
    """Each set counts alike, whatever its size."""
    terms = [
        (weight, average([each.estimates[system][metric] for each in sets]))
        for system, weight in weights.items()
    ]
    return Effect(contrast(terms, rounding(metric)), sets)


def _chance_of_missing(found: Effect, threshold: float) -> float:
    """Return how often the sample would hold none of the rare units that could bring it to the threshold.

    Where systems differ on few units, resampling shows almost no spread, so without this floor two systems
    that agree on 30 segments would look certain to lie within any margin.
    """
    if found.contrast.differing >= FEWEST_UNITS:
        return 0.0
    units = len(found.sets) * min(each.units for each in found.sets)
    return min(1.0, 2 * max(0.0, 1 - abs(found.points - threshold) / 100) ** units)


def against_threshold(found: Effect, threshold: float) -> Difference:
    """Return the effect with its interval, and the paired test of its distance from the threshold."""
    if not threshold:
        return found.contrast.test()
    # The test's own floor counts the units that differ. From a margin, a unit with equal scores differs too.
    tested = found.contrast._replace(differing=sum(each.units for each in found.sets)).test(threshold)
    return tested._replace(p_value=max(tested.p_value, _chance_of_missing(found, threshold)))
