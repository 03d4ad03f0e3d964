"""The batched decoder. It reads nothing from a checkpoint's generation defaults."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import RepetitionPenaltyLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.models.batching import length_batches
from taiyaku.models.loading import context_length
from taiyaku.models.progress import progress_bar

# Prompt and output tokens whose keys and values a batch may have to hold.
_TOKENS_PER_BATCH = 16_384


class Output(NamedTuple):
    tokens: list[int]
    """Without the token that ended it."""
    truncated: bool
    """It ran into `max_new_tokens` or the end of the model's context."""


def _choose(logits: torch.Tensor, settings: Decode, draws: Sequence[np.random.Generator]) -> list[int]:
    """Pick each row's next token from logits of shape [rows, vocabulary]."""
    if logits.isnan().any():
        raise UserError("the model's output is not a number; check its weights, or set precision: float32")
    if settings.temperature == 0:
        return logits.argmax(dim=-1).tolist()
    scores = logits.float() / settings.temperature
    if settings.top_k:
        scores = TopKLogitsWarper(settings.top_k)(None, scores)
    if settings.top_p < 1:
        scores = TopPLogitsWarper(settings.top_p)(None, scores)
    cumulative = scores.softmax(dim=-1).cumsum(dim=-1, dtype=torch.float64)
    points = cumulative.new_tensor([[draw.random()] for draw in draws]) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points, right=True)[:, 0].tolist()


def _penalised(logits: torch.Tensor, histories: Sequence[list[int]], penalty: float) -> torch.Tensor:
    width = max(map(len, histories))
    # A token is penalised once however often it occurs, so a row's own token is a harmless padding.
    padded = [row + row[:1] * (width - len(row)) for row in histories]
    seen = torch.tensor(padded, device=logits.device)
    return RepetitionPenaltyLogitsProcessor(float(penalty))(seen, logits.float())


def _decode_batch(
    model: Any,
    prompts: Sequence[Sequence[int]],
    limits: Sequence[int],
    stops: Collection[int],
    settings: Decode,
    seeds: Sequence[int],
    penalty: float,
) -> list[Output]:
    width = max(map(len, prompts))
    tokens = torch.tensor([[0] * (width - len(row)) + list(row) for row in prompts], device=model.device)
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts], device=model.device)
    positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
    # Each input has its own random stream, so that its neighbours in the batch change nothing.
    draws = [
        np.random.default_rng([settings.seed, seed, *row]) for seed, row in zip(seeds, prompts, strict=True)
    ]
    accepted = inspect.signature(getattr(model, "get_base_model", lambda: model)().forward).parameters
    if "cache" not in accepted:
        raise UserError(f"{type(model).__name__} keeps no cache of earlier tokens, which the decoder needs")

    written: list[list[int]] = [[] for _ in prompts]
    rows = list(range(len(prompts)))
    cache = None
    while True:
        optional = {"position_ids": positions, "logits_to_keep": 1}
        result = model(
            input_ids=tokens,
            attention_mask=mask,
            cache=cache,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in accepted},
        )
        cache = result.cache
        logits = result.logits[:, -1]
        if penalty != 1:
            logits = _penalised(logits, [[*prompts[row], *written[row]] for row in rows], penalty)
        chosen = _choose(logits, settings, [draws[row] for row in rows])
        going = []
        for place, (row, token) in enumerate(zip(rows, chosen, strict=True)):
            if token not in stops:
                written[row].append(token)
                if len(written[row]) < limits[row]:
                    going.append(place)
        if not going:
            return [Output(row, len(row) == limit) for row, limit in zip(written, limits, strict=True)]
        if len(going) < len(rows):
            # Finished rows leave the batch, so that one long output does not make all the others pay.
            kept = torch.tensor(going, device=model.device)
            cache.reorder_cache(kept)
            mask, positions, rows = mask[kept], positions[kept], [rows[place] for place in going]
        tokens = torch.tensor([[chosen[place]] for place in going], device=model.device)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        positions = positions[:, -1:] + 1


@torch.inference_mode()
def decode(
    model: Any,
    prompts: Sequence[Sequence[int]],
    stops: Collection[int],
    settings: Decode,
    batch_size: int | None = None,
    seeds: Sequence[int] | None = None,
    label: str = "decode",
    repetition_penalty: float = 1.0,
) -> list[Output]:
    """Continue each prompt up to a token in `stops`, and return the outputs in the order of the prompts.

    A prompt that fills the model's context is never cut: its output is empty, and truncated.
    A sample depends on `settings.seed`, the prompt, and the prompt's entry in `seeds`.
    `repetition_penalty` is that of Transformers, which covers the prompt's tokens too.
    """
    context = context_length(model)
    limits = [
        min(settings.max_new_tokens, context - len(row)) if context else settings.max_new_tokens
        for row in prompts
    ]
    fitting = [index for index, limit in enumerate(limits) if limit > 0]
    outputs = [Output([], True) for _ in prompts]
    sizes = [len(prompts[index]) + limits[index] for index in fitting]
    with progress_bar(label, len(fitting), "segment") as bar:
        for places in length_batches(sizes, batch_size, _TOKENS_PER_BATCH):
            batch = [fitting[place] for place in places]
            results = _decode_batch(
                model,
                [prompts[index] for index in batch],
                [limits[index] for index in batch],
                stops,
                settings,
                [seeds[index] if seeds else 0 for index in batch],
                repetition_penalty,
            )
            for index, output in zip(batch, results, strict=True):
                outputs[index] = output
            bar.update(len(batch))
    return outputs
