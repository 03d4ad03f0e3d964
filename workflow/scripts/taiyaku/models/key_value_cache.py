"""A cache of keys and values that takes a new token without copying the earlier ones.

The library's default cache copies all of them at every step, and its static one attends to unused room.
"""

from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

_SPARE_TOKENS = 32


def _with_room(states: torch.Tensor, tokens: int) -> torch.Tensor:
    rows, heads, held, size = states.shape
    room = states.new_empty(rows, heads, tokens + _SPARE_TOKENS, size)
    room[:, :, :held] = states
    return room


class RoomyLayer(DynamicLayer):
    """One layer's `keys` and `values`, [rows, heads, tokens, size], as views of slightly longer buffers."""

    def __init__(self, keys: torch.Tensor, values: torch.Tensor) -> None:
        super().__init__()
        self.device, self.is_initialized = keys.device, True
        self._buffers = [keys, values]
        self._show(len(keys), keys.shape[2])

    def _show(self, rows: int, tokens: int) -> None:
        self._buffers = [buffer[:rows] for buffer in self._buffers]
        self.keys, self.values = (buffer[:, :, :tokens] for buffer in self._buffers)

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.keys.shape[2]
        stop = start + keys.shape[2]
        if stop > self._buffers[0].shape[2]:
            self._buffers = [_with_room(held, stop) for held in (self.keys, self.values)]
        for buffer, new in zip(self._buffers, (keys, values), strict=True):
            buffer[:, :, start:stop] = new
        self._show(len(keys), stop)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self._buffers = [buffer.index_select(0, beam_idx) for buffer in self._buffers]
        self._show(len(beam_idx), self.keys.shape[2])

    def move_rows(self, sources: torch.Tensor, targets: torch.Tensor, rows: int) -> None:
        """Copy some rows over others, and keep the first `rows`."""
        if len(sources):
            for held in (self.keys, self.values):
                held[targets] = held[sources]
        self._show(rows, self.keys.shape[2])


def is_plain(layer: Any) -> bool:
    """Say whether a layer of the library holds every token's key and value, and nothing else."""
    return type(layer) is DynamicLayer and layer.get_seq_length() > 0


def make_roomy(cache: Any) -> None:
    """Sliding windows and recurrent states stay as the library keeps them."""
    for number, layer in enumerate(cache.layers):
        if is_plain(layer):
            cache.layers[number] = RoomyLayer(layer.keys, layer.values)


def select_rows(cache: Any, sources: list[int], held: int, device: torch.device) -> None:
    """Of `held` rows, make row i what row `sources[i]` was. One that keeps its place is not copied."""
    targets = [target for target, source in enumerate(sources) if target != source]
    if len(sources) <= held and all(isinstance(layer, RoomyLayer) for layer in cache.layers):
        moves = torch.tensor([[sources[target] for target in targets], targets], device=device).long()
        for layer in cache.layers:
            layer.move_rows(*moves, len(sources))
    else:
        cache.reorder_cache(torch.tensor(sources, device=device))
