"""The size of a causal model, from its config alone, and the memory that it needs."""

import json
from pathlib import Path
from typing import NamedTuple

from taiyaku.models.hub import cached_config


class Shape(NamedTuple):
    layers: int
    width: int
    inner: int
    """The width of the feed-forward block."""
    vocabulary: int
    queries: int
    keys: int
    """The widths of all query heads, and of all key heads."""
    gated: bool = False
    tied: bool = False

    @property
    def parameters(self) -> int:
        """Without biases and norms, which are under a thousandth."""
        layer = self.width * (2 * self.queries + 2 * self.keys + (3 if self.gated else 2) * self.inner)
        return self.layers * layer + self.vocabulary * self.width * (1 if self.tied else 2)

    def adapter_parameters(self, rank: int) -> int:
        return self.layers * rank * (3 * self.width + self.queries + 2 * self.keys)

    def activation_bytes(self, tokens: int, number_bytes: int, *, checkpointing: bool) -> int:
        """What one forward pass keeps for its backward pass."""
        layer = 6 * self.width + 2 * (self.queries + self.keys) + (4 if self.gated else 2) * self.inner
        kept = self.layers * self.width + layer if checkpointing else self.layers * layer
        # The logits, their log-softmax and their gradient are in float32.
        return tokens * (kept * number_bytes + 12 * self.vocabulary)


# So that the papers' presets can be planned before anything is downloaded.
_PAPERS_MODELS = {
    "rinna/bilingual-gpt-neox-4b": Shape(36, 2816, 11264, 65536, 2816, 2816),
    "lightblue/suzume-llama-3-8B-multilingual": Shape(32, 4096, 14336, 128256, 4096, 1024, gated=True),
    "Qwen/Qwen2-7B-Instruct": Shape(28, 3584, 18944, 152064, 3584, 512, gated=True),
    "mistralai/Mistral-Nemo-Instruct-2407": Shape(40, 5120, 14336, 131072, 4096, 1024, gated=True),
}


def read_shape(path: Path) -> Shape | None:
    """Return the shape that a config.json gives, or None for an architecture whose keys are unknown."""
    config = json.loads(path.read_bytes())
    kind = config.get("model_type", "")
    if kind == "gpt2":
        width = config["n_embd"]
        inner = config.get("n_inner") or 4 * width
        return Shape(config["n_layer"], width, inner, config["vocab_size"], width, width, tied=True)
    if kind not in (
        "gpt_neox",
        "llama",
        "mistral",
        "qwen2",
        "qwen3",
        "gemma",
        "gemma2",
        "gemma3_text",
        "phi3",
    ):
        return None
    width, heads = config["hidden_size"], config["num_attention_heads"]
    head = config.get("head_dim") or width // heads
    return Shape(
        config["num_hidden_layers"],
        width,
        config["intermediate_size"],
        config["vocab_size"],
        heads * head,
        (config.get("num_key_value_heads") or heads) * head,
        gated=kind != "gpt_neox",
        tied=config.get("tie_word_embeddings", kind.startswith("gemma")),
    )


def find_shape(model: str) -> Shape | None:
    """Look in the model's folder, the hub's cache, and the list of the papers' models. Uses no network."""
    folder = Path(model).expanduser()
    config = folder / "config.json" if folder.is_dir() else cached_config(model)
    return read_shape(config) if config and config.exists() else _PAPERS_MODELS.get(model)
