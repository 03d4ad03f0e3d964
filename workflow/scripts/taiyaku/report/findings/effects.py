"""Weighted sums of systems' scores, averaged over test sets, and their test against a threshold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from taiyaku.report.findings.measurements import ResampledSet
from taiyaku.report.findings.verdicts import FEWEST_UNITS
from taiyaku.stats.bootstrap import Array, Estimate, interval
from taiyaku.stats.significance import Difference, paired_test
from taiyaku.translation.score_rows import COMET_ROUNDING

Weights = Mapping[str, float]
"""By system. They add up to 0."""


class Effect(NamedTuple):
    points: float
    resampled: Array
    sets: Sequence[ResampledSet]
    differing: int
    """The number of units on which the systems do not all score alike."""

    @property
    def too_few(self) -> bool:
        return any(each.units < FEWEST_UNITS for each in self.sets)


def counted_sets(sets: Sequence[ResampledSet], systems: Sequence[str]) -> list[ResampledSet]:
    """Return the sets that all the systems translated: the large enough ones, if there are any."""
    shared = [each for each in sets if all(system in each.estimates for system in systems)]
    return [each for each in shared if each.units >= FEWEST_UNITS] or shared


def _differing(estimates: Sequence[Estimate], metric: str) -> int:
    statistics = np.stack([estimate.by_unit[0] for estimate in estimates])
    rounding = COMET_ROUNDING * statistics[0, :, 1:] if metric == "comet" else 0
    return int((np.ptp(statistics, axis=0) > rounding).any(axis=1).sum())


def effect(sets: Sequence[ResampledSet], weights: Weights, metric: str) -> Effect:
    """Each set counts alike, whatever its size."""
    terms = [
        (weight / len(sets), each.estimates[system][metric])
        for each in sets
        for system, weight in weights.items()
    ]
    return Effect(
        sum(weight * estimate.score for weight, estimate in terms),
        np.sum([weight * estimate.resampled for weight, estimate in terms], axis=0),
        sets,
        sum(_differing([each.estimates[system][metric] for system in weights], metric) for each in sets),
    )


def _chance_of_missing(found: Effect, threshold: float) -> float:
    """Return how often the sample would hold none of the rare units that could bring it to the threshold.

    Where systems differ on few units, resampling shows almost no spread, so without this floor two systems
    that agree on 30 segments would look certain to lie within any margin.
    """
    if found.differing >= FEWEST_UNITS:
        return 0.0
    units = len(found.sets) * min(each.units for each in found.sets)
    return min(1.0, 2 * max(0.0, 1 - abs(found.points - threshold) / 100) ** units)


def against_threshold(found: Effect, threshold: float) -> Difference:
    """Return the effect with its interval, and the paired test of its distance from the threshold."""
    # The test's own floor counts the units that differ. From a margin, a unit with equal scores differs too.
    differing = sum(each.units for each in found.sets) if threshold else found.differing
    p_value = paired_test(
        Estimate(found.points, found.resampled, (np.ones((differing, 1)),)),
        Estimate(threshold, np.full(len(found.resampled), threshold), (np.zeros((differing, 1)),)),
    ).p_value
    if threshold:
        p_value = max(p_value, _chance_of_missing(found, threshold))
    return Difference(found.points, *interval(found.resampled), p_value)
