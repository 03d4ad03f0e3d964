"""The paired test on bootstrap resamples, and a family of such tests with its correction and its mark."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import product
from statistics import NormalDist, fmean
from typing import Any, Generic, NamedTuple

import numpy as np

from taiyaku.stats.resampling import ALPHA as ALPHA
from taiyaku.stats.resampling import (
    ROUNDING,
    Array,
    Estimate,
    Key,
    Seeds,
    Variance,
    combined,
    margin_of_error,
    two_sided_p,
)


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
    luck: Variance | None = None
    """What the training seeds add, if any system has several."""

    def test(self, threshold: float = 0) -> Difference:
        """Return the 95% interval, and the two-sided p-value of the distance from the threshold."""
        variance = combined([*self.variances, *([self.luck] if self.luck else [])])
        distance = self.delta - threshold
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
    # A score that averages several wordings or seeds has their statistics side by side.
    width = math.lcm(*(array.shape[1] for array in statistics))
    alike = np.stack([np.tile(array, width // array.shape[1]) for array in statistics])
    return int((np.ptp(alike, axis=0).max(axis=1) > rounding * np.abs(alike[0]).max(axis=1)).sum())


def _luck(terms: Sequence[tuple[float, Estimate]]) -> Variance | None:
    """Weigh the runs seed by seed within a lineage, and take the lineages to be independent."""
    sums: dict[str, Array] = defaultdict(float)
    for weight, estimate in terms:
        if estimate.seeds:
            sums[estimate.seeds.lineage] += weight * estimate.seeds.scores
    return combined([Seeds(scores, name).variance() for name, scores in sums.items()]) if sums else None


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
        _luck(terms),
    )


def paired_test(system: Estimate, versus: Estimate, rounding: float = 0) -> Difference:
    """Test system minus versus, two-sided. Both must come from the same resamples."""
    return contrast([(1, system), (-1, versus)], rounding).test()


def _standard_error(difference: Difference) -> float:
    delta, low, high, p_value = difference
    by_interval = max(delta - low, high - delta) / NormalDist().inv_cdf(1 - ALPHA / 2)
    # Few wordings give heavier tails than the normal's, which only a small p-value shows.
    by_tail = abs(delta) / NormalDist().inv_cdf(1 - p_value / 2) if p_value < ALPHA else 0
    return max(by_interval, by_tail)


def pool(differences: Sequence[Difference]) -> Difference:
    """Average differences as if their errors moved in step, which is the worst that shared instances can do.

    The mean is never more significant than the strongest of its parts, so their floors on p still hold.
    """
    if len(differences) == 1:
        return differences[0]
    delta, low, high, _ = map(fmean, zip(*differences, strict=True))
    error = fmean(map(_standard_error, differences))
    normal = math.erfc(abs(delta) / error / math.sqrt(2)) if error > 0 else 0.0
    strongest = min((each.p_value for each in differences if each.delta * delta > 0), default=1.0)
    return Difference(delta, low, high, max(normal, strongest))


class Comparison(Generic[Key]):
    """A family of paired tests. With Holm's correction, at most ALPHA of families mark any true tie."""

    def __init__(self, p_values: Mapping[Key, float]) -> None:
        self.p_adjusted: dict[Key, float] = dict.fromkeys(p_values, 1.0)
        highest = 0.0
        for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
            highest = max(highest, (len(p_values) - rank) * p_values[key])
            self.p_adjusted[key] = min(1.0, highest)

    def marks(self, key: Key) -> bool:
        return is_marked(self.p_adjusted[key])

    @property
    def next_level(self) -> float:
        """The p-value that one more of the tests would have to reach, to be marked."""
        return ALPHA / max(1, sum(not self.marks(key) for key in self.p_adjusted))


def is_marked(p_adjusted: float | str) -> bool:
    """Say whether a difference counts as shown. A table's cell is empty where nothing was tested."""
    return p_adjusted != "" and float(p_adjusted) < ALPHA


def correct_rows(tests: Iterable[tuple[Hashable, dict[str, Any]]]) -> None:
    """Given each row of a result table with its family, add the `p_adjusted` of its `p_value`."""
    families = defaultdict(list)
    for family, row in tests:
        families[family].append(row)
    for rows in families.values():
        comparison = Comparison({place: row["p_value"] for place, row in enumerate(rows)})
        for place, row in enumerate(rows):
            row["p_adjusted"] = comparison.p_adjusted[place]


def enough_resamples(requested: int, family_size: int) -> int:
    """Raise the count until the smallest adjusted p, family_size / (resamples + 1), is below ALPHA."""
    return max(requested, math.ceil(family_size / ALPHA))


class Rank(NamedTuple):
    """The fields are named as the columns of the result table."""

    rank_low: int
    rank_high: int
    cluster: int


def ranks(order: Sequence[Key], wins: Collection[tuple[Key, Key]]) -> dict[Key, Rank]:
    """Rank systems, given best first, by the pairs in which the first is shown to beat the second.

    As in WMT's findings, a cluster ends where every system above beats every system below.
    """
    found, cluster = {}, 1
    for place, system in enumerate(order):
        cluster += place > 0 and all(pair in wins for pair in product(order[:place], order[place:]))
        better, worse = (sum(pair[side] == system for pair in wins) for side in (1, 0))
        found[system] = Rank(1 + better, len(order) - worse, cluster)
    return found
