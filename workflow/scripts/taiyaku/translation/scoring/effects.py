"""Resample each test set once for all its systems, and test weighted sums of their scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from taiyaku.config.scoring import Statistics
from taiyaku.stats.comparisons import Contrast, Difference, contrast
from taiyaku.stats.power import Spread
from taiyaku.stats.resampling import Estimate, average, combined
from taiyaku.stats.verdicts import FEWEST_UNITS
from taiyaku.translation.scoring.means import Mean, Scored, resample_systems
from taiyaku.translation.scoring.metrics.faults import TRUNCATED, UNANSWERED
from taiyaku.translation.scoring.metrics.table import (
    FAULTS,
    METRICS,
)

Weights = Mapping[str, float]
"""By system. They add up to 0."""


class ResampledSet(NamedTuple):
    """One test or dev set in one direction, or a mean over several."""

    name: str
    direction: str
    estimates: Mapping[str, Mapping[str, Estimate]]
    """By system, then by metric."""
    units: int
    unit: str
    segments: int
    truncated: Mapping[str, float]
    """The percentage of each system's outputs that were cut off or not given, if its decoder said so."""


def _cut_off(scored: Scored) -> float:
    """In a mean, one direction of endless outputs is enough to flatter an opponent."""
    members = scored.members if isinstance(scored, Mean) else [scored]
    unfinished = (TRUNCATED.name, UNANSWERED.name)
    return max(sum(each.mean(name).score for name in unfinished if name in each.metrics) for each in members)


def resample(name: str, direction: str, systems: Mapping[str, Scored], settings: Statistics) -> ResampledSet:
    estimates, units, unit, segments = resample_systems(
        systems, lambda each: each not in FAULTS, settings, name
    )
    by_system: dict[str, dict[str, Estimate]] = {system: {} for system in systems}
    for (system, metric), estimate in estimates.items():
        by_system[system][metric] = estimate
    truncated = {system: _cut_off(each) for system, each in systems.items() if TRUNCATED.name in each.metrics}
    return ResampledSet(name, direction, by_system, units, f"{unit}s", segments, truncated)


class Effect(NamedTuple):
    contrast: Contrast
    sets: Sequence[ResampledSet]
    seeds: int

    @property
    def spread(self) -> Spread | None:
        if not self.contrast.luck or self.too_few:
            return None
        segments = sum(each.segments for each in self.sets)
        return Spread(combined(self.contrast.variances), segments, self.contrast.luck, self.seeds)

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
    seeds = max(len(estimate.seeds.scores) if estimate.seeds else 1 for _, estimate in terms)
    return Effect(contrast(terms, METRICS[metric].rounding), sets, seeds)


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
