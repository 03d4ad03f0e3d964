"""Pre-training beside the transformers Trainer, on the same blocks."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.harness import Comparison, Setup, named_pairs
from benchmarks.trainers import TINY, Work, against, compiled, join, random_examples, run_trainer
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import Examples

MODEL = "HuggingFaceTB/SmolLM2-135M"
BLOCKS, BLOCK_SIZE = 4, 512


def wmt_blocks(model: Path) -> Examples:
    tokenizer = Tokenizer(model)
    # A pair has at least two tokens.
    texts = [f"{pair.first} {pair.second}" for pair in named_pairs("wmt22")[: BLOCKS * BLOCK_SIZE // 2]]
    tokens = chain.from_iterable([*ids, tokenizer.eos] for ids in tokenizer.encode(texts))
    return join(np.split(np.fromiter(tokens, np.int64, BLOCKS * BLOCK_SIZE), BLOCKS), [1] * BLOCKS)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    model = TINY if setup.tiny else locate_model(MODEL)[0]
    blocks = wmt_blocks(model) if isinstance(model, Path) else random_examples([16] * BLOCKS, TINY.vocab_size)
    peers = {
        "transformers Trainer, defaults": {},
        # The fused optimiser and SDPA are its defaults.
        "transformers Trainer, torch.compile, batches of 2": {
            "per_device_train_batch_size": 2,
            **compiled(setup.tiny),
        },
    }
    work = Work(model, blocks, setup.folder, 1 + setup.rounds)
    yield from against(run_trainer, work, peers, f"SmolLM2-135M, a step of {BLOCKS} blocks")
