"""The paired bootstrap that serves every metric.

A metric takes part as statistics that add up over segments, and a formula from their sums to a score.
A resample is then a row of counts, and its sums are a matrix product.
"""

import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

Array = Any
Formula = Callable[[Array], Array]
"""From summed statistics [resamples, k] to scores [resamples]."""

Key = TypeVar("Key", bound=Hashable)

CELLS_PER_BLOCK = 250_000


class Measured(NamedTuple):
    """One system under one metric."""

    statistics: Array
    """[segments, k]"""
    formula: Formula


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, and the same score on each resample."""

    score: float
    resampled: Array
    """[resamples]"""
    by_unit: tuple[Array, ...]
    """The statistics [units, k] of each test set behind the score."""

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.resampled)


def interval(resampled: Array) -> tuple[float, float]:
    """Return the 95% percentile interval."""
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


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
        key: Estimate(float(entry.formula(array.sum(axis=0, keepdims=True))[0]), scores, (array,))
        for (key, entry), array, scores in zip(measured.items(), by_unit, resampled, strict=True)
    }


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Return the unweighted mean over test sets or languages. To pair two means, list them in one order."""
    return Estimate(
        float(np.mean([estimate.score for estimate in estimates])),
        np.mean([estimate.resampled for estimate in estimates], axis=0),
        tuple(array for estimate in estimates for array in estimate.by_unit),
    )
