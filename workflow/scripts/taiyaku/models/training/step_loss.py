"""The loss of one step, split over forward passes and processes. Passes that exhaust memory are halved."""

from contextlib import nullcontext
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from taiyaku.models.batching import Budget, StartAgain, length_batches, release_memory
from taiyaku.models.budgets import training_tokens
from taiyaku.models.files.loading import dtype_for
from taiyaku.models.files.weights import for_varying_shapes
from taiyaku.models.training import processes
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.sharding import is_sharded

# What each model's passes have come down to, by the micro-batch asked for and whether they train.
_budgets: WeakKeyDictionary[Any, dict[tuple[int | None, bool], Budget]] = WeakKeyDictionary()
_inherited: Budget | None = None


def go_on_with(budget: Budget | None) -> None:
    """Take over the budget with which earlier processes raised `StartAgain`."""
    global _inherited
    _inherited = budget


def _passes(lengths: np.ndarray, budget: Budget) -> list[list[np.ndarray]]:
    """Return each process's passes, as places in `lengths`. Dealt out by length, the shares are even."""
    order = np.argsort(-lengths, kind="stable")
    shares = (order[rank :: processes.count()] for rank in range(processes.count()))
    return [[share[rows] for rows in length_batches(lengths[share].tolist(), *budget)] for share in shares]


def _own_loss(
    model: Any, examples: Examples, indices: np.ndarray, dtype: torch.dtype, budget: Budget
) -> torch.Tensor | Budget:
    """Return this process's part of the loss or, if memory ran out, the budget to try next."""
    labelled, lengths = examples.labelled(indices), examples.lengths(indices)
    passes = _passes(lengths, budget)
    own = passes[processes.rank()]
    total = torch.zeros((), device=model.device)
    with nullcontext() if lengths.min() == lengths.max() else for_varying_shapes(model.device.type):
        # A sharded layer runs only when every process comes to it, so one that is out of examples repeats
        # the shortest, and counts it for nothing.
        for number in range(max(map(len, passes)) if is_sharded(model) else len(own)):
            rows, share = (own[number], 1 / labelled) if number < len(own) else ([lengths.argmin()], 0.0)
            weight = share if torch.is_grad_enabled() else None
            try:
                total += token_losses(model, examples, indices[rows].tolist(), dtype, weight).sum() * share
            except Exception as error:
                return budget.after(error, lengths[rows].tolist())
    return total


def mean_loss(
    model: Any, examples: Examples, indices: np.ndarray, precision: str, micro_batch: int | None
) -> float:
    """Return the loss per labelled token. Where gradients are on, set them to that of this process's share.

    Copies of a model exchange nothing until their passes are over, so each can halve its own.
    """
    dtype, sharded = dtype_for(model, precision), is_sharded(model)
    budgets, kind = _budgets.setdefault(model, {}), (micro_batch, torch.is_grad_enabled())
    if kind not in budgets:
        budgets[kind] = _inherited or Budget(micro_batch, training_tokens(model, dtype, sharded=sharded))
    generator = torch if model.device.type == "cpu" else torch.get_device_module(model.device)
    draws = generator.get_rng_state()
    while True:
        # A pass that failed has added some of its gradient, so the step starts again from none.
        if torch.is_grad_enabled():
            model.zero_grad()
        result = _own_loss(model, examples, indices, dtype, budgets[kind])
        if not isinstance(result, Budget):
            processes.add_up([result])
            return result.item()
        if sharded:
            raise StartAgain(result)
        budgets[kind] = result
        # So that the dropout masks are those of a run that started with the smaller passes.
        generator.set_rng_state(draws)
        release_memory()
