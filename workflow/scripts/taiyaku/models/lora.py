"""LoRA adapters, with the checks that PEFT leaves out."""

from pathlib import Path
from typing import Any

import peft
import torch
from safetensors import safe_open
from transformers.pytorch_utils import Conv1D

from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora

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


def add_adapter(model: Any, settings: Lora) -> Any:
    """Freeze the model, and wrap it with a new adapter."""
    layers = {
        name: part for name, part in model.named_modules() if isinstance(part, torch.nn.Linear | Conv1D)
    }
    names = {name.rpartition(".")[2] for name in layers}
    targets = settings.targets or next((sorted(known) for known in _QUERY_KEY_VALUE if known <= names), None)
    choices = f"the linear layers of {type(model).__name__} are {', '.join(sorted(names))}"
    if targets is None:
        raise UserError(f"finetune.lora.targets: name the query, key and value layers; {choices}")
    for target in targets:
        if not any(f".{name}".endswith(f".{target}") for name in layers):
            raise UserError(f"finetune.lora.targets: no layer is called {target}; {choices}")
    config = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=targets,
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
    )
    return peft.get_peft_model(model, config)


def save_adapter(model: Any, weights: dict[str, torch.Tensor], folder: Path, base: str) -> None:
    model.save_pretrained(folder, state_dict=weights, save_embedding_layers=False)
    # PEFT notes the path that the base was loaded from, and lists the targets in an order that varies.
    config = model.peft_config["default"]
    config.base_model_name_or_path, config.target_modules = base, sorted(config.target_modules)
    config.inference_mode = True
    config.save_pretrained(folder)
    (folder / "README.md").unlink(missing_ok=True)


def load_adapter(base: Any, folder: Path) -> Any:
    model = peft.PeftModel.from_pretrained(base, folder)
    with safe_open(folder / "adapter_model.safetensors", framework="pt") as file:
        stored = set(file.keys())
    # PEFT only warns, and an adapter that starts from zero passes for its base.
    missing = sorted(peft.get_peft_model_state_dict(model, save_embedding_layers=False).keys() - stored)
    if missing:
        raise UserError(f"the adapter {folder} lacks {len(missing)} weights, such as {missing[0]}")
    return model
