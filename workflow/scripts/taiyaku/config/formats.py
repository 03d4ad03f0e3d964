"""Pre-training formats: the ways in which sentence pairs become documents."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from taiyaku.config.base import Name, Settings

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


def built_in_formats(languages: tuple[str, str]) -> dict[str, Format]:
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
