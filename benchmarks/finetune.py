"""SFT, of all weights and by LoRA, beside TRL's SFTTrainer, on WMT22 pairs in our prompts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import LANGUAGES, Comparison, Setup, named_pairs
from benchmarks.trainers import (
    NO_CHECKPOINTING,
    TINY,
    Work,
    against,
    compiled,
    join,
    random_examples,
    run_trl,
)
from taiyaku.config.training import Lora
from taiyaku.data.corpus import write_corpus
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.prompts import prompt_template
from taiyaku.models.training.examples import Examples
from taiyaku.translation.training.finetune import build_examples

MODEL = "EleutherAI/pythia-70m"
BATCH = 64
# TRL's default, above which it would cut examples short.
MAX_LENGTH = 1024
# Above the longest example. Packed examples are kept apart by a mask, so a longer row only costs attention.
PACKED_LENGTH = 256


def peers(tiny: bool) -> dict[str, dict[str, Any]]:
    return {
        "TRL SFTTrainer, defaults": {},
        "TRL SFTTrainer, no checkpointing, batches of 4 grouped by length": {
            **NO_CHECKPOINTING,
            "train_sampling_strategy": "group_by_length",
            "per_device_train_batch_size": 4,
        },
        f"TRL SFTTrainer, no checkpointing, packing into {PACKED_LENGTH}, torch.compile": {
            **NO_CHECKPOINTING,
            **compiled(tiny),
            "packing": True,
            "max_length": PACKED_LENGTH,
            "per_device_train_batch_size": 2,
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


def comparisons(setup: Setup) -> Iterator[Comparison]:
    model = TINY if setup.tiny else locate_model(MODEL)[0]
    if isinstance(model, Path):
        examples = wmt_examples(model, setup.folder)
    else:
        examples = random_examples(list(range(4, 20)), TINY.vocab_size, prompt_share=0.5)
    (defaults, *best) = peers(setup.tiny).items()
    # The sides would draw different dropout masks.
    for tuning, lora, sides in (("full", None, [defaults, *best]), ("LoRA", Lora(dropout=0), best)):
        work = Work(model, examples, setup.folder, 1 + setup.rounds, lora=lora)
        yield from against(
            run_trl, work, dict(sides), f"pythia-70m, {tuning}, a step of {len(examples)} examples"
        )
