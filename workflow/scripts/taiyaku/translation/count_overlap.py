"""Stage: count the segments of each test set that the training data holds, whole or in part."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.data.corpus import read_pairs
from taiyaku.data.wording import wording_key
from taiyaku.stats.tables import write_table
from taiyaku.translation.shared_runs import RUN_LENGTH, RunIndex

VERSION = 2
"""Sentences now match whatever their punctuation, and short ones can be near copies."""

COLUMNS = ("test_set", "language", "training_data", "segments", "exact", "ngram")
# Few enough that the arrays of hashes stay in the processor's cache.
_SIDES_AT_ONCE = 200


class StageSettings(Settings):
    languages: tuple[str, str]
    sets: list[str]
    """The name of each folder after --sets."""
    tunings: list[str]
    """The name of each folder after --sft."""


def _overlapping(
    keys: Sequence[str], index: RunIndex, training: Path, languages: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Say of each segment whether it is a side of a training pair, and whether it is or shares a run."""
    unseen, found = set(keys), index.nothing_found()
    sides = (wording_key(side) for pair in read_pairs(training, languages) for side in pair[:2])
    while batch := list(islice(sides, _SIDES_AT_ONCE)):
        unseen.difference_update(batch)
        index.mark(batch, found)
    exact = np.array([bool(key) and key not in unseen for key in keys])
    return exact, exact | index.segments(found)


def run(settings: StageSettings, job: Job) -> Facts:
    keys: list[str] = []
    spans = {}
    for name, folder in zip(settings.sets, job.inputs["sets"], strict=True):
        pairs = list(read_pairs(folder, settings.languages))
        for side, language in enumerate(settings.languages):
            spans[name, language] = slice(len(keys), len(keys) + len(pairs))
            keys += [wording_key(pair[side] or "") for pair in pairs]
    training = {"pretrain": job.input("corpus")} | {
        f"finetune.{tuning}": folder / "train"
        for tuning, folder in zip(settings.tunings, job.inputs["sft"], strict=True)
    }
    index = RunIndex(keys)
    flags = {name: _overlapping(keys, index, folder, settings.languages) for name, folder in training.items()}
    rows = [
        (test_set, language, name, span.stop - span.start, exact[span].sum(), ngram[span].sum())
        for (test_set, language), span in spans.items()
        for name, (exact, ngram) in flags.items()
    ]
    write_table(job.out / "overlap.tsv", COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in rows))
    return {"run_length": RUN_LENGTH}
