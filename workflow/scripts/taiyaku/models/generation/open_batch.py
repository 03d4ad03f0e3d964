"""Sequences that a causal model has read, and can read on from. Decoding and label scoring share this.

The library's default cache copies all of them at every step, and its static one attends to unused room.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

from taiyaku.config.errors import UserError
from taiyaku.models.files.weights import Model, for_varying_shapes

_SPARE_TOKENS = 32

Rows = Sequence[Sequence[int]]

# Reading a common start alone takes a pass of its own, which has to spare this many tokens.
_LEAST_SPARED = 64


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


def _common_start(rows: Rows) -> int:
    """Return how many tokens all rows start with. Each row keeps one of its own, to give its logits."""
    agreed = (len(set(column)) == 1 for column in zip(*rows, strict=False))
    last = min(map(len, rows)) - 1
    return next(place for place, same in enumerate(agreed) if not same or place == last)


def _places(parents: Sequence[int]) -> list[int]:
    """Give each new row a place in the batch: that of its parent where possible, which spares a copy."""
    heirs = {parent: row for row, parent in enumerate(parents) if parent < len(parents)}
    free = (place for place in range(len(parents)) if place not in heirs)
    return [parent if heirs.get(parent) == row else next(free) for row, parent in enumerate(parents)]


class OpenBatch:
    def __init__(self, model: Model, rows: Rows) -> None:
        self._model, self._device = model, model.device
        network = getattr(model, "get_base_model", lambda: model)()
        self._accepted = inspect.signature(network.forward).parameters
        # Transformers renamed it in 5.24.
        self._cache_name = "cache" if "cache" in self._accepted else "past_key_values"
        if self._cache_name not in self._accepted:
            raise UserError(f"{type(model).__name__} keeps no cache of earlier tokens, which Taiyaku needs")
        width = max(map(len, rows))
        padding = self._tensor([[width - len(row)] for row in rows])
        tokens = self._tensor([[0] * (width - len(row)) + list(row) for row in rows])
        self._mask = (torch.arange(width, device=self._device) >= padding).long()
        self._places = list(range(len(rows)))
        self._cache: Any = None
        read = self._read_common_start(rows, padding)
        self.logits = self._read(tokens[:, read:], self._mask, keep=1)[:, -1]
        """Those of the token after each row, as the rows were given: [rows, vocabulary]."""
        make_roomy(self._cache)

    @property
    def width(self) -> int:
        """The tokens that each row holds, with its padding."""
        return self._mask.shape[1]

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self._device)

    def _read(self, tokens: torch.Tensor, mask: torch.Tensor, keep: int) -> torch.Tensor:
        positions = (mask.cumsum(dim=1)[:, -tokens.shape[1] :] - 1).clamp(min=0)
        optional = {"position_ids": positions, "logits_to_keep": keep, self._cache_name: self._cache}
        accepted = {name: value for name, value in optional.items() if name in self._accepted}
        with for_varying_shapes(self._device.type):
            result = self._model(input_ids=tokens, attention_mask=mask, use_cache=True, **accepted)
        self._cache = getattr(result, self._cache_name)
        return result.logits

    def _read_common_start(self, rows: Rows, padding: torch.Tensor) -> int:
        """Read an instruction that all rows start with only once. Return how many columns that fills."""
        common = _common_start(rows)
        # LongRoPE encodes a position by the length of the whole input.
        rope = str(getattr(self._model.config.get_text_config(), "rope_parameters", None))
        if common * (len(rows) - 1) < _LEAST_SPARED or "longrope" in rope:
            return 0
        start = self._tensor([rows[0][:common]])
        self._read(start, torch.ones_like(start), keep=1)
        if not all(map(is_plain, self._cache.layers)):
            self._cache = None
            return 0
        # A row's padding stays on its left, so the columns hold less of a shorter row's start.
        columns = (torch.arange(common, device=self._device) - padding).clamp(min=0)
        for layer in self._cache.layers:
            layer.keys, layer.values = (
                states[0][:, columns].transpose(0, 1) for states in (layer.keys, layer.values)
            )
        return common

    def extend(self, parents: Sequence[int], additions: Rows) -> torch.Tensor:
        """Make row i the old row `parents[i]` and then `additions[i]`. Rows that are no parent leave.

        Return the logits after each added token, [rows, tokens, vocabulary]. Additions of unequal length are
        padded on the right, and must be the last.
        """
        held = len(self._places)
        sources = [self._places[parent] for parent in parents]
        self._places = _places(sources)
        order = sorted(range(len(parents)), key=self._places.__getitem__)
        sources = [sources[row] for row in order]
        if sources != list(range(held)):
            select_rows(self._cache, sources, held, self._device)
            self._mask = self._mask[sources]
        width = max(map(len, additions))
        tokens = self._tensor([[*additions[row], *[0] * (width - len(additions[row]))] for row in order])
        real = self._tensor([[int(place < len(additions[row])) for place in range(width)] for row in order])
        self._mask = torch.cat([self._mask, real], dim=1)
        logits = self._read(tokens, self._mask, keep=width)
        return logits if self._places == sorted(self._places) else logits[self._places]
