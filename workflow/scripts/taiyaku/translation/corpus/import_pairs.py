"""Stage: read a data set into stored pairs, counting every pair that is dropped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from taiyaku.config.base import Language, Settings
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS
from taiyaku.data.sources import Source, read_source
from taiyaku.translation.corpus.cleaning import EvenSample, check_languages, fault, reasons
from taiyaku.translation.corpus.repeats import SeenHashes, hash_pair

STAGE = Stage(
    "import_pairs",
    version=2,
    change="Swapped sides are now refused, and a line break inside a quoted cell is kept as it is.",
)

MAX_TRAINING_CHARACTERS = 10_000
_PAIRS_PER_LOOKUP = 100_000


class StageSettings(Settings):
    source: Source
    languages: tuple[Language, Language]
    role: Literal["corpus", "train", "test"]
    """A test set keeps every segment; the others lose the pairs that are no use for training."""
    deduplicate: bool = True
    """Whether a corpus loses exact repeats of a pair."""
    cleaning: Cleaning | None = None


@dataclass
class _Tally:
    read: int = 0
    empty_kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    planted: Counter[str] = field(default_factory=Counter)
    planted_kept: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    examples: EvenSample = field(default_factory=EvenSample)


def _usable(settings: StageSettings, tally: _Tally) -> Iterator[Pair]:
    is_test = settings.role == "test"

    def count_empty_row() -> None:
        tally.read += 1
        tally.dropped["empty_row"] += 1

    for pair in read_source(
        settings.source,
        settings.languages,
        complete=is_test,
        warn=tally.warnings.append,
        on_empty_row=count_empty_row,
    ):
        tally.read += 1
        if pair.planted:
            tally.planted[pair.planted] += 1
        length = max(len(pair.first), len(pair.second))
        if length > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{settings.source.label}, pair {tally.read} ({pair.preview}): "
                f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        if not is_test and _has_empty_side(pair):
            tally.dropped["empty"] += 1
        elif not is_test and length > MAX_TRAINING_CHARACTERS:
            tally.dropped["too_long"] += 1
        else:
            yield pair


def _has_empty_side(pair: Pair) -> bool:
    return not (pair.first.strip() and pair.second.strip())


def _distinct(pairs: Iterator[Pair], tally: _Tally) -> Iterator[Pair]:
    seen = SeenHashes()
    while batch := list(islice(pairs, _PAIRS_PER_LOOKUP)):
        for pair, is_new in zip(batch, seen.add([hash_pair(pair) for pair in batch]), strict=True):
            if is_new:
                yield pair
            else:
                tally.dropped["duplicate"] += 1


def _candidates(settings: StageSettings, tally: _Tally) -> Iterator[Pair]:
    pairs = _usable(settings, tally)
    return _distinct(pairs, tally) if settings.role == "corpus" and settings.deduplicate else pairs


def _sampled(settings: StageSettings, size: int, tally: _Tally) -> Iterator[Pair]:
    """Keep `size` pairs of each direction, in file order. Reading twice spares holding any text."""
    chosen = {}
    for direction, count in Counter(pair.direction for pair in _candidates(settings, _Tally())).items():
        if count < size:
            tally.warnings.append(f"{settings.source.label}: `sample` is {size}, but there are {count} pairs")
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        flags = np.zeros(count, bool)
        flags[:size] = True
        np.random.RandomState(settings.source.seed).shuffle(flags)
        chosen[direction] = iter(flags)
    for pair in _candidates(settings, tally):
        if next(chosen[pair.direction]):
            yield pair
        else:
            tally.dropped["not_sampled"] += 1
            # The filter never meets this pair, so it must get no credit for catching it.
            if pair.planted:
                tally.planted -= Counter([pair.planted])


def _cleaned(pairs: Iterable[Pair], settings: StageSettings, tally: _Tally) -> Iterator[Pair]:
    cleaning, is_test = settings.cleaning, settings.role == "test"
    if cleaning:
        tally.dropped.update(dict.fromkeys(reasons(cleaning), 0))
    for pair in pairs:
        # Before cleaning, which would remove the very pairs that show the sides to be swapped.
        tally.examples.offer(pair)
        if cleaning and (reason := fault(pair, cleaning, settings.languages)):
            tally.dropped[reason] += 1
            continue
        if is_test:
            tally.empty_kept += _has_empty_side(pair)
        if pair.planted:
            tally.planted_kept[pair.planted] += 1
        yield pair


def import_pairs(settings: StageSettings, folder: Path) -> Facts:
    """Write the source's pairs into an existing folder, and return the counts and warnings."""
    source, tally = settings.source, _Tally()
    pairs = _sampled(settings, source.sample, tally) if source.sample else _candidates(settings, tally)
    kept = write_corpus(_cleaned(pairs, settings, tally), folder, settings.languages)
    odd_languages = check_languages(tally.examples.pairs, settings.languages, source.label)
    if kept == tally.empty_kept:
        counts = ", ".join(f"{count} {reason}" for reason, count in tally.dropped.items() if count)
        detail = f"{tally.read} read" + (f"; dropped: {counts}" if counts else "")
        problem = f"{source.label} has no usable pair of {' and '.join(settings.languages)} ({detail})"
        raise UserError("; ".join([problem, *odd_languages]))
    if tally.empty_kept:
        tally.warnings.append(f"{source.label}: {tally.empty_kept} of {kept} segments have an empty side")
    unusable = ", ".join(f"{tally.dropped[why]} {why}" for why in ("empty", "too_long") if tally.dropped[why])
    if unusable and settings.role == "train":
        tally.warnings.append(f"{source.label}: dropped {unusable}")
    return {
        "read": tally.read,
        "kept": kept,
        "dropped": dict(sorted(tally.dropped.items())),
        "planted": dict(sorted(tally.planted.items())),
        "planted_kept": {kind: tally.planted_kept[kind] for kind in sorted(tally.planted)},
        "warnings": tally.warnings + odd_languages,
        "label": source.label,
        "licence": source.licence,
        "synthetic": source.synthetic,
    }


def run(settings: StageSettings, job: Job) -> Facts:
    return import_pairs(settings, job.out)
