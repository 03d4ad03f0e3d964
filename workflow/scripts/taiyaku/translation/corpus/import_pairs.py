"""Stage: read a data set into stored pairs, counting every pair that is dropped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from taiyaku.config.base import Language, Settings
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS
from taiyaku.data.formats.sides import within_limits
from taiyaku.data.hub_sets import ROWS
from taiyaku.data.languages.calibration import LanguageCheck
from taiyaku.data.reading import read_source
from taiyaku.data.sources import Source
from taiyaku.translation.corpus.cleaning import fault, language_checks, reasons
from taiyaku.translation.corpus.inspection import EvenSample, Inspector, Objections
from taiyaku.translation.corpus.repeats import SeenHashes, hash_pair

STAGE = Stage(
    "import_pairs",
    version=3,
    change="The check of languages is calibrated on the corpus, a code in TMX no longer joins two words, and "
    "a line break inside a quoted cell is kept as it is.",
)

MAX_TRAINING_CHARACTERS = 10_000
_PAIRS_PER_LOOKUP = 100_000
_EXPECTED = ("empty_row", "not_sampled", "other_languages", "test_suite")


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


class _Reading(NamedTuple):
    settings: StageSettings
    fetched: Path | None
    documents: bool
    """Whether a table's column of document ids is read."""


def _usable(reading: _Reading, tally: _Tally, *, inspected: bool) -> Iterator[Pair]:
    settings, source = reading.settings, reading.settings.source
    is_test = settings.role == "test"
    inspector = Inspector(source.languages, Objections(source.trusted, tally.warnings.append))

    def count_skipped(reason: str) -> None:
        tally.read += 1
        tally.dropped[reason] += 1

    for pair in read_source(
        source,
        settings.languages,
        complete=is_test,
        warn=tally.warnings.append,
        skip=count_skipped,
        documents=reading.documents,
        fetched=reading.fetched,
        inspect=inspector if inspected else attrgetter("pairs"),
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
    inspector.finish(source.label)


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


def _candidates(reading: _Reading, tally: _Tally, *, inspected: bool = True) -> Iterator[Pair]:
    pairs, settings = _usable(reading, tally, inspected=inspected), reading.settings
    return _distinct(pairs, tally) if settings.role == "corpus" and settings.deduplicate else pairs


def _sampled(reading: _Reading, size: int, tally: _Tally) -> Iterator[Pair]:
    """Keep `size` pairs of each direction, in file order. Reading twice spares holding any text."""
    chosen, settings = {}, reading.settings
    counts = Counter(pair.direction for pair in _candidates(reading, _Tally(), inspected=False))
    for direction, count in counts.items():
        if count < size:
            tally.warnings.append(f"{settings.source.label}: `sample` is {size}, but there are {count} pairs")
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        flags = np.zeros(count, bool)
        flags[:size] = True
        np.random.RandomState(settings.source.seed).shuffle(flags)
        chosen[direction] = iter(flags)
    for pair in _candidates(reading, tally):
        if next(chosen[pair.direction]):
            yield pair
        else:
            tally.dropped["not_sampled"] += 1
            # The filter never meets this pair, so it must get no credit for catching it.
            if pair.planted:
                tally.planted -= Counter([pair.planted])


def _language_checks(reading: _Reading, cleaning: Cleaning, tally: _Tally) -> dict[int, LanguageCheck]:
    """These must be calibrated before the first pair is judged, which takes a pass of its own."""
    if not cleaning.check_languages:
        return {}
    pairs, sample, settings = _candidates(reading, _Tally(), inspected=False), EvenSample(), reading.settings
    while batch := list(islice(pairs, _PAIRS_PER_LOOKUP)):
        sample.offer(batch)
    return language_checks(
        sample.pairs,
        cleaning,
        settings.languages,
        lambda text: tally.warnings.append(f"{settings.source.label}: {text}"),
    )


def _cleaned(pairs: Iterable[Pair], reading: _Reading, tally: _Tally) -> Iterator[Pair]:
    cleaning, is_test = reading.settings.cleaning, reading.settings.role == "test"
    checks = _language_checks(reading, cleaning, tally) if cleaning else {}
    if cleaning:
        tally.dropped.update(dict.fromkeys(reasons(cleaning), 0))
    for pair in pairs:
        if cleaning and (reason := fault(pair, cleaning, checks)):
            tally.dropped[reason] += 1
            continue
        if is_test:
            tally.empty_kept += _has_empty_side(pair)
        if pair.planted:
            tally.planted_kept[pair.planted] += 1
        yield pair


def import_pairs(
    settings: StageSettings, folder: Path, fetched: Path | None = None, *, documents: bool = False
) -> Facts:
    """Write the source's pairs into an existing folder, and return the counts and warnings.

    `fetched` is the output of `fetch_dataset`. Training makes no use of a table's `documents`, so a corpus
    leaves them out, and its models do not depend on them.
    """
    source, tally, is_test = settings.source, _Tally(), settings.role == "test"
    reading = _Reading(settings, fetched and fetched / ROWS, documents or is_test)
    drawn = _sampled(reading, source.sample, tally) if source.sample else _candidates(reading, tally)
    pairs: Iterable[Pair] = _cleaned(drawn, reading, tally)
    if is_test:
        pairs = list(within_limits(pairs, source.label, lambda pair: max(len(pair.first), len(pair.second))))
    has_others = is_test and any(pair.first_others or pair.second_others for pair in pairs)
    kept = write_corpus(pairs, folder, settings.languages, others=has_others)
    if kept == tally.empty_kept:
        counts = ", ".join(f"{count} {reason}" for reason, count in tally.dropped.items() if count)
        detail = f"{tally.read} read" + (f"; dropped: {counts}" if counts else "")
        problem = f"{source.label} has no usable pair of {' and '.join(settings.languages)} ({detail})"
        raise UserError("; ".join([problem, *tally.warnings]))
    if tally.empty_kept:
        tally.warnings.append(f"{source.label}: {tally.empty_kept} of {kept} segments have an empty side")
    unusable = ", ".join(f"{count} {why}" for why, count in tally.dropped.items() if why not in _EXPECTED)
    if unusable and settings.role != "corpus":
        tally.warnings.append(f"{source.label}: dropped {unusable}")
    return {
        "read": tally.read,
        "kept": kept,
        "dropped": dict(sorted(tally.dropped.items())),
        "planted": dict(sorted(tally.planted.items())),
        "planted_kept": {kind: tally.planted_kept[kind] for kind in sorted(tally.planted)},
        "warnings": tally.warnings,
        "label": source.label,
        "licence": source.licence,
        "synthetic": source.synthetic,
    }


def run(settings: StageSettings, job: Job) -> Facts:
    fetched = job.input("hub") if settings.source.hub else None
    facts = import_pairs(settings, job.out, fetched)
    return facts | ({"revision": read_record(fetched)["facts"]["revision"]} if fetched else {})
