"""Decoding steps as CUDA graphs. Python takes longer to launch a step's kernels than a GPU to run them.

A graph needs fixed shapes and addresses. So it works on all the rows and all the room that the cache had when
it was recorded, and a mask hides what is unused. Recording takes a few steps' time, and compiles nothing.
"""

import copy
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers.cache_utils import DynamicLayer

from taiyaku.models.batching import is_out_of_memory
from taiyaku.models.compiling import is_wanted
from taiyaku.models.files.loading import is_quantised
from taiyaku.models.files.weights import Model, for_varying_shapes

# Their code asks the GPU nothing within a step, and takes a mask and positions as given.
_KINDS = ("llama", "gpt_neox", "mistral", "qwen2", "qwen3")
# Below this share of its rows, a graph wastes more than a new one costs.
_LEAST_USED = 1 / 4

Step = Callable[[], torch.Tensor]

# For each model that has been tried, whether a replay gave what its own code does.
_agrees: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()


def _has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


def _record(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        logits = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return logits

    return replay


def is_replayable(model: Model) -> bool:
    config = model.config
    rope = str(getattr(config, "rope_parameters", None))
    return (
        _has_graphs(model.device)
        and config.model_type in _KINDS
        and config._attn_implementation == "sdpa"
        and not (is_quantised(model) or "dynamic" in rope or "longrope" in rope)
        and is_wanted(unasked=True)
    )


class _FixedLayer(DynamicLayer):
    def __init__(self, buffers: list[torch.Tensor], column: torch.Tensor) -> None:
        super().__init__()
        (self.keys, self.values), self._column, self.is_initialized = buffers, column, True

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return self.keys.index_copy_(2, self._column, keys), self.values.index_copy_(2, self._column, values)


class _FixedStep:
    """It writes into the cache's own buffers, so running it twice is the same as once."""

    def __init__(self, model: Model, cache_name: str, cache: Any) -> None:
        self._model, self._keys = model, cache.layers[0].buffers[0]
        rows, _, room, _ = self._keys.shape
        self._tokens = torch.zeros(rows, 1, dtype=torch.long, device=model.device)
        self._positions, self._column = torch.zeros_like(self._tokens), self._tokens.new_zeros(1)
        self._mask = self._tokens.new_zeros(rows, 1, 1, room, dtype=torch.bool)
        fixed = copy.copy(cache)
        fixed.layers = [_FixedLayer(layer.buffers, self._column) for layer in cache.layers]
        self._cache = {cache_name: fixed}

    def serves(self, cache: Any) -> bool:
        keys = cache.layers[0].buffers[0]
        return keys.data_ptr() == self._keys.data_ptr() and len(keys) >= _LEAST_USED * len(self._keys)

    def load(self, tokens: torch.Tensor, mask: torch.Tensor) -> None:
        rows, width = mask.shape
        self._tokens[:rows] = tokens
        self._positions[:rows] = mask.sum(dim=1, keepdim=True) - 1
        self._mask[:rows, 0, 0, :width] = mask
        self._column.fill_(width - 1)

    def __call__(self) -> torch.Tensor:
        inputs = {"input_ids": self._tokens, "position_ids": self._positions, "attention_mask": self._mask}
        with for_varying_shapes(self._tokens.device.type):
            return self._model(**inputs, **self._cache, use_cache=True).logits


class Replayer:
    def __init__(self, model: Model, cache_name: str) -> None:
        self._model, self._cache_name = model, cache_name
        self._recorded: tuple[_FixedStep, Step] | None = None

    def _logits(self, tokens: torch.Tensor, mask: torch.Tensor, cache: Any) -> torch.Tensor:
        if self._recorded and not self._recorded[0].serves(cache):
            self._recorded = None
        if self._recorded is None:
            step = _FixedStep(self._model, self._cache_name, cache)
            step.load(tokens, mask)
            # This also lets the libraries set themselves up, which they may not while being recorded.
            logits = step()
            self._recorded = step, _record(step)
            return logits
        step, replay = self._recorded
        step.load(tokens, mask)
        logits = replay()
        if self._model not in _agrees:
            # The inputs are no longer the recorded ones, so this shows a value that the graph has frozen.
            torch.testing.assert_close(logits, step(), rtol=1e-2, atol=1e-2, equal_nan=True)
            _agrees[self._model] = True
        return logits

    def __call__(self, tokens: torch.Tensor, mask: torch.Tensor, cache: Any) -> torch.Tensor | None:
        """Take a step of one token, or return None if the model's own code has to."""
        if _agrees.get(self._model) is False:
            return None
        if mask.shape[1] > cache.layers[0].buffers[0].shape[2]:
            # It would keep every old buffer in memory beside the new ones.
            self._recorded = None
        for layer in cache.layers:
            layer.make_room(mask.shape[1])
        try:
            logits = self._logits(tokens, mask, cache)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            print(f"Going on without CUDA graphs: {' '.join(str(error).split())[:200]}", file=sys.stderr)
            _agrees[self._model], self._recorded = False, None
            return None
        for layer in cache.layers:
            layer.show(*mask.shape)
        return logits[: len(tokens)].clone()
