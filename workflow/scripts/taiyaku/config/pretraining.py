"""Settings of continued pre-training, and its formats: the ways in which sentence pairs become documents."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from taiyaku.config.base import Name, Settings
from taiyaku.config.datasets import DataSet
from taiyaku.config.training import ALL_LAYERS, Lora, Method, Training

ORIGINAL = "original"


class Share(Settings):
    templates: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = (
        Field(min_length=1)
    )
    """One document is made from each template, for each pair. `{en}` stands for the side in language `en`."""
    share: float = Field(1.0, gt=0, le=1)
    """The share of the pairs that is written this way."""


class Format(Settings):
    name: Name
    """The format's name. A built-in format needs nothing else."""
    documents: list[Share] = Field([])
    """How pairs are written. Each pair goes to exactly one entry, so the shares add up to 1."""
    parent: Name | None = None
    """The format whose finished model this one starts from."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _whole(self) -> Self:
        total = sum(entry.share for entry in self.documents)
        if self.documents and not math.isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"the shares of format {self.name} add up to {total:g}, not to 1")
        return self


@cache
def built_in_formats(languages: tuple[str, str]) -> Mapping[str, Format]:
    """Return `original` and the paper's five, and `<second>-<first>2mix` as the mirror of the last."""

    def joined(source: str, target: str, share: float = 1.0) -> Share:
        return Share(templates=[f"{{{source}}} {{{target}}}"], share=share)

    first, second = languages
    formats = [
        Format(name=ORIGINAL),
        Format(name="monolingual", documents=[Share(templates=[f"{{{first}}}", f"{{{second}}}"])]),
        Format(name=f"{first}-{second}", documents=[joined(first, second)]),
        Format(name=f"{second}-{first}", documents=[joined(second, first)]),
        Format(name="mix", documents=[joined(first, second, 0.5), joined(second, first, 0.5)]),
    ]
    for source, target in (languages, (second, first)):
        documents = [joined(target, source, 0.99), joined(source, target, 0.01)]
        formats.append(
            Format(name=f"{source}-{target}2mix", documents=documents, parent=f"{source}-{target}")
        )
    return {entry.name: entry for entry in formats}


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
