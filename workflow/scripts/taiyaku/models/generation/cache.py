"""Keys and values that grow in place.

The library's default cache copies all of them at every step, and its static one attends to unused room.
"""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

_SPARE_TOKENS = 32


def _room(like: torch.Tensor, rows: int, tokens: int) -> torch.Tensor:
    """It holds zeros, since attention multiplies masked values too, and would spread a NaN."""
    return like.new_zeros(rows, like.shape[1], tokens + _SPARE_TOKENS, like.shape[3])


class RoomyLayer(DynamicLayer):
    """One layer's `keys` and `values`, [rows, heads, tokens, size], as views of slightly longer `buffers`."""

    def __init__(self, buffers: list[torch.Tensor], tokens: int) -> None:
        super().__init__()
        self.device, self.is_initialized, self.buffers = buffers[0].device, True, buffers
        self.show(len(buffers[0]), tokens)

    @classmethod
    def empty(cls, like: Any, rows: int, tokens: int) -> "RoomyLayer":
        return cls([_room(held, rows, tokens) for held in (like.keys, like.values)], tokens)

    def show(self, rows: int, tokens: int) -> None:
        self.buffers = [buffer[:rows] for buffer in self.buffers]
        self.keys, self.values = (buffer[:, :, :tokens] for buffer in self.buffers)

    def fill(self, rows: torch.Tensor, source: Any) -> None:
        """Copy in a narrower layer's rows, with more padding on their left."""
        for held, new in ((self.keys, source.keys), (self.values, source.values)):
            held[:, :, -new.shape[2] :].index_copy_(0, rows, new)

    def make_room(self, tokens: int) -> None:
        if tokens > self.buffers[0].shape[2]:
            self.buffers = [_room(held, len(held), tokens) for held in (self.keys, self.values)]
            for buffer, held in zip(self.buffers, (self.keys, self.values), strict=True):
                buffer[:, :, : held.shape[2]] = held
            self.show(len(self.keys), self.keys.shape[2])

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.keys.shape[2]
        self.make_room(stop := start + keys.shape[2])
        for buffer, new in zip(self.buffers, (keys, values), strict=True):
            buffer[:, :, start:stop] = new
        self.show(len(keys), stop)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self.buffers = [buffer.index_select(0, beam_idx) for buffer in self.buffers]
        self.show(len(beam_idx), self.keys.shape[2])

    def copy_rows(self, sources: torch.Tensor, targets: torch.Tensor, start: int) -> None:
        for held in (self.keys[:, :, start:], self.values[:, :, start:]):
            held.index_copy_(0, targets, held.index_select(0, sources))


def is_plain(layer: Any) -> bool:
    """Say whether a layer of the library holds every token's key and value, and nothing else."""
    return type(layer) is DynamicLayer and layer.get_seq_length() > 0


def is_roomy(cache: Any) -> bool:
    return all(isinstance(layer, RoomyLayer) for layer in cache.layers)


def make_roomy(cache: Any) -> None:
    """Sliding windows and recurrent states stay as the library keeps them."""
    for number, layer in enumerate(cache.layers):
        if is_plain(layer):
            cache.layers[number] = RoomyLayer([layer.keys, layer.values], layer.keys.shape[2])


def select_rows(
    cache: Any, sources: list[int], prompts: Sequence[int], prompt_width: int, device: torch.device
) -> None:
    """Make row i what row `sources[i]` was. No row may be both overwritten and a source.

    `prompts` says which prompt each row holds in its first columns. Beams share it, so it is not copied.
    """
    if len(sources) > len(prompts) or not is_roomy(cache):
        cache.reorder_cache(torch.tensor(sources, device=device))
        return
    moves: dict[int, list[tuple[int, int]]] = {}
    for target, source in enumerate(sources):
        if target != source:
            moves.setdefault(prompt_width * (prompts[source] == prompts[target]), []).append((source, target))
    for start, pairs in moves.items():
        rows = torch.tensor(list(zip(*pairs, strict=True)), device=device)
        for layer in cache.layers:
            layer.copy_rows(*rows, start)
    for layer in cache.layers:
        layer.show(len(sources), layer.keys.shape[2])
