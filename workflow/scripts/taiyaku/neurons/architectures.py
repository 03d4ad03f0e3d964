"""Where each architecture keeps its feed-forward neurons. Asking loads no model."""

import json
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError


class Layout(NamedTuple):
    """Paths start from a layer. One that a layer lacks is passed over, as only some may have experts."""

    dense: tuple[str, ...] = ("mlp",)
    """The blocks that every token goes through."""
    experts: str | None = None
    """Those of which a router picks some for each token."""
    gate: str = "gate_proj"
    activation: str = "act_fn"
    """In a dense block, the layer with an output for each neuron, and the function after it."""
    layers: str = "layers"
    """The path of the list of layers, from the language model without its output head."""


_GATED = ("llama", "qwen2", "qwen3", "qwen3_5_text", "mistral", "ministral", "ministral3")
_GEMMA = ("gemma", "gemma2", "gemma3_text")
_MIXTURES = ("mixtral", "olmoe", "gpt_oss", "qwen2_moe", "qwen3_moe", "qwen3_next", "qwen3_5_moe_text")

# A list, not a search for likely names: in a mixture of experts such a name sees only some of the tokens.
LAYOUTS = {
    **dict.fromkeys(_GATED + _GEMMA, Layout()),
    "gemma4_text": Layout(experts="experts"),
    **dict.fromkeys(_MIXTURES, Layout(("mlp", "mlp.shared_expert"), "mlp.experts")),
    "gpt_neox": Layout(gate="dense_h_to_4h", activation="act"),
    "gpt2": Layout(gate="c_fc", activation="act", layers="h"),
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
    path = folder / "config.json"
    if not path.is_file():
        return
    try:
        config = json.loads(path.read_bytes())
        # A model that also takes images wraps its language model.
        model_type = str((config.get("text_config") or config).get("model_type"))
    except (ValueError, AttributeError):
        raise UserError(f"{path} is not a model's config: it holds no JSON object") from None
    layout_of(model_type)
