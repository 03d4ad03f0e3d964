"""What makes a training run faster, and changes nothing but its rounding."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch

from taiyaku.models.budgets import training_tokens
from taiyaku.models.compiling import compiled_layers, is_wanted
from taiyaku.models.files.loading import dtype_for, is_quantised
from taiyaku.models.products import faster_products
from taiyaku.models.training.attention import faster_attention
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.sharding import gradient_norm, is_sharded

# Some five minutes of an H100. A shorter run would not earn back the time that compiling takes.
_LEAST_COMPILED_FLOPS = 1e17


@contextmanager
def faster_kernels(model: Any) -> Iterator[None]:
    with faster_products(model), faster_attention(model):
        yield


def _is_worth_compiling(model: Any, examples: Examples, seen: int) -> bool:
    lengths = np.diff(examples.offsets)
    flops = 6.0 * model.num_parameters() * seen * float(lengths[0])
    # A sharded model cannot go on after a rehearsal that failed inside a layer.
    is_plain = model.device.type == "cuda" and not (is_sharded(model) or is_quantised(model))
    return is_plain and lengths.min() == lengths.max() and flops >= _LEAST_COMPILED_FLOPS


def compiled_if_worth_it(
    model: Any, examples: Examples, seen: int, precision: str, micro_batch: int | None
) -> AbstractContextManager[bool]:
    """`seen` is the number of examples in all steps. Every process must call this."""
    if not is_wanted(unasked=_is_worth_compiling(model, examples, seen)):
        return nullcontext(False)
    dtype = dtype_for(model, precision)
    rows = micro_batch or max(1, training_tokens(model, dtype, sharded=is_sharded(model)) // len(examples[0]))

    def rehearse() -> list[float]:
        torch.manual_seed(0)
        try:
            loss = token_losses(model, examples, range(min(rows, len(examples))), dtype, 1.0).mean()
            return [loss.item(), gradient_norm(model, list(model.parameters())).item()]
        finally:
            model.zero_grad()

    return compiled_layers(model, rehearse, 1e-3 if dtype == torch.float32 else 5e-2)
