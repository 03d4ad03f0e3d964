"""Causal attention through oneDNN's products, for the processors on which those outrun torch's own.

Like torch's, it holds the weights of only a few queries at a time, and works them out again for the gradient.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product as every
from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from taiyaku.models.products import by_onednn, outruns_mkl

_QUERIES_AT_ONCE = 128
# On shorter examples, the products are too small to pay for the loop.
_LEAST_TOKENS = 384
# What every model passes on. Anything else, such as a bias or a cap, may change the sums.
_HARMLESS = {"position_ids", "use_cache", "cache_position", "output_attentions", "is_causal"}


def _pieces(queries: torch.Tensor, keys: torch.Tensor) -> Iterator[tuple[tuple[Any, ...], torch.Tensor]]:
    """Yield where some queries lie, and their weights: [queries x group, the keys that they may see]."""
    rows, heads, tokens, group, _ = queries.shape
    ahead = queries.new_full((_QUERIES_AT_ONCE, _QUERIES_AT_ONCE), -torch.inf).triu(1)
    ahead = ahead.repeat_interleave(group, dim=0)
    for row, head, start in every(range(rows), range(heads), range(0, tokens, _QUERIES_AT_ONCE)):
        place = (row, head, slice(start, stop := min(start + _QUERIES_AT_ONCE, tokens)))
        scores = by_onednn(queries[place].flatten(0, 1), keys[row, head, :stop])
        scores[:, start:].add_(ahead[: len(scores), : stop - start])
        yield place, scores.softmax(dim=1)


def _seen(place: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*place[:2], slice(place[2].stop))


class _Attention(torch.autograd.Function):
    """Queries are scaled: [rows, key heads, tokens, group, size]. Keys and values have no `group`."""

    @staticmethod
    def forward(context: Any, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> Any:
        context.save_for_backward(queries, keys, values)
        outputs = torch.empty_like(queries)
        for place, weights in _pieces(queries, keys):
            outputs[place].flatten(0, 1).copy_(by_onednn(weights, values[_seen(place)].T))
        return outputs

    @staticmethod
    def backward(context: Any, errors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        queries, keys, values = context.saved_tensors
        errors, of_queries = errors.contiguous(), torch.empty_like(queries)
        # Transposed, as oneDNN then copies only the small factor.
        of_keys, of_values = (each.new_zeros(each.mT.shape).mT for each in (keys, values))
        for place, weights in _pieces(queries, keys):
            seen, own = _seen(place), errors[place].flatten(0, 1)
            of_values[seen].add_(by_onednn(own.T, weights.T).T)
            of_scores = torch._softmax_backward_data(by_onednn(own, values[seen]), weights, 1, own.dtype)
            of_queries[place].flatten(0, 1).copy_(by_onednn(of_scores, keys[seen].T))
            of_keys[seen].add_(by_onednn(queries[place].flatten(0, 1).T, of_scores.T).T)
        return of_queries, of_keys, of_values


def _attend(
    layer: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """It stands in for the library's function, which gets no mask where attention is plainly causal."""
    tokens, size = queries.shape[2:]
    is_plain = (
        attention_mask is None
        and not dropout
        and getattr(layer, "is_causal", False)
        and options.get("is_causal") is not False
        and all(name in _HARMLESS or value is None for name, value in options.items())
        and keys.shape[2:] == values.shape[2:] == (tokens, size)
    )
    is_float32 = queries.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (is_plain and is_float32 and tokens >= _LEAST_TOKENS):
        return sdpa_attention_forward(
            layer, queries, keys, values, attention_mask, dropout, scaling, **options
        )
    grouped = queries.unflatten(1, (keys.shape[1], -1)).transpose(2, 3) * (scaling or size**-0.5)
    outputs = torch.compiler.disable(_Attention.apply)(
        *(each.contiguous() for each in (grouped, keys, values))
    )
    return outputs.transpose(1, 2).flatten(2, 3).contiguous(), None


@contextmanager
def faster_attention(model: Any) -> Iterator[None]:
    if model.device.type != "cpu" or not outruns_mkl():
        yield
        return
    ALL_ATTENTION_FUNCTIONS["sdpa"] = _attend
    try:
        yield
    finally:
        del ALL_ATTENTION_FUNCTIONS["sdpa"]
