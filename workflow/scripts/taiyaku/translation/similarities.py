"""The similarities of a corpus in brief, for choosing a band: a histogram, and sample pairs."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from taiyaku.config.filtering import Band
from taiyaku.data.corpus import read_pairs

BINS_PER_UNIT = 40
SAMPLES_PER_ZONE = 8


def _histogram(scores: np.ndarray) -> dict[str, list[Any]]:
    lowest = max(-1.0, min(0.0, float(scores.min())))
    edges = np.arange(math.floor(lowest * BINS_PER_UNIT), BINS_PER_UNIT + 1) / BINS_PER_UNIT
    # In the scores' own precision, as the band is applied, so that a pair on an edge is on the same side.
    counts, _ = np.histogram(scores.clip(-1, 1), edges.astype(scores.dtype))
    return {"edges": edges.tolist(), "counts": counts.tolist()}


def _spread(scores: np.ndarray, zone: np.ndarray) -> list[int]:
    """Pick pairs at even steps of similarity. A random draw would rarely show those near the band's ends."""
    numbers = np.flatnonzero(zone)
    values = scores[numbers]
    if len(numbers) > SAMPLES_PER_ZONE:
        steps = np.linspace(values.min(), values.max(), SAMPLES_PER_ZONE, dtype=values.dtype)
        numbers = numbers[sorted({int(np.abs(values - step).argmin()) for step in steps})]
    return sorted(numbers.tolist(), key=scores.__getitem__)


def describe_similarities(
    scores: np.ndarray, band: Band, corpus: Path, languages: tuple[str, str]
) -> dict[str, Any]:
    """Return the histogram's `edges` and `counts`, the `band`, and `samples` from each side and inside."""

    def sample(number: int) -> dict[str, str | float]:
        [pair] = read_pairs(corpus, languages, number, number + 1)
        return {"first": pair.first, "second": pair.second, "similarity": float(scores[number])}

    below, above = scores < band.min, scores >= band.max
    zones = {"below": below, "inside": ~(below | above), "above": above}
    samples = {name: list(map(sample, _spread(scores, zone))) for name, zone in zones.items()}
    return _histogram(scores) | {"band": [band.min, band.max], "samples": samples}
