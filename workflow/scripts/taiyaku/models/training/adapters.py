"""LoRA adapters, with the checks that PEFT leaves out, and their merging into one plain model in float32."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import peft
import torch
from accelerate import init_empty_weights
from peft.import_utils import is_bnb_4bit_available, is_bnb_available
from peft.tuners.lora import LoraLayer, ParamWrapper
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers.pytorch_utils import Conv1D

from taiyaku.config.errors import UserError
from taiyaku.config.training import ALL_LAYERS, Lora
from taiyaku.models.files.loading import causal_class, dequantised, hidden, language_model, load_model
from taiyaku.models.files.weights import Model

_WEIGHTS = "adapter_model.safetensors"
_EARLIER = "taiyaku_earlier"

# The names that architectures give these layers. One set must be there in full.
_QUERY_KEY_VALUE = (
    {"q_proj", "k_proj", "v_proj"},
    {"query", "key", "value"},
    {"query_key_value"},
    {"qkv_proj"},
    {"c_attn"},
    {"Wqkv"},
    {"att_proj"},
    {"q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj"},
    {"q_proj", "kv_a_proj_with_mqa", "kv_b_proj"},
)
# Three layers in four of Qwen3.5 and Qwen3-Next have linear attention, with these in their place.
_OF_LINEAR_ATTENTION = {"in_proj_qkv", "in_proj_qkvz"}
_OF_EXPERTS = ("gate_up_proj", "down_proj")


@contextmanager
def _sparing_bitsandbytes() -> Iterator[None]:
    """PEFT imports it to look for 4-bit layers. Unless it is imported already, there can be none."""
    if "bitsandbytes" in sys.modules:
        yield
        return
    try:
        with hidden("bitsandbytes"):
            is_bnb_available.cache_clear()
            yield
    finally:
        # Or a 4-bit model that this process loads later would get adapters that are meant for plain layers.
        is_bnb_available.cache_clear()
        is_bnb_4bit_available.cache_clear()


def _config(model: Any, settings: Lora, section: str) -> Any:
    body, output = language_model(model), model.get_output_embeddings()
    layers = {
        name: part for name, part in model.named_modules() if isinstance(part, torch.nn.Linear | Conv1D)
    }
    # A tower for images or sound has layers of the same names, which no text reaches.
    towers = [
        name for name, part in model.base_model.named_children() if body not in (part, model.base_model)
    ]
    in_tower = rf"(.*\.)?({'|'.join(towers)})\..*" if towers else None
    layers = {name: part for name, part in layers.items() if not (in_tower and re.fullmatch(in_tower, name))}
    names = {name.rpartition(".")[2] for name in layers}
    usual = next(
        (sorted(known | names & _OF_LINEAR_ATTENTION) for known in _QUERY_KEY_VALUE if known <= names), None
    )
    choices = f"the linear layers of {type(model).__name__} are {', '.join(sorted(names))}"
    if (targets := settings.targets or usual) is None:
        raise UserError(f"{section}.lora.targets: name the query, key and value layers; {choices}")
    # Experts are no layers, but slices of one parameter.
    stacked = {
        name.rpartition(".")[2]
        for name, each in body.named_parameters()
        if ".experts." in name and each.ndim == 3
    }
    experts = [name for name in _OF_EXPERTS if name in stacked and {name, ALL_LAYERS} & set(targets)]
    choices += f", and its experts have {' and '.join(sorted(stacked))}" * bool(stacked)
    if ALL_LAYERS in targets:
        inner = {name.rpartition(".")[2] for name, layer in layers.items() if layer is not output}
        targets = sorted(inner | set(targets) - {ALL_LAYERS})
    matched = [target for target in targets if any(f".{name}".endswith(f".{target}") for name in layers)]
    if unknown := set(targets) - {*matched, *experts}:
        raise UserError(f"{section}.lora.targets: no layer is called {min(unknown)}; {choices}")
    return peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=0.0 if experts else settings.dropout,
        target_modules=matched,
        target_parameters=[f"experts.{name}" for name in experts] or None,
        exclude_modules=in_tower,
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
    )


def with_dropout(model: Any, settings: Lora) -> Any:
    """An expert's adapter is added to its weights and can have no dropout, so PEFT allows none anywhere."""
    for layer in model.modules() if model.peft_config["default"].target_parameters else ():
        if isinstance(layer, LoraLayer) and not isinstance(layer, ParamWrapper) and "default" in layer.lora_A:
            layer.lora_dropout["default"] = torch.nn.Dropout(settings.dropout)
    return model


