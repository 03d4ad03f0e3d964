"""The paired test on bootstrap resamples, and Holm's correction for a family of such tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taiyaku.stats.bootstrap import Estimate, interval

ALPHA = 0.05
ROUNDING = 1e-9


class Difference(NamedTuple):
    """The fields are named as the columns of the result tables."""

    delta: float
    delta_low: float
    delta_high: float
    p_value: float


def paired_test(system: Estimate, versus: Estimate) -> Difference:
    """Test system minus versus, two-sided. Both must come from the same resamples."""
    delta = system.score - versus.score
    resampled = system.resampled - versus.resampled
    as_extreme = np.abs(resampled - resampled.mean()) >= abs(delta) - ROUNDING
    # With counts, many resamples land exactly on 0 or on twice the difference. They are ties, which the
    # noise in the mean would otherwise push out of one tail.
    tied = np.abs(np.abs(resampled - delta) - abs(delta)) <= ROUNDING
    p_value = (1 + np.count_nonzero(as_extreme | tied)) / (1 + len(resampled))
    return Difference(delta, *interval(resampled), max(float(p_value), _smallest_exact_p(system, versus)))


def _smallest_exact_p(system: Estimate, versus: Estimate) -> float:
    """Return the chance that every unit on which the systems differ favours the same one by luck.

    Resampling a handful of units shows almost no spread, so without this floor two wins out of two would
    look certain.
    """
    differing = 0
    for pair in zip(system.by_unit, versus.by_unit, strict=True):
        # A score that averages several wordings has their statistics side by side.
        width = math.lcm(*(array.shape[1] for array in pair))
        ours, theirs = (np.tile(array, width // array.shape[1]) for array in pair)
        differing += int((ours != theirs).any(axis=1).sum())
    return min(1.0, math.ldexp(2.0, -differing))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def enough_resamples(requested: int, family_size: int) -> int:
    """Raise the count until the smallest adjusted p, family_size / (resamples + 1), is below ALPHA."""
    return max(requested, math.ceil(family_size / ALPHA))
