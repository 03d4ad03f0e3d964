"""The paired bootstrap that serves every metric, and the intervals that its variance gives.

A metric takes part as statistics that add up over segments, and a formula from their sums to a score.
A resample is then a row of counts, and its sums are a matrix product. The resamples give only a variance:
with few documents, their own tails are far too short for an interval or a p-value. Those come from
Student's t, in which each independent source of luck has its own degrees of freedom.
"""

import math
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

Array = Any
Formula = Callable[[Array], Array]
"""From summed statistics [resamples, k] to scores [resamples]."""

Key = TypeVar("Key", bound=Hashable)

ALPHA = 0.05
CELLS_PER_BLOCK = 250_000
ROUNDING = 1e-9


class Variance(NamedTuple):
    """What one source of luck adds, such as a test set's documents or an instruction's wordings."""

    value: float
    freedom: float
    """The degrees of freedom with which it was estimated."""


def combined(sources: Sequence[Variance]) -> Variance:
    """Add variances up, with Welch and Satterthwaite's degrees of freedom, lowered for tiny samples.

    Their formula squares each source's share. But two or three values often show far too little spread, and
    their source then all but drops out: up to 13% of tests are false. The smaller exponent keeps such a
    source's weight, and tends to their 2 as the sample grows.
    """
    total = sum(source.value for source in sources)
    fewest = min(source.freedom for source in sources)
    if total in (0, math.inf):
        return Variance(total, fewest)
    weight = sum((value / total) ** (2 - 1.5 / freedom) / freedom for value, freedom in sources)
    return Variance(total, max(fewest, 1 / weight))


def margin_of_error(variance: Variance) -> float:
    """Return half the width of the 95% interval."""
    return float(stdtrit(variance.freedom, 1 - ALPHA / 2)) * math.sqrt(variance.value)


def two_sided_p(distance: float, variance: Variance) -> float:
    if variance.value == 0:
        return float(distance == 0)
    return 2 * float(stdtr(variance.freedom, -abs(distance) / math.sqrt(variance.value)))


def _share_interval(share: float, variance: Variance, units: float) -> tuple[float, float]:
    """Return Korn and Graubard's 95% interval of a number from 0 to 1.

    It is the exact binomial interval, for as many coin tosses as would be equally uncertain. Far from the
    ends that is Student's. Near them it leans inwards, and units that all agree still leave room for others.
    """
    if variance.value == math.inf:
        return 0.0, 1.0
    tosses = units
    if 0 < share < 1 and variance.value > 1e-18:
        tosses = share * (1 - share) * (ndtri(1 - ALPHA / 2) / margin_of_error(variance)) ** 2
    heads, tails = share * tosses, (1 - share) * tosses
    return (
        float(betaincinv(heads, tails + 1, ALPHA / 2)) if heads else 0.0,
        float(betaincinv(heads + 1, tails, 1 - ALPHA / 2)) if tails else 1.0,
    )


class Seeds(NamedTuple):
    """The runs that a score is the mean of. They are too few to resample, so they add a variance instead."""

    scores: Array
    """[seeds]"""
    lineage: str
    """Systems of one lineage have the same seeds and share training, so their runs are paired by seed."""

    def variance(self) -> Variance:
        return Variance(float(self.scores.var(ddof=1)) / len(self.scores), len(self.scores) - 1)


class Measured(NamedTuple):
    """One system under one metric."""

    statistics: Array
    """[segments, k]"""
    formula: Formula
    highest: float = 100
    """Scores run from 0 to this, which may be infinite."""
    seeds: Seeds | None = None

    @property
    def score(self) -> float:
        return float(self.formula(np.sum(self.statistics, axis=0, keepdims=True, dtype=np.float64))[0])


def mean_of(runs: Sequence[Measured]) -> Measured:
    """Score each wording or seed apart, and average. A segment is resampled with all its runs."""
    formula = runs[0].formula
    return Measured(
        np.hstack([run.statistics for run in runs]),
        lambda sums: np.mean([formula(part) for part in np.split(sums, len(runs), axis=1)], axis=0),
    )


def mean_over_seeds(runs: Sequence[Measured], lineage: str) -> Measured:
    if len(runs) == 1:
        return runs[0]
    return mean_of(runs)._replace(seeds=Seeds(np.array([run.score for run in runs]), lineage))