@_sparing_bitsandbytes()
def add_adapter(model: Any, settings: Lora, section: str = "finetune") -> Any:
    """Freeze the model, and wrap it with a new adapter."""
    return with_dropout(peft.get_peft_model(model, _config(model, settings, section)), settings)


@_sparing_bitsandbytes()
def stack_adapter(base: Any, earlier: Path, settings: Lora, section: str) -> Any:
    """Freeze the model and an earlier adapter, and add a new adapter beside that one."""
    config, frozen = _config(base, settings, section), peft.LoraConfig.from_pretrained(earlier)
    if config.target_parameters or frozen.target_parameters:
        raise UserError(
            f"{section}.lora.targets: an adapter of experts cannot be stacked with another; leave the "
            "experts "
            "out of both, or train one of the two steps in full"
        )
    frozen.lora_dropout = 0.0
    model = load_adapter(base, earlier, adapter_name=_EARLIER, config=frozen)
    model.add_adapter("default", config)
    model.base_model.set_adapter([_EARLIER, "default"])
    model.set_requires_grad(_EARLIER, requires_grad=False)
    return model


def _joined(adapters: list[tuple[Any, dict[str, torch.Tensor]]]) -> dict[str, torch.Tensor]:
    """Return one adapter, of scale 1, that does what these do together. Its rank is the sum of theirs."""
    rank, first = sum(config.r for config, _ in adapters), 0
    joined: dict[str, torch.Tensor] = {}
    for config, weights in adapters:
        own = slice(first, first := first + config.r)
        for name, values in weights.items():
            if name.endswith("lora_A.weight"):
                joined.setdefault(name, values.new_zeros(rank, values.shape[1]))[own] = values
            else:
                scaled = values * (config.lora_alpha / config.r)
                joined.setdefault(name, values.new_zeros(values.shape[0], rank))[:, own] = scaled
    return joined


def save_adapter(model: Any, weights: dict[str, torch.Tensor], folder: Path, base: str, start: Path) -> None:
    """Write the trained `weights` as one PEFT adapter, which includes any that was frozen from `start`."""
    config = model.peft_config["default"]
    weights = peft.get_peft_model_state_dict(model, weights, save_embedding_layers=False)
    if earlier := model.peft_config.get(_EARLIER):
        weights = _joined([(earlier, load_file(start / _WEIGHTS)), (config, weights)])
        config.r = config.lora_alpha = earlier.r + config.r
        config.target_modules = {*earlier.target_modules, *config.target_modules}
    save_file(weights, folder / _WEIGHTS, metadata={"format": "pt"})
    # PEFT notes the path that the base was loaded from, and lists the targets in an order that varies.
    config.base_model_name_or_path, config.target_modules = base, sorted(config.target_modules)
    config.target_parameters = sorted(config.target_parameters or ()) or None
    config.inference_mode = True
    config.save_pretrained(folder)


@_sparing_bitsandbytes()
def load_adapter(base: Any, folder: Path, adapter_name: str = "default", **options: Any) -> Any:
    # By default every process would read the weights onto the first GPU.
    model = peft.PeftModel.from_pretrained(base, folder, adapter_name, torch_device="cpu", **options)
    with safe_open(folder / _WEIGHTS, framework="pt") as file:
        stored = set(file.keys())
    # PEFT only warns, and an adapter that starts from zero passes for its base.
    wanted = peft.get_peft_model_state_dict(model, adapter_name=adapter_name, save_embedding_layers=False)
    if missing := sorted(wanted.keys() - stored):
        raise UserError(f"the adapter {folder} lacks {len(missing)} weights, such as {missing[0]}")
    return model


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
            self.empty: Model = causal_class(config.model_type).from_config(config, dtype=torch.float32)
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
        # The experts' two parameters have a wrapper each, one inside the other.
        while isinstance(outer, LoraLayer):
            if getattr(outer, "parameter_name", "weight") == kind:
                values = values + outer.get_delta_weight("default")
            outer = outer.base_layer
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
