"""Sequences that a causal model has read, and can read on from. Decoding and label scoring share this."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch

from taiyaku.config.errors import UserError
from taiyaku.models.batching import length_batches
from taiyaku.models.files.weights import Model, for_varying_shapes
from taiyaku.models.generation.cache import RoomyLayer, is_plain, is_roomy, make_roomy, select_rows
from taiyaku.models.generation.replay import Replayer, is_replayable

Rows = Sequence[Sequence[int]]

# Reading a common start alone takes a pass of its own, which has to spare this many tokens.
_LEAST_SPARED = 64
# Prompts are read in groups of about one length, which hold little padding and keep the device busy.
_TOKENS_READ_AT_ONCE = {"cuda": 8192, "mps": 2048, "cpu": 384}

_has_plain_cache: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()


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
        self._mask = self._padded(rows)[1]
        self._places, self._prompts = list(range(len(rows))), list(range(len(rows)))
        self._prompt_width = self.width
        self.logits, self._cache = self._read_prompts(rows)
        """The logits are those of the token after each row, as the rows were given: [rows, vocabulary]."""
        replays = is_roomy(self._cache) and is_replayable(model)
        self._replayer = Replayer(model, self._cache_name) if replays else None

    @property
    def width(self) -> int:
        """The tokens that each row holds, with its padding."""
        return self._mask.shape[1]

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self._device)

    def _padded(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the tokens, padded on the left, and their mask."""
        width = max(map(len, rows))
        padding = self._tensor([[width - len(row)] for row in rows])
        tokens = self._tensor([[0] * (width - len(row)) + list(row) for row in rows])
        return tokens, (torch.arange(width, device=self._device) >= padding).long()

    def _read(
        self, tokens: torch.Tensor, mask: torch.Tensor, cache: Any = None, keep: int = 1
    ) -> tuple[torch.Tensor, Any]:
        positions = (mask.cumsum(dim=1)[:, -tokens.shape[1] :] - 1).clamp(min=0)
        optional = {"position_ids": positions, "logits_to_keep": keep, self._cache_name: cache}
        accepted = {name: value for name, value in optional.items() if name in self._accepted}
        with for_varying_shapes(self._device.type):
            result = self._model(input_ids=tokens, attention_mask=mask, use_cache=True, **accepted)
        return result.logits, getattr(result, self._cache_name)

    def _reads_in_pieces(self) -> bool:
        if self._model not in _has_plain_cache:
            _, cache = self._read(*self._padded([[0]]))
            _has_plain_cache[self._model] = all(map(is_plain, cache.layers))
        # LongRoPE encodes a position by the length of the whole input.
        rope = str(getattr(self._model.config.get_text_config(), "rope_parameters", None))
        return _has_plain_cache[self._model] and "longrope" not in rope

    def _read_group(self, rows: Rows, start: Any) -> tuple[torch.Tensor, Any]:
        """`start` is the cache of what all rows begin with, if that has been read."""
        (tokens, mask), cache, common = self._padded(rows), None, 0
        if start is not None:
            cache, common = copy.copy(start), start.get_seq_length()
            cache.layers = list(map(copy.copy, start.layers))
            # A row's padding stays on its left, so the columns hold less of a shorter row's start.
            columns = (mask[:, :common].cumsum(dim=1) - 1).clamp(min=0)
            for layer in cache.layers:
                layer.keys, layer.values = (
                    states[0][:, columns].transpose(0, 1) for states in (layer.keys, layer.values)
                )
        logits, cache = self._read(tokens[:, common:], mask, cache)
        return logits[:, -1], cache

    def _read_prompts(self, rows: Rows) -> tuple[torch.Tensor, Any]:
        common = _common_start(rows)
        common *= common * (len(rows) - 1) >= _LEAST_SPARED
        lengths = [len(row) - common for row in rows]
        groups = list(length_batches(lengths, None, _TOKENS_READ_AT_ONCE[self._device.type]))
        in_pieces = (common or len(groups) > 1) and self._reads_in_pieces()
        start = self._read(*self._padded([rows[0][:common]]))[1] if common and in_pieces else None
        # A model that counts its own positions would give the groups' keys different ones.
        if len(groups) == 1 or not in_pieces or "position_ids" not in self._accepted:
            logits, cache = self._read_group(rows, start)
            make_roomy(cache)
            return logits, cache
        layers: list[RoomyLayer] = []
        parts = []
        for group in groups:
            logits, cache = self._read_group([rows[row] for row in group], start)
            layers = layers or [RoomyLayer.empty(layer, len(rows), self.width) for layer in cache.layers]
            places = self._tensor(group)
            for whole, part in zip(layers, cache.layers, strict=True):
                whole.fill(places, part)
            parts.append(logits)
        cache.layers = layers
        return torch.cat(parts)[self._tensor([row for group in groups for row in group]).argsort()], cache

    def extend(self, parents: Sequence[int], additions: Rows) -> torch.Tensor:
        """Make row i the old row `parents[i]` and then `additions[i]`. Rows that are no parent leave.

        Return the logits after each added token, [rows, tokens, vocabulary]. Additions of unequal length are
        padded on the right, and must be the last.
        """
        sources = [self._places[parent] for parent in parents]
        self._places = _places(sources)
        order = sorted(range(len(parents)), key=self._places.__getitem__)
        sources = [sources[row] for row in order]
        if sources != list(range(len(self._prompts))):
            select_rows(self._cache, sources, self._prompts, self._prompt_width, self._device)
            self._mask, self._prompts = self._mask[sources], [self._prompts[source] for source in sources]
        width = max(map(len, additions))
        tokens = self._tensor([[*additions[row], *[0] * (width - len(additions[row]))] for row in order])
        real = self._tensor([[int(place < len(additions[row])) for place in range(width)] for row in order])
        self._mask = torch.cat([self._mask, real], dim=1)
        # The first step is also the last for label scores, and beams multiply their rows in it.
        is_regular = width == 1 and self.width > self._prompt_width + 1
        logits = self._replayer(tokens, self._mask, self._cache) if self._replayer and is_regular else None
        if logits is None:
            logits, self._cache = self._read(tokens, self._mask, self._cache, keep=width)
        return (
            logits
            if self._places == sorted(self._places)
            else logits.index_select(0, self._tensor(self._places))
        )
