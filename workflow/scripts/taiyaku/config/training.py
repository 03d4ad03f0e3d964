"""Settings of the training loop, and of the stages that use it."""

from typing import Annotated, Literal

from pydantic import Field

from taiyaku.config.base import Settings

Beta = Annotated[float, Field(ge=0, lt=1)]
Method = Literal["full", "lora", "qlora"]
ALL_LAYERS = "all"


class Training(Settings):
    epochs: int = Field(1, ge=1)
    """Passes over the training data."""
    batch_size: int = Field(256, ge=1)
    """Examples in one optimiser step, however they are split to fit the memory."""
    learning_rate: float = Field(1.5e-4, gt=0)
    """The peak rate of AdamW."""
    schedule: Literal["cosine", "inverse_sqrt"] = "cosine"
    """How the rate falls after the warm-up."""
    warmup: float = Field(0.01, ge=0, le=1)
    """The share of steps over which the rate rises."""
    betas: tuple[Beta, Beta] = (0.9, 0.95)
    """AdamW's decay rates."""
    epsilon: float = Field(1e-8, gt=0)
    """AdamW's epsilon."""
    weight_decay: float = Field(0.1, ge=0)
    """AdamW's weight decay, on matrices only."""
    clip: float = Field(1.0, gt=0)
    """The largest gradient norm."""
    evaluations: int = Field(10, ge=1)
    """How often the dev loss is measured, at even intervals that end with the last step."""
    keep: Literal["last", "best"] = "last"
    """Which model is kept: the last, or the one with the lowest dev loss."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` is mixed bfloat16 on a GPU that has it, and [for larger models on some
    CPUs](../explanation/performance.md#lower-precision). Elsewhere it is float32."""


class Lora(Settings):
    rank: int = Field(16, ge=1)
    """The rank of each adapter."""
    alpha: int = Field(32, ge=1)
    """An adapter's output is scaled by alpha / rank."""
    dropout: float = Field(0.05, ge=0, lt=1)
    """Dropout on an adapter's input."""
    targets: list[str] | None = Field(None, min_length=1)
    """Names of the layers to adapt, or `[all]`. By default, the query, key and value layers."""


class Adapter(Settings):
    lora: Lora
    base: str
    """Where the starting model will lie, seen from the adapter's folder."""
    quantised: bool = False
    """The frozen weights are held in 4 bits."""


def adapter_settings(method: Method, lora: Lora, base: str) -> dict[str, object] | None:
    """Return a stage's `adapter`. A key that is not needed is left out, as stored work is found by them."""
    if method == "full":
        return None
    return {"lora": lora, "base": base} | ({"quantised": True} if method == "qlora" else {})


class SmallModel(Training):
    layers: int = Field(2, ge=1)
    """Transformer layers."""
    width: int = Field(128, ge=32, multiple_of=32)
    """The hidden size. Each attention head takes 32 of it."""
    vocabulary: int = Field(4000, ge=300)
    """The most pieces that the byte-level BPE tokenizer may have."""
    block_size: int = Field(64, ge=2, le=2048)
    """Tokens in one example."""
    batch_size: int = Field(16, ge=1)
    """Blocks in one optimiser step."""
    learning_rate: float = Field(3e-3, gt=0)
    """The peak rate of AdamW."""
