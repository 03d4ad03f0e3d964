"""The loss of one step, split over forward passes and processes."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from taiyaku.models import processes
from taiyaku.models.attention import for_varying_shapes
from taiyaku.models.batching import length_batches
from taiyaku.models.examples import Examples
from taiyaku.models.loading import compute_dtype
from taiyaku.models.loss import token_losses
from taiyaku.models.sharding import is_sharded

# A GPU needs large batches to be busy. On a CPU small ones waste less on padding, and stay in its cache.
_TOKENS_PER_PASS = {"cuda": 4096, "cpu": 1024}


def _passes(lengths: np.ndarray, micro_batch: int | None, device: str) -> list[list[np.ndarray]]:
    """Return each process's passes, as places in `lengths`. Dealt out by length, the shares are even."""
    order = np.argsort(-lengths, kind="stable")
    shares = (order[rank :: processes.count()] for rank in range(processes.count()))
    return [
        [
            share[rows]
            for rows in length_batches(lengths[share].tolist(), micro_batch, _TOKENS_PER_PASS[device])
        ]
        for share in shares
    ]


def mean_loss(
    model: Any, examples: Examples, indices: np.ndarray, precision: str, micro_batch: int | None
) -> float:
    """Return the loss per labelled token. Where gradients are on, add that of this process's share."""
    labelled, lengths = examples.labelled(indices), examples.lengths(indices)
    device, dtype = model.device.type, compute_dtype(precision)
    passes = _passes(lengths, micro_batch, device)
    own = passes[processes.rank()]
    total = torch.zeros((), device=model.device)
    with nullcontext() if lengths.min() == lengths.max() else for_varying_shapes(device):
        # A sharded layer runs only when every process comes to it, so one that is out of examples repeats
        # the shortest, and counts it for nothing.
        for number in range(max(map(len, passes)) if is_sharded(model) else len(own)):
            rows, share = (own[number], 1 / labelled) if number < len(own) else ([lengths.argmin()], 0.0)
            weight = share if torch.is_grad_enabled() else None
            total += token_losses(model, examples, indices[rows].tolist(), dtype, weight).sum() * share
    processes.add_up([total])
    return total.item()
