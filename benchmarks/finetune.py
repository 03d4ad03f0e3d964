"""SFT of all weights beside TRL's SFTTrainer, on WMT22 pairs in our prompts."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import LANGUAGES, Comparison, Setup, named_pairs
from benchmarks.trainers import (
    MODEL,
    NO_CHECKPOINTING,
    TINY,
    Work,
    join,
    random_examples,
    run_ours,
    run_trl,
    same_training,
)
from taiyaku.data.corpus import write_corpus
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.prompts import prompt_template
from taiyaku.models.training.examples import Examples
from taiyaku.translation.training.finetune import build_examples

BATCH = 64
# TRL's default, above which it would cut examples short.
MAX_LENGTH = 1024
PEERS: dict[str, dict[str, Any]] = {
    "TRL SFTTrainer, defaults": {},
    # The fastest on one core, ahead of batches of 1 or 8, and of packing.
    "TRL SFTTrainer, no checkpointing, batches of 4 grouped by length": {
        **NO_CHECKPOINTING,
        "train_sampling_strategy": "group_by_length",
        "per_device_train_batch_size": 4,
    },
}


def wmt_examples(model: Path, folder: Path) -> Examples:
    """Return one step's examples, from both directions, with lengths spread as the whole set's are."""
    write_corpus(named_pairs("wmt22"), folder, LANGUAGES)
    prompts = {"-".join(pair): prompt_template(*pair, {}) for pair in (LANGUAGES, LANGUAGES[::-1])}
    examples, _ = build_examples(folder, prompts, Tokenizer(model), MAX_LENGTH)
    # In a random draw, one very long example could decide how much of a peer's batches is padding.
    by_length = np.argsort(np.diff(examples.offsets), kind="stable")
    drawn = np.sort(by_length[(2 * np.arange(BATCH) + 1) * len(examples) // (2 * BATCH)])
    return join([examples[index] for index in drawn], examples.unlabelled[drawn])


def against_trl(work: Work, peers: Mapping[str, dict[str, Any]]) -> Comparison:
    run_ours(work.rehearsal())
    for arguments in peers.values():
        run_trl(work.rehearsal(), arguments)
    return Comparison(
        work=f"{work.steps} x {len(work.examples)} examples, {work.tokens:,} tokens",
        ours=partial(run_ours, work),
        peers={name: partial(run_trl, work, arguments) for name, arguments in peers.items()},
        check=same_training(work),
    )


def comparisons(setup: Setup) -> Iterator[Comparison]:
    if setup.tiny:
        work = Work(TINY, random_examples(list(range(4, 4 + BATCH)), TINY.vocab_size, prompt_share=0.5))
    else:
        model, _ = locate_model(MODEL)
        work = Work(model, wmt_examples(model, setup.folder))
    yield against_trl(work, PEERS)
