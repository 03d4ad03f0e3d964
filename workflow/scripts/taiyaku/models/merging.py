"""An adapter and its base as one plain model in float32."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import torch
import transformers
from accelerate import init_empty_weights
from peft.tuners.lora import LoraLayer
from transformers.pytorch_utils import Conv1D

from taiyaku.models.loading import load_model
from taiyaku.models.quantising import dequantised
from taiyaku.models.weights import Model


class Merged:
    """It works out a weight only when asked, since all of them may not fit the host's memory."""

    def __init__(self, folder: Path) -> None:
        self._adapted = adapted = load_model(folder, None, "cpu").get_base_model()
        config = deepcopy(adapted.config)
        vars(config).pop("quantization_config", None)
        if isinstance(adapted.get_output_embeddings(), LoraLayer):
            # The adapter changed the output layer, and not the embeddings that shared its weights.
            config.tie_word_embeddings = False
        with init_empty_weights():
            self.empty: Model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
            """The plain model, without its weights."""
        self.empty.tie_weights()
        self.empty.generation_config = adapted.generation_config
        # These give the saved weights their names. The fallback misses a class that FSDP has renamed.
        self.empty._weight_conversions = getattr(adapted, "_weight_conversions", None)

    def shapes(self) -> Iterator[tuple[str, torch.Size]]:
        """Yield the name and shape of each weight. Of tied weights, only the first is named."""
        seen = set()
        for name, tensor in self.empty.state_dict(keep_vars=True).items():
            if id(tensor) not in seen:
                seen.add(id(tensor))
                yield name, tensor.shape

    @torch.no_grad()
    def weight(self, name: str) -> torch.Tensor:
        path, _, kind = name.rpartition(".")
        outer = self._adapted.get_submodule(path)
        layer = outer.get_base_layer() if isinstance(outer, LoraLayer) else outer
        stored = getattr(layer, kind)
        rounded = hasattr(stored, "quant_state")
        values = dequantised(layer) if rounded else stored.detach()
        values = values.float() if values.is_floating_point() else values
        if kind == "weight" and isinstance(outer, LoraLayer):
            values = values + outer.get_delta_weight("default")
        if rounded and isinstance(self.empty.get_submodule(path), Conv1D):
            values = values.T
        return values.cpu().contiguous()


def load_merged(folder: Path) -> Model:
    """Return the whole plain model, on the host."""
    merged = Merged(folder)
    model = merged.empty
    model.load_state_dict(
        {name: merged.weight(name) for name, _ in merged.shapes()}, strict=False, assign=True
    )
    model.tie_weights()
    return model
