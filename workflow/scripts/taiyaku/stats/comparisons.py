"""The paired test on bootstrap resamples, and Holm's correction for a family of such tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taiyaku.stats.resampling import ROUNDING, Array, Estimate
from taiyaku.stats.uncertainty import ALPHA as ALPHA
from taiyaku.stats.uncertainty import Variance, combined, margin_of_error, two_sided_p


class Difference(NamedTuple):
    """The fields are named as the columns of the result tables."""

    delta: float
    delta_low: float
    delta_high: float
    p_value: float


class Contrast(NamedTuple):
    """A weighted sum of scores, such as the difference of two. Any further luck is one more variance."""

    delta: float
    variances: Sequence[Variance]
    differing: int
    """The number of units on which the systems do not all score alike."""
    largest: float
    """The furthest from 0 that it can be."""
    resamples: int

    def test(self, threshold: float = 0) -> Difference:
        """Return the 95% interval, and the two-sided p-value of the distance from the threshold."""
        variance, distance = combined(self.variances), self.delta - threshold
        margin = margin_of_error(variance)
        p_value = max(
            two_sided_p(distance, variance) if abs(distance) > ROUNDING else 1.0,
            # The chance that every unit on which the systems differ favours the same one by luck. Without
            # it, two wins by the same amount would look certain.
            min(1.0, math.ldexp(2.0, -self.differing)),
            # Further out than the resamples reach, nothing vouches for the shape of the tail.
            1 / (1 + self.resamples),
        )
        low, high = max(-self.largest, self.delta - margin), min(self.largest, self.delta + margin)
        return Difference(self.delta, low, high, p_value)


def _differing(statistics: Sequence[Array], rounding: float) -> int:
    # A score that averages several wordings has their statistics side by side.
    width = math.lcm(*(array.shape[1] for array in statistics))
    alike = np.stack([np.tile(array, width // array.shape[1]) for array in statistics])
    return int((np.ptp(alike, axis=0).max(axis=1) > rounding * np.abs(alike[0]).max(axis=1)).sum())


def contrast(terms: Sequence[tuple[float, Estimate]], rounding: float = 0) -> Contrast:
    """Weigh estimates that come from the same resamples, by weights that add up to 0.

    Statistics count as equal when they differ by no more than the share `rounding` of their unit's size.
    """
    weights = np.array([weight for weight, _ in terms])
    variances, differing = [], 0
    for samples in zip(*(estimate.samples for _, estimate in terms), strict=True):
        weakest = min(samples, key=lambda sample: sample.effective_units)
        resampled = weights @ np.array([sample.resampled for sample in samples])
        value, freedom = weakest._replace(resampled=resampled).variance()
        # As in Bonett and Price's interval, each system gets one more item that only it has right. A sample
        # with few such items would otherwise show too little spread, and one with none no spread at all.
        unseen = float(weights**2 @ [sample.step**2 for sample in samples])
        variances.append(Variance(value + unseen, freedom))
        differing += _differing([sample.by_unit for sample in samples], rounding)
    return Contrast(
        sum(weight * estimate.score for weight, estimate in terms),
        variances,
        differing,
        float(np.abs(weights).sum()) / 2 * max(estimate.highest for _, estimate in terms),
        len(resampled),
    )


def paired_test(system: Estimate, versus: Estimate, rounding: float = 0) -> Difference:
    """Test system minus versus, two-sided. Both must come from the same resamples."""
    return contrast([(1, system), (-1, versus)], rounding).test()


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
