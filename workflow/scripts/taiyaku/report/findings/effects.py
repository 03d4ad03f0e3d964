"""Weighted sums of systems' scores, averaged over test sets, and their test against a threshold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from taiyaku.report.findings.measurements import ResampledSet
from taiyaku.report.findings.verdicts import FEWEST_UNITS
from taiyaku.stats.bootstrap import average
from taiyaku.stats.significance import Contrast, Difference, contrast
from taiyaku.translation.score_rows import rounding

Weights = Mapping[str, float]
"""By system. They add up to 0."""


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
