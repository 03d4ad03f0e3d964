"""The layers of a causal model and their sizes, from its config alone."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from taiyaku.config.training import ALL_LAYERS, Lora
from taiyaku.data.own_files import expanded
from taiyaku.models.files.hub import cached_config

_GATED = ("llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text", "phi3")


class Linear(NamedTuple):
    name: str
    reads: str
    """Which activation it takes: that `before attention` or `after attention`, `before mlp` or `in mlp`."""
    inputs: int
    outputs: int


class Shape(NamedTuple):
    kind: str
    """The config's `model_type`."""
    layers: int
    width: int
    inner: int
    """The width of the feed-forward block."""
    vocabulary: int
    queries: int
    keys: int
    """The widths of all query heads, and of all key heads."""
    tied: bool = False

    @property
    def gated(self) -> bool:
        return self.kind in _GATED

    @property
    def linears(self) -> list[Linear]:
        """Those of one layer."""
        queries, keys, inner = self.queries, self.keys, self.inner
        fused = queries + 2 * keys
        attention, projection, up, down = {
            "gpt2": ({"attn.c_attn": fused}, "attn.c_proj", {"mlp.c_fc": inner}, "mlp.c_proj"),
            "gpt_neox": (
                {"attention.query_key_value": fused},
                "attention.dense",
                {"mlp.dense_h_to_4h": inner},
                "mlp.dense_4h_to_h",
            ),
            "phi3": (
                {"self_attn.qkv_proj": fused},
                "self_attn.o_proj",
                {"mlp.gate_up_proj": 2 * inner},
                "mlp.down_proj",
            ),
        }.get(self.kind) or (
            {"self_attn.q_proj": queries, "self_attn.k_proj": keys, "self_attn.v_proj": keys},
            "self_attn.o_proj",
            {"mlp.gate_proj": inner, "mlp.up_proj": inner},
            "mlp.down_proj",
        )
        return [
            *(Linear(name, "before attention", self.width, size) for name, size in attention.items()),
            Linear(projection, "after attention", queries, self.width),
            *(Linear(name, "before mlp", self.width, size) for name, size in up.items()),
            Linear(down, "in mlp", inner, self.width),
        ]

    @property
    def layer_parameters(self) -> int:
        return sum(linear.inputs * linear.outputs for linear in self.linears)

    @property
    def embedding_parameters(self) -> int:
        """With the output layer."""
        return self.vocabulary * self.width * (1 if self.tied else 2)

    @property
    def parameters(self) -> int:
        """Without biases and norms, which are under a thousandth."""
        return self.layers * self.layer_parameters + self.embedding_parameters

    def adapted(self, targets: Sequence[str] | None) -> list[Linear]:
        """Return the linear layers that get an adapter, in one layer."""
        if targets is None:
            return [linear for linear in self.linears if linear.reads == "before attention"]
        # A target may name one layer alone, as layers.3.mlp.up_proj does. It is counted for all.
        return [
            linear
            for linear in self.linears
            if any(
                target == ALL_LAYERS
                or f".{linear.name}".endswith(f".{target}")
                or target.endswith(f".{linear.name}")
                for target in targets
            )
        ]

    def adapter_parameters(self, lora: Lora) -> int:
        return (
            self.layers * lora.rank * sum(each.inputs + each.outputs for each in self.adapted(lora.targets))
        )


# So that the presets, and what `init` chooses, can be planned before anything is downloaded.
_PRESETS_MODELS = {
    "rinna/bilingual-gpt-neox-4b": Shape("gpt_neox", 36, 2816, 11264, 65536, 2816, 2816),
    "lightblue/suzume-llama-3-8B-multilingual": Shape("llama", 32, 4096, 14336, 128256, 4096, 1024),
    "Qwen/Qwen2-7B-Instruct": Shape("qwen2", 28, 3584, 18944, 152064, 3584, 512),
    "Qwen/Qwen2.5-0.5B": Shape("qwen2", 24, 896, 4864, 151936, 896, 128, tied=True),
    "Qwen/Qwen2.5-1.5B": Shape("qwen2", 28, 1536, 8960, 151936, 1536, 256, tied=True),
    "Qwen/Qwen2.5-7B": Shape("qwen2", 28, 3584, 18944, 152064, 3584, 512),
    "mistralai/Mistral-Nemo-Instruct-2407": Shape("mistral", 40, 5120, 14336, 131072, 4096, 1024),
}


def _config(model: str) -> dict[str, Any]:
    """Look in the model's folder or the hub's cache. A broken file is reported when the model loads."""
    folder = expanded(model)
    path = folder / "config.json" if folder.is_dir() else cached_config(model)
    try:
        config = json.loads(path.read_bytes()) if path else {}
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def _shape(config: dict[str, Any]) -> Shape | None:
    kind = config["model_type"]
    if kind == "gpt2":
        width = config["n_embd"]
        inner = config.get("n_inner") or 4 * width
        return Shape(kind, config["n_layer"], width, inner, config["vocab_size"], width, width, tied=True)
    if kind not in ("gpt_neox", *_GATED):
        return None
    width, heads = config["hidden_size"], config["num_attention_heads"]
    head = config.get("head_dim") or width // heads
    return Shape(
        kind,
        config["num_hidden_layers"],
        width,
        config["intermediate_size"],
        config["vocab_size"],
        heads * head,
        (config.get("num_key_value_heads") or heads) * head,
        tied=config.get("tie_word_embeddings", kind.startswith("gemma")),
    )


def shape_of(config: dict[str, Any]) -> Shape | None:
    """Return None if the config's keys are unknown."""
    try:
        return _shape(config)
    except KeyError:
        return None


def find_shape(model: str) -> Shape | None:
    """Return None for a model that is not at hand, or of an unknown kind. Uses no network."""
    return shape_of(config) if (config := _config(model)) else _PRESETS_MODELS.get(model)


def find_context(model: str) -> int | None:
    """Return the most tokens that the model takes, if its config is at hand and says so."""
    config = _config(model)
    config = config.get("text_config") or config
    return config.get("max_position_embeddings") or config.get("n_positions")
