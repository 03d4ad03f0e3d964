"""Settings of continued pre-training, and its formats: the ways in which sentence pairs become documents."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from taiyaku.config.base import OTHERS, Name, Settings, hub_directions, hub_sides, placeholders, seldom
from taiyaku.config.datasets import DataSets
from taiyaku.config.training import ALL_LAYERS, Lora, Method, Training

ORIGINAL = "original"

PAIR_NAMES = {f"{role}{what}" for role in ("source", "target") for what in ("", "_language", "_code")}
SIDE_NAMES = {"text", "language", "code"}


class Share(Settings):
    templates: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = (
        Field(min_length=1)
    )
    """Each makes a document: of a pair with `{source}` and `{target}`, of each side with `{text}`, or of a
    row with its languages' codes, as in `{en} {ja}`. See [formats](translation.md#formats)."""
    share: float = Field(1.0, gt=0, le=1)
    """The share of the rows that is written this way."""
    direction: str | None = seldom(None)
    """Which side comes first: `en-xx` or `xx-en`, for a hub `en`. By default it is drawn at random."""
    join: str | None = seldom(None)
    """Put this between the sides that `{text}` writes, to make one document of the whole row."""

    def directions(self, languages: Sequence[str]) -> set[str]:
        """Return those in which it joins sides, of `hub-xx` and `xx-hub`."""
        forward, backward = both = list(hub_sides(languages))
        found = set()
        for names in map(placeholders, self.templates):
            if {"source", "target"} <= set(names) or self.join is not None:
                turned = "target" in names and names.index("target") < names.index("source")
                is_forward = self.direction and self.direction.startswith(f"{languages[0]}-") != turned
                found |= {forward if is_forward else backward} if self.direction else set(both)
            places = [languages.index(name) for name in names if name in languages]
            found |= {forward if one < other else backward for one, other in pairwise(places) if one != other}
        return found

    def check(self, languages: Sequence[str]) -> None:
        for template in self.templates:
            names = set(placeholders(template))
            of_a_pair = names <= PAIR_NAMES and names & {"source", "target"}
            of_a_side = names <= SIDE_NAMES and "text" in names
            if not (of_a_pair or of_a_side or (names and names <= set(languages))):
                sides = " or ".join(f"{{{code}}}" for code in languages)
                raise ValueError(
                    f"{template!r} must hold {sides}, and no other name in braces. Or it holds {{source}} and"
                    " {target}, with names such as {source_language} or {target_code}; or {text}, with"
                    " {language} or {code}"
                )
            if self.join is not None and not of_a_side:
                raise ValueError(f"`join` puts together what {{text}} writes, which {template!r} lacks")
            if self.direction and not of_a_pair and self.join is None:
                raise ValueError(f"`direction` does nothing to {template!r}; use {{source}} and {{target}}")
        allowed = list(hub_sides(languages)) + hub_directions(languages) * (len(languages) == 2)
        if self.direction not in (None, *allowed):
            raise ValueError(f"the direction {self.direction} is neither {' nor '.join(allowed)}")


class Format(Settings):
    name: Name
    """The format's name. A built-in format needs nothing else."""
    documents: list[Share] = Field([])
    """How the corpora are written. Each row goes to exactly one entry, so the shares add up to 1."""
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


ALONE = [Share(templates=["{text}"])]


def _both_ways(hub: str, template: str, forward: float = 0.5) -> list[Share]:
    shares = zip(hub_directions([hub, OTHERS]), (forward, round(1 - forward, 9)), strict=True)
    return [Share(templates=[template], share=share, direction=way) for way, share in shares if share]


@cache
def papers_formats(hub: str, other: str) -> Mapping[str, Format]:
    """Return `original` and the paper's five, and the mirror of the last. `other` only names them."""
    (forward, backward), joined = hub_directions([hub, other]), "{source} {target}"
    # The larger share comes first, as that decides which rows each one gets.
    turned, kept = _both_ways(hub, joined, 0.01)[::-1], _both_ways(hub, joined, 0.99)
    formats = [
        Format(name=ORIGINAL),
        Format(name="monolingual", documents=ALONE),
        Format(name=forward, documents=_both_ways(hub, joined, 1)),
        Format(name=backward, documents=_both_ways(hub, joined, 0)),
        Format(name="mix", documents=_both_ways(hub, joined)),
        Format(name=f"{forward}2mix", documents=turned, parent=forward),
        Format(name=f"{backward}2mix", documents=kept, parent=backward),
    ]
    return {entry.name: entry for entry in formats}


@cache
def built_in_formats(languages: tuple[str, ...]) -> Mapping[str, Format]:
    """The paper's come first. With two languages they have a name with the other's code, too."""
    hub = languages[0]
    further = [
        Format(name="tagged", documents=_both_ways(hub, "<2{target_code}> {source} {target}")),
        Format(name="multiway", documents=[Share(templates=["{text}"], join=" ")]),
    ]
    named = papers_formats(hub, languages[1] if len(languages) == 2 else OTHERS)
    return {**named, **papers_formats(hub, OTHERS), **{entry.name: entry for entry in further}}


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
    dev: DataSets | None = None
    """A data set, or a list of them, whose loss is logged, written in each format's own way."""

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
