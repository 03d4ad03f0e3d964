"""Find the neurons that are above 0, on every token of some sequences or on the last."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from taiyaku.config.errors import UserError
from taiyaku.models.batching import in_batches
from taiyaku.models.files.loading import language_model
from taiyaku.models.files.weights import Model
from taiyaku.neurons.hooks import Block, hooked, layer_widths
from taiyaku.stats.resampling import Array

T = TypeVar("T")
Sequences = Sequence[Sequence[int]]
Reduction = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From a layer's active neurons [rows, tokens, width] and the real tokens [rows, tokens] to what is kept."""

_TOKENS_PER_BATCH = 8192
# A CPU is no faster on more, and fewer rows hold less padding.
_TOKENS_PER_CPU_BATCH = 512


def pieces(ids: list[int], start: list[int], context: int | None) -> Iterator[list[int]]:
    """Yield a sentence whole, or in pieces that fit the context, each begun as the model expects."""
    text = ids[len(start) :]
    room = context - len(start) if context else max(1, len(text))
    for offset in range(0, len(text), room):
        yield start + text[offset : offset + room]


@torch.inference_mode()
def _read_batch(model: Model, rows: Sequences, reduce: Reduction) -> Array:
    """Return what `reduce` keeps of each layer, stacked. A narrower layer is filled up with zeros."""
    width = max(map(len, rows))
    # Padding on the right leaves every real token its position. It is told by position, never by its id.
    tokens = torch.tensor([list(row) + [0] * (width - len(row)) for row in rows], device=model.device)
    real = torch.tensor(
        [[True] * len(row) + [False] * (width - len(row)) for row in rows], device=model.device
    )
    parts: dict[Block, torch.Tensor] = {}
    with hooked(model, lambda block, neurons: parts.__setitem__(block, reduce(neurons > 0, real))):
        output = language_model(model)(input_ids=tokens, attention_mask=real.long(), use_cache=False)
    # NaN is not above 0, so a broken model would look like a quiet one.
    if not output.last_hidden_state[real].isfinite().all():
        raise UserError("the model's output is not a number; check its weights, or set precision: float32")
    widths, first = layer_widths(model), next(iter(parts.values()))
    kept = first.new_zeros(len(widths), *first.shape[:-1], max(widths))
    for block, part in parts.items():
        kept[block.layer, ..., block.start : block.stop] = part
    return kept.cpu().numpy()


def batches(
    model: Model, work: Callable[[list[int]], T], lengths: Sequence[int], batch_size: int | None
) -> Iterator[tuple[list[int], T]]:
    budget = _TOKENS_PER_CPU_BATCH if model.device.type == "cpu" else _TOKENS_PER_BATCH
    return in_batches(work, lengths, batch_size, budget)


def _read(
    model: Model, sequences: Sequences, batch_size: int | None, reduce: Reduction
) -> Iterator[tuple[list[int], Array]]:
    if not sequences or not all(sequences):
        raise ValueError("activations need at least one sequence, and a token in each")

    def read(batch: list[int]) -> Array:
        return _read_batch(model, [sequences[index] for index in batch], reduce)

    return batches(model, read, [len(row) for row in sequences], batch_size)


def uneven_widths(model: Model) -> list[int] | None:
    """Return the number of neurons in each layer, if they differ."""
    return widths if len(set(widths := layer_widths(model))) > 1 else None


def _sum_real(active: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    return active[real].sum(dim=0, dtype=torch.int32)


def _take_last(active: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    return active[torch.arange(len(real), device=real.device), real.sum(dim=1) - 1]


def count_active(
    model: Model, sequences: Sequences, batch_size: int | None, advance: Callable[[int], object] = int
) -> Array:
    """Return on how many tokens each neuron is active, as [layers, width]. `advance` hears of each batch."""
    total: Array = 0
    for batch, counts in _read(model, sequences, batch_size, _sum_real):
        total = total + counts.astype(np.int64)
        advance(len(batch))
    return total


def last_token_bits(
    model: Model, prompts: Sequences, batch_size: int | None, advance: Callable[[int], object] = int
) -> tuple[Array, int]:
    """Return each prompt's active neurons as packed bits [prompts, layers, bytes], and a layer's width."""
    packed: dict[int, Array] = {}
    for batch, active in _read(model, prompts, batch_size, _take_last):
        packed |= zip(batch, np.packbits(active, axis=-1).swapaxes(0, 1), strict=True)
        advance(len(batch))
    return np.stack([packed[index] for index in range(len(prompts))]), active.shape[-1]
