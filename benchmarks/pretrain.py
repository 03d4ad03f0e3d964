"""Pre-training beside the transformers Trainer, on the same blocks. Each run has a process of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Comparison, Setup, Timed, in_new_process, named_pairs
from benchmarks.trainers import MODEL, TINY, Work, join, random_examples, run_ours, run_trainer, same_training
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import Examples

BLOCKS, BLOCK_SIZE = 8, 512
PEERS: dict[str, dict[str, Any]] = {
    "transformers Trainer, defaults": {},
    # The fastest on one core, ahead of batches of 1 or 8. The fused optimiser and SDPA are its defaults.
    "transformers Trainer, batches of 2": {"per_device_train_batch_size": 2},
}


def wmt_blocks(model: Path) -> Examples:
    tokenizer = Tokenizer(model)
    # A pair has at least two tokens.
    texts = [f"{pair.first} {pair.second}" for pair in named_pairs("wmt22")[: BLOCKS * BLOCK_SIZE // 2]]
    tokens = chain.from_iterable([*ids, tokenizer.eos] for ids in tokenizer.encode(texts))
    return join(np.split(np.fromiter(tokens, np.int64, BLOCKS * BLOCK_SIZE), BLOCKS), [1] * BLOCKS)


def _rehearsed(run: Callable[..., Timed], work: Work, *arguments: Any) -> Timed:
    run(work.rehearsal(), *arguments)
    return run(work, *arguments)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    if setup.tiny:
        work = Work(TINY, random_examples([16] * BLOCKS, TINY.vocab_size))
    else:
        model, _ = locate_model(MODEL)
        work = Work(model, wmt_blocks(model))
    alone = partial(in_new_process, _rehearsed)
    yield Comparison(
        work=f"{work.steps} x {BLOCKS} blocks, {work.tokens:,} tokens",
        ours=partial(alone, run_ours, work),
        peers={name: partial(alone, run_trainer, work, arguments) for name, arguments in PEERS.items()},
        check=same_training(work),
    )
