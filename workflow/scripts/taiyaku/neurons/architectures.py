"""Where each architecture keeps its feed-forward activations. Asking loads no model."""

import json
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError


class Layout(NamedTuple):
    layers: str
    """The path of the list of layers, from the model without its output head."""
    activation: str
    """The path of the activation function, from a layer."""


_GATED = Layout("layers", "mlp.act_fn")

# A list, not a search for likely names: in a mixture of experts such a name sees only some of the tokens.
LAYOUTS = {
    "llama": _GATED,
    "qwen2": _GATED,
    "qwen3": _GATED,
    "mistral": _GATED,
    "gemma": _GATED,
    "gemma2": _GATED,
    "gemma3_text": _GATED,
    "gpt_neox": Layout("layers", "mlp.act"),
    "gpt2": Layout("h", "mlp.act"),
}


def layout_of(model_type: str | None) -> Layout:
    if model_type not in LAYOUTS:
        raise UserError(
            f"cannot find the neurons in a model of type {model_type}; the types known are "
            f"{', '.join(LAYOUTS)}"
        )
    return LAYOUTS[model_type]


def check_architecture(folder: Path) -> None:
    """Refuse a model by its config, before the wait for its weights. An adapter is checked once loaded."""
    config = folder / "config.json"
    if not config.is_file():
        return
    try:
        model_type = str(json.loads(config.read_bytes()).get("model_type"))
    except (ValueError, AttributeError):
        raise UserError(f"{config} is not a model's config: it holds no JSON object") from None
    layout_of(model_type)
