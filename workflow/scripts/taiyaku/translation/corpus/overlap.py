"""Stage: count the segments of each test set that the training data holds, whole or as a long run."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.data.languages.scripts import character_weights, wording_key
from taiyaku.stats.tables import write_table

STAGE = Stage(
    "overlap",
    version=2,
    change="Sentences now match whatever their punctuation, and short ones can be near copies.",
)

COLUMNS = ("test_set", "language", "training_data", "segments", "exact", "ngram")
# Few enough that the arrays of hashes stay in the processor's cache.
_SIDES_AT_ONCE = 200

RUN_LENGTH = 40
"""Without white space, about eight words of English."""

# Each length in use costs a pass over the training data, so there are few.
_RUN_LENGTHS = (8, 12, 16, 20, 24, 32, RUN_LENGTH)
# Each step joins neighbouring runs, so that nine passes over the text do the work of forty.
_JOINS = ((1, 1), (2, 2), (4, 4), (8, 4), (8, 8), (16, 4), (16, 8), (16, 16), (32, 8))
_BASE = 0x9E3779B97F4A7C15
_SIEVE_BITS = 24


def run_length(length: int) -> int:
    """Return the run that makes a segment of this length a near copy: two thirds of a short one, or more."""
    return next((run for run in _RUN_LENGTHS if 3 * run >= 2 * length), RUN_LENGTH)


def _run_hashes(text: str) -> dict[int, np.ndarray]:
    """Return a 64-bit hash of every run, by length. A character that counts as several is repeated."""
    points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    by_length = {1: np.repeat(points, character_weights()[points]).astype(np.uint64) * np.uint64(_BASE)}
    for head, tail in _JOINS:
        ends = by_length[tail][head:]
        joined = by_length[head][: len(ends)] * np.uint64(pow(_BASE, tail, 2**64))
        by_length[head + tail] = np.add(joined, ends, out=joined)
    return by_length


class RunIndex:
    """The runs of some segments. All texts are wording keys, which hold no white space."""

    def __init__(self, keys: Sequence[str]) -> None:
        runs, self._lengths = [], set()
        for by_length in map(_run_hashes, keys):
            self._lengths.add(length := run_length(len(by_length[1])))
            runs.append(by_length[length])
        self._segments = len(keys)
        self._owners = np.repeat(np.arange(len(keys)), [len(each) for each in runs])
        self._hashes, self._places = np.unique(np.concatenate(runs), return_inverse=True)
        # Nearly every run of a corpus is in no segment, and one look-up here says so.
        self._sieve = np.zeros(1 << _SIEVE_BITS, bool)
        self._sieve[self._hashes >> np.uint64(64 - _SIEVE_BITS)] = True

    def nothing_found(self) -> np.ndarray:
        """Return a flag for each run, for `mark` to set."""
        return np.zeros(len(self._hashes), bool)

    def mark(self, keys: Sequence[str], found: np.ndarray) -> None:
        """Flag the runs that occur in these texts."""
        # No segment holds a line break, so no run matches across two texts.
        by_length = _run_hashes("\n".join(keys))
        for hashes in (by_length[length] for length in self._lengths):
            likely = hashes[self._sieve[(hashes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)]]
            places = np.searchsorted(self._hashes, likely).clip(max=len(self._hashes) - 1)
            found[places[self._hashes[places] == likely]] = True

    def segments(self, found: np.ndarray) -> np.ndarray:
        """Say of each segment whether any of its runs was found."""
        return np.bincount(self._owners[found[self._places]], minlength=self._segments) > 0


class StageSettings(Settings):
    languages: tuple[str, ...]
    sets: list[str]
    """The name of each folder after --sets."""
    corpora: list[str] = Field([""])
    """What tells apart each folder after --corpus."""
    tunings: list[str]
    """The name of each folder after --sft."""


def _overlapping(keys: Sequence[str], index: RunIndex, training: Path) -> tuple[np.ndarray, np.ndarray]:
    """Say of each segment whether it is a side of a training pair, and whether it is or shares a run."""
    unseen, found = set(keys), index.nothing_found()
    sides = (wording_key(side) for row in Corpus(training).rows() for side in row.sides if side)
    while batch := list(islice(sides, _SIDES_AT_ONCE)):
        unseen.difference_update(batch)
        index.mark(batch, found)
    exact = np.array([bool(key) and key not in unseen for key in keys])
    return exact, exact | index.segments(found)


def run(settings: StageSettings, job: Job) -> Facts:
    keys: list[str] = []
    spans = {}
    for name, folder in zip(settings.sets, job.inputs["sets"], strict=True):
        for language in settings.languages:
            if texts := [
                text for row in Corpus(folder).rows([language]) if (text := row.sides[0]) is not None
            ]:
                spans[name, language] = slice(len(keys), len(keys) + len(texts))
                keys += map(wording_key, texts)
    corpora = zip(settings.corpora, job.inputs["corpus"], strict=True)
    training = {f"pretrain{variant}": folder for variant, folder in corpora} | {
        f"finetune.{tuning}": folder / "train"
        for tuning, folder in zip(settings.tunings, job.inputs["sft"], strict=True)
    }
    index = RunIndex(keys)
    flags = {name: _overlapping(keys, index, folder) for name, folder in training.items()}
    rows = [
        (test_set, language, name, span.stop - span.start, exact[span].sum(), ngram[span].sum())
        for (test_set, language), span in spans.items()
        for name, (exact, ngram) in flags.items()
    ]
    write_table(job.out / "overlap.tsv", COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in rows))
    return {"run_length": RUN_LENGTH}
