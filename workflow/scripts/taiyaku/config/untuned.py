"""Settings of the systems that prompt the starting model without any training."""

from typing import Annotated

from pydantic import Field, field_validator

from taiyaku.config.base import Settings, WholeNumber

UNTUNED = "untuned"
"""It stands where other systems' names have their format."""


class Untuned(Settings):
    shots: list[Annotated[WholeNumber, Field(ge=0, le=100)]] = Field([0], min_length=1)
    """The numbers of examples in the prompt. Each gives a system, such as `untuned.5-shot`."""

    @field_validator("shots", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]

    @property
    def systems(self) -> list[str]:
        return [f"{UNTUNED}.{shots}-shot" for shots in sorted(set(self.shots))]
