"""A model's FLOPs, and what the machine does on one large matrix product. Their ratio is `share_of_peak`.

As in the PaLM paper, a weight costs 2 FLOPs a token in a forward pass, and attention counts whole sequences.
Padding, and work that is done twice, count for nothing.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from taiyaku.models.files.weights import best_device
from taiyaku.models.products import by_onednn, has_onednn
from taiyaku.models.shapes import Shape, shape_of


def _shape(config: Any) -> Shape:
    # BERT's layers have the matrices of GPT-NeoX's.
    shape = shape_of(config.to_dict()) or shape_of(config.to_dict() | {"model_type": "gpt_neox"})
    assert shape
    return shape


def forward(config: Any, lengths: Sequence[int], scored: int = 0) -> float:
    """Of reading sequences of these lengths and sending `scored` of their tokens through the output layer."""
    shape, tokens = _shape(config), np.asarray(lengths, dtype=float)
    layer = 2 * shape.layer_parameters * tokens.sum() + 4 * shape.queries * (tokens**2).sum()
    return float(shape.layers * layer + 2 * shape.vocabulary * shape.width * scored)


def training(config: Any, lengths: Sequence[int], scored: int, *, frozen: bool = False) -> float:
    """The backward pass costs two forward ones, or one if the weights need no gradient."""
    return (2 if frozen else 3) * forward(config, lengths, scored)


def decoding(config: Any, prompts: Sequence[Sequence[int]], steps: Sequence[int], beams: int) -> float:
    """A start that all prompts share counts once. Attention to earlier tokens is left out of the steps."""
    common = next((n for n, column in enumerate(zip(*prompts, strict=False)) if len(set(column)) > 1), 0)
    later = beams * (sum(steps) - len(steps))
    return forward(
        config, [common, *(len(row) - common for row in prompts), *[1] * later], later + len(steps)
    )


def _rate(multiply: Callable[[], torch.Tensor], flops: float) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        multiply()[0, 0].item()  # which waits for a GPU
        times.append(time.perf_counter() - start)
    return flops / min(times)


def peak(precision: str, tiny: bool = False) -> float:
    """Return the FLOPs per second of the fastest library that torch has."""
    device = best_device()
    size = 256 if tiny else 2048 if device.type == "cpu" else 16384
    left, right = torch.randn(2, size, size, dtype=getattr(torch, precision), device=device)
    ways = [lambda: left @ right.T]
    if device.type == "cpu" and precision == "float32" and has_onednn():
        packed = torch.ops.mkldnn._reorder_linear_weight(right, size)
        ways.append(lambda: by_onednn(left, packed))
    return max(_rate(way, 2.0 * size**3) for way in ways)
