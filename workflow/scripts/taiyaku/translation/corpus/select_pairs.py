"""Stage: keep the pairs inside the similarity band that are new, and give no held-out sentence away."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.corpus import Corpus, Pair, Row, write_corpus
from taiyaku.data.digests import SIMILARITIES
from taiyaku.translation.corpus.repeats import HeldOut, Repeats, is_prose

STAGE = Stage(
    "select_pairs",
    version=2,
    change="Sentences that differ from a held-out one only by punctuation now leave the corpus.",
    drops_from="corpus",
    other_rules=("select_band",),
)

BINS_PER_UNIT = 40
SAMPLES_PER_ZONE = 8
NEAR_EACH_SIDE = 50
IN_ANOTHER = "in_an_earlier_corpus"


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


def _nearest(scores: np.ndarray, zone: np.ndarray, edge: float) -> list[int]:
    numbers = np.flatnonzero(zone)
    if len(numbers) > NEAR_EACH_SIDE:
        numbers = numbers[np.argpartition(np.abs(scores[numbers] - edge), NEAR_EACH_SIDE)[:NEAR_EACH_SIDE]]
    return sorted(numbers.tolist())


def _numbered_pairs(corpus: Corpus, numbers: Collection[int]) -> dict[int, tuple[Pair, list[str]]]:
    """Return some pairs with their languages. Only in rows of two is a pair's number its row's."""
    if len(languages := corpus.languages) == 2:
        return {number: (next(corpus.links(number, number + 1)), languages) for number in numbers}
    links = enumerate((row, link) for row in corpus.rows() for link in row.links)
    return {
        n: (row.pair(link), [languages[each] for each in link]) for n, (row, link) in links if n in numbers
    }


def describe_similarities(scores: np.ndarray, band: Band, folder: Path) -> dict[str, Any]:
    """Return the histogram's `edges` and `counts`, the `band`, `samples`, and the pairs `near` its edges."""
    below, above, corpus = scores < band.min, scores >= band.max, Corpus(folder)
    zones = {"below": below, "inside": ~(below | above), "above": above}
    chosen = {name: _spread(scores, zone) for name, zone in zones.items()}
    lower = scores < (band.min + band.max) / 2
    near = {
        "below the band": _nearest(scores, below, band.min),
        "inside, at the lower edge": _nearest(scores, zones["inside"] & lower, band.min),
        "inside, at the upper edge": _nearest(scores, zones["inside"] & ~lower, band.max),
        "above the band": _nearest(scores, above, band.max),
    }
    pairs = _numbered_pairs(corpus, set(chain(*chosen.values(), *near.values())))

    def sample(number: int) -> dict[str, object]:
        pair, languages = pairs[number]
        described = {"first": pair.first, "second": pair.second, "similarity": float(scores[number])}
        return described | ({"languages": languages} if len(corpus.languages) > 2 else {})

    samples = {name: list(map(sample, numbers)) for name, numbers in chosen.items()}
    nearest = {name: [sample(each) | {"number": each} for each in numbers] for name, numbers in near.items()}
    return _histogram(scores) | {"band": [band.min, band.max], "samples": samples, "near": nearest}


class StageSettings(Settings):
    languages: tuple[str, ...]
    band: Band | None
    name: str | None = None
    """The corpus's, in a study of several."""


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


def rows_in_band(corpus: Corpus, inside: np.ndarray | None) -> Iterator[tuple[Row, Row | None]]:
    """Yield each row, and what is left of it. `inside` has a flag for each pair, if there is a band."""
    flags, uncounted = repeat(True) if inside is None else iter(inside.data), Counter[str]()
    for row in corpus.rows():
        yield row, row.sifted([None if next(flags) else "outside" for _ in row.links], uncounted)


def _band_flags(band: Band, job: Job, dropped: Counter[str]) -> np.ndarray:
    scores, folder = read_similarities(job), job.input("corpus")
    inside, outside = select_band(scores, band, Corpus(folder).links())
    if not inside.any():
        raise UserError(
            f"no pair is left in the band from {band.min} to {band.max}; {describe_range(scores)}"
        )
    dropped.update(outside)
    (job.out / SIMILARITIES).write_text(
        json.dumps(describe_similarities(scores, band, folder), indent=1) + "\n"
    )
    return inside


def _select(settings: StageSettings, job: Job) -> Facts:
    corpus, imported = Corpus(job.input("corpus")), read_record(job.input("corpus"))["facts"]
    dropped, languages = Counter(imported["dropped"]), corpus.languages
    inside = _band_flags(settings.band, job, dropped) if settings.band else None
    held_out, in_prose = HeldOut(job.inputs.get("held-out", [])), is_prose(job.input("corpus"))
    dropped["held_out"] = 0
    kept, planted_kept = Counter[str](), Counter(dict.fromkeys(imported["planted"], 0))

    def unseen() -> Iterator[Row]:
        for whole, row in rows_in_band(corpus, inside):
            # The other sides of a row translate the held-out one, so all of them go.
            if row and held_out.found_in(whole, inside=in_prose):
                dropped["held_out"] += len(row.links)
            elif row:
                yield row

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            for _, other in row.links:
                kept[languages[other]] += 1
            if row.planted:
                planted_kept[row.planted] += 1
            yield row

    rows, repeats = unseen(), Repeats()
    if earlier := job.inputs.get("earlier", []):
        for folder in earlier:
            repeats.meet(Corpus(folder))
        dropped[IN_ANOTHER] = 0
        rows = repeats.without(rows, languages, dropped, IN_ANOTHER)
    if not write_corpus(counted(rows), job.out, languages):
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items() if count)
        raise UserError(f"no pair is left (dropped: {reasons})")
    return imported | {
        "name": settings.name,
        "kept": kept.total(),
        "kept_by_language": dict(kept),
        "dropped": dict(dropped),
        "planted_kept": dict(planted_kept),
    }


def run(settings: StageSettings, job: Job) -> Facts:
    try:
        return _select(settings, job)
    except UserError as error:
        key = f"corpora.{settings.name}" if settings.name else "filter"
        raise UserError(f"translation.{key}: {error}") from None