class Sample(NamedTuple):
    """What one test set adds to a score."""

    resampled: Array
    """[resamples]"""
    by_unit: Array
    """The statistics [units, k] of its documents or segments."""
    effective_units: float
    """How many units of equal size they are worth."""
    step: float
    """How far one item moves the score, where items are just right or wrong. Otherwise 0."""

    def variance(self) -> Variance:
        """Resampling n units shows only (n - 1) / n of their variance."""
        if (units := self.effective_units) <= 1:
            return Variance(math.inf, 1)
        return Variance(float(self.resampled.var(ddof=1)) * units / (units - 1), max(1, units - 1))


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, and the test sets behind it, which are independent of each other."""

    score: float
    samples: tuple[Sample, ...]
    highest: float
    seeds: Seeds | None = None

    @property
    def resampled(self) -> Array:
        """The same score on each resample."""
        return np.sum([sample.resampled for sample in self.samples], axis=0)

    @property
    def units(self) -> int:
        return sum(len(sample.by_unit) for sample in self.samples)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        units = len(self.samples) * min(sample.effective_units for sample in self.samples)
        luck = [self.seeds.variance()] if self.seeds else []
        value, freedom = combined([*(sample.variance() for sample in self.samples), *luck])
        # Documents' scores are skewed, more than their differences are. By the Edgeworth expansion of t, a
        # skewness of 1 takes an interval that is wider by 1 / n.
        value *= (1 + 1 / units) ** 2
        if (highest := self.highest) == math.inf:
            margin = margin_of_error(Variance(value, freedom))
            return self.score - margin, self.score + margin
        share = min(1.0, max(0.0, self.score / highest))
        low, high = _share_interval(share, Variance(value / highest**2, freedom), units)
        return highest * low, highest * high


def ratio(sums: Array) -> Array:
    """The formula of a mean, for statistics of the form (sum, count)."""
    return sums[:, 0] / sums[:, 1]


def percentage(sums: Array) -> Array:
    """The formula of a mean from 0 to 100, for statistics of the form (value from 0 to 1, 1)."""
    return 100 * sums[:, 0] / sums[:, 1]


def document_units(documents: Sequence[str | None] | None) -> list[int] | None:
    """Number each segment's document, or return None when there are no documents to resample.

    A segment without an id is a document of its own. A single document can only be resampled by segment.
    """
    numbers: dict[str | int, int] = {}
    units = [
        numbers.setdefault(segment if document is None else document, len(numbers))
        for segment, document in enumerate(documents or ())
    ]
    return units if 1 < len(numbers) < len(units) else None


def _sum_by_unit(statistics: Array, units: list[int] | None) -> Array:
    if units is None:
        return statistics
    sums = np.zeros((max(units) + 1, statistics.shape[1]))
    np.add.at(sums, units, statistics)
    return sums


def _counts(units: int, resamples: int, random: Any) -> Iterator[Array]:
    """Yield blocks [resamples, units] that say how often each resample draws each unit."""
    block = max(1, min(1000, CELLS_PER_BLOCK // units))
    for start in range(0, resamples, block):
        rows = min(block, resamples - start)
        cells = random.integers(units, size=(rows, units)) + units * np.arange(rows)[:, None]
        yield np.bincount(cells.ravel(), minlength=rows * units).reshape(rows, units).astype(np.float64)


def _estimate(entry: Measured, by_segment: Array, by_unit: Array, resampled: Array) -> Estimate:
    # A unit's largest statistic counts its tokens or items, by which the score weighs it.
    sizes = np.abs(by_unit).max(axis=1)
    effective_units = float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else len(sizes)
    # Macro-F1 counts a label twice where it is both gold and predicted.
    right_or_wrong = np.isin(by_segment, (0, 1, 2)).all() and entry.highest < math.inf
    step = entry.highest / len(by_segment) if right_or_wrong else 0
    # Some COMET models score outside the range.
    out_of_range = resampled.min() < 0 or resampled.max() > entry.highest + ROUNDING
    return Estimate(
        float(entry.formula(by_unit.sum(axis=0, keepdims=True))[0]),
        (Sample(resampled, by_unit, effective_units, step),),
        math.inf if out_of_range else entry.highest,
        entry.seeds,
    )


def bootstrap(
    measured: Mapping[Key, Measured],
    *,
    resamples: int,
    seed: int,
    documents: Sequence[str | None] | None = None,
    stream: str = "",
) -> dict[Key, Estimate]:
    """Score every entry on the same resamples of one test set.

    The resamples depend only on the seed, `stream` and the number of units, so adding an entry changes no
    other. Give each test set its own `stream` if their estimates are to be averaged: two sets of one size
    would otherwise be drawn in step.
    """
    arrays = [np.asarray(entry.statistics, dtype=np.float64) for entry in measured.values()]
    lengths = {len(array) for array in arrays} | (set() if documents is None else {len(documents)})
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError(f"a paired bootstrap needs the same segments throughout, not {sorted(lengths)}")
    for key, array in zip(measured, arrays, strict=True):
        if array.ndim != 2 or not np.isfinite(array).all():
            raise ValueError(f"the statistics of {key} must be finite, with one row per segment")

    units = document_units(documents)
    by_unit = [_sum_by_unit(array, units) for array in arrays]
    side_by_side = np.hstack(by_unit)
    edges = np.cumsum([array.shape[1] for array in by_unit])[:-1]
    random = np.random.default_rng([seed, zlib.crc32(stream.encode())])
    resampled = np.empty((len(measured), resamples))
    done = 0
    for counts in _counts(len(side_by_side), resamples, random):
        sums = np.split(counts @ side_by_side, edges, axis=1)
        for row, entry in enumerate(measured.values()):
            resampled[row, done : done + len(counts)] = entry.formula(sums[row])
        done += len(counts)
    return {
        key: _estimate(entry, *numbers)
        for (key, entry), *numbers in zip(measured.items(), arrays, by_unit, resampled, strict=True)
    }


def average(estimates: Sequence[Estimate], weights: Sequence[float] | None = None) -> Estimate:
    """Return the mean over independent test sets or languages. To pair two means, list them in one order."""
    weights = weights or [1] * len(estimates)
    total = sum(weights)
    # The same models translated every set, so their luck does not average out.
    runs = [estimate.seeds for estimate in estimates if estimate.seeds]
    return Estimate(
        float(np.average([estimate.score for estimate in estimates], weights=weights)),
        tuple(
            sample._replace(resampled=sample.resampled * weight / total, step=sample.step * weight / total)
            for estimate, weight in zip(estimates, weights, strict=True)
            for sample in estimate.samples
        ),
        max(estimate.highest for estimate in estimates),
        runs[0]._replace(scores=np.average([each.scores for each in runs], 0, weights)) if runs else None,
    )
