"""Settings of continued pre-training."""

from contextlib import suppress
from typing import Self

from pydantic import Field, field_validator, model_validator

from taiyaku.config.datasets import DataSet
from taiyaku.config.training import ALL_LAYERS, Lora, Method, Training


class PretrainLora(Lora):
    rank: int = Field(64, ge=1)
    """The rank of each adapter."""
    alpha: int = Field(128, ge=1)
    """An adapter's output is scaled by alpha / rank."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on an adapter's input."""
    targets: list[str] = Field([ALL_LAYERS], min_length=1)
    """Names of the layers to adapt. `all` stands for every linear layer but the output layer."""


class Pretrain(Training):
    method: Method = "full"
    """Train all weights (`full`), an adapter (`lora`), or an adapter on 4-bit weights (`qlora`)."""
    lora: PretrainLora = PretrainLora()
    """The adapter, if the method is `lora` or `qlora`."""
    block_size: int = Field(2048, ge=2)
    """Tokens in one example. The documents in a block see those before them."""
    max_tokens: int | None = Field(None, ge=1)
    """The most tokens that one format trains on, such as `2e8`. The schedule ends where the run does."""
    dev: DataSet | None = None
    """A data set whose loss is logged, written in each format's own way."""

    @field_validator("max_tokens", mode="before")
    @classmethod
    def _with_an_exponent(cls, value: object) -> object:
        # YAML reads 2e8 as text.
        with suppress(ValueError):
            return float(value) if isinstance(value, str) else value
        return value

    @model_validator(mode="after")
    def _workable(self) -> Self:
        if self.method == "full" and self.lora != PretrainLora():
            raise ValueError("lora: the method is `full`, which has no adapter; set it to lora or qlora")
        step = self.block_size * self.batch_size
        if self.max_tokens and self.max_tokens < step:
            raise ValueError(f"max_tokens: one step takes {step} tokens (block_size times batch_size)")
        return self
