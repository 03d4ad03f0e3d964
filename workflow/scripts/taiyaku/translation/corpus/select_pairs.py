"""Stage: keep the pairs inside the similarity band that give no held-out sentence away."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.digests import SIMILARITIES
from taiyaku.translation.corpus.repeats import HeldOut

STAGE = Stage(
    "select_pairs",
    version=2,
    change="Sentences that differ from a held-out one only by punctuation now leave the corpus.",
    drops_from="corpus",
    other_rules=("select_band",),
)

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
        [pair] = Corpus(corpus).pairs(languages, number, number + 1)
        return {"first": pair.first, "second": pair.second, "similarity": float(scores[number])}

    below, above = scores < band.min, scores >= band.max
    zones = {"below": below, "inside": ~(below | above), "above": above}
    samples = {name: list(map(sample, _spread(scores, zone))) for name, zone in zones.items()}
    return _histogram(scores) | {"band": [band.min, band.max], "samples": samples}


class StageSettings(Settings):
    languages: tuple[str, str]
    band: Band | None


def read_similarities(job: Job) -> np.ndarray:
    return np.concatenate([np.load(shard / "similarity.npy") for shard in job.inputs["similarities"]])


def describe_range(scores: np.ndarray) -> str:
    low, middle, high = np.percentile(scores, [0, 50, 100])
    return f"similarities run from {low:.3f} to {high:.3f}, median {middle:.3f}"


def select_band(scores: np.ndarray, band: Band, pairs: Iterable[Pair]) -> tuple[np.ndarray, dict[str, int]]:
    """Return which pairs have min <= similarity < max, and how many fall on either side."""
    # NaN fails every comparison, so a broken encoder would look like a strict filter.
    broken = np.flatnonzero(~np.isfinite(scores))
    if broken.size:
        pair = next(islice(pairs, int(broken[0]), None))
        raise UserError(f"the pair {pair.preview} has similarity {scores[broken[0]]}; check the encoder")
    below, above = scores < band.min, scores >= band.max
    return ~(below | above), {"below_band": int(below.sum()), "above_band": int(above.sum())}


def run(settings: StageSettings, job: Job) -> Facts:
    corpus = job.input("corpus")
    imported = read_record(corpus)["facts"]
    dropped = Counter(imported["dropped"])
    inside = np.ones(len(Corpus(corpus)), dtype=bool)
    if settings.band:
        scores = read_similarities(job)
        inside, outside = select_band(scores, settings.band, Corpus(corpus).pairs(settings.languages))
        if not inside.any():
            raise UserError(
                f"translation.filter: no pair is left in the band from {settings.band.min} to "
                f"{settings.band.max}; {describe_range(scores)}"
            )
        dropped.update(outside)
        described = describe_similarities(scores, settings.band, corpus, settings.languages)
        (job.out / SIMILARITIES).write_text(json.dumps(described, indent=1) + "\n")
    held_out = HeldOut(job.inputs.get("held-out", []), settings.languages)
    dropped["held_out"] = 0
    planted_kept = Counter(dict.fromkeys(imported["planted"], 0))

    def kept_pairs() -> Iterator[Pair]:
        for pair, in_band in zip(Corpus(corpus).pairs(settings.languages), inside.data, strict=True):
            if in_band and held_out.shares_a_side(pair):
                dropped["held_out"] += 1
            elif in_band:
                if pair.planted:
                    planted_kept[pair.planted] += 1
                yield pair

    kept = write_corpus(kept_pairs(), job.out, settings.languages)
    if not kept:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items() if count)
        raise UserError(f"translation.filter: no pair is left (dropped: {reasons})")
    return imported | {
        "kept": kept,
        "dropped": dict(dropped),
        "planted_kept": dict(planted_kept),
    }
