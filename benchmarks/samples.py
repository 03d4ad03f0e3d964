"""What the inference benchmarks run on: an even sample of a set, and for `--tiny` a random model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import tokenizers
import torch
import transformers

Item = TypeVar("Item")

_END = "</s>"


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """Return so many items, in order, from all over a set: its start may hold only one domain."""
    return [items[number * len(items) // count] for number in range(count)]


def save_tiny(folder: Path, architecture: str, auto_class: Any = transformers.AutoModelForCausalLM) -> Path:
    """Save a model that reads bytes."""
    pieces = [_END, *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: n for n, piece in enumerate(pieces)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=_END, pad_token=_END, bos_token=_END, unk_token=_END
    ).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(pieces),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.2,
        eos_token_id=0,
    )
    torch.manual_seed(0)
    auto_class.from_config(config).save_pretrained(folder)
    return folder
