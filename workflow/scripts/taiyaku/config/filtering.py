"""Settings of the corpus filter."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from taiyaku.config.base import Language, Settings, seldom

Pooling = Literal["auto", "pooler", "cls", "mean"]
EncoderPrecision = Literal["float32", "bfloat16", "int8"]
PAPERS_ENCODER = "setu4993/LEALLA-large"


class Band(Settings):
    min: float = Field(0.4, ge=-1, le=1)
    """Pairs with a lower cosine similarity are dropped. The default belongs to LEALLA-large, and
    any other encoder needs a band of its own."""
    max: float = Field(0.95, ge=-1, le=2)
    """Pairs with this similarity or more are dropped, as copies. A value above 1 keeps them."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min ({self.min}) must be below max ({self.max})")
        return self


class Cleaning(Settings):
    check_languages: list[Language] = Field([])
    """Drop pairs whose side in one of these languages is identified as another, as in `[de, uk]`."""
    min_length: int | None = Field(None, ge=1)
    """Drop pairs with a side of fewer characters. A Han character counts as 3, and kana or Hangul as 2."""
    max_length: int | None = Field(None, ge=1)
    """Drop pairs with a side of more characters, counted in the same way."""
    max_length_ratio: float | None = Field(None, gt=1)
    """Drop pairs in which one side is over this many times as long as the other."""

    @field_validator("check_languages", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            raise ValueError("list the languages whose sides to check, as in [de, uk]")
        return value

    @model_validator(mode="after")
    def _some_length_is_left(self) -> Self:
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise ValueError(f"min_length ({self.min_length}) is above max_length ({self.max_length})")
        return self


class Filter(Cleaning, Band):
    encoder: str | None = Field(PAPERS_ENCODER, min_length=1)
    """A multilingual sentence encoder, as a hub id or a folder. `null` keeps pairs of any similarity."""
    pooling: Pooling = "auto"
    """`auto` takes the pooler output for LEALLA, and otherwise follows the encoder's own `modules.json`."""
    precision: EncoderPrecision = seldom("float32")
    """`bfloat16`, or `int8` on an x86 CPU, is faster and
    [moves the similarities a little](../explanation/performance.md#lower-precision)."""
    shards: int = Field(1, ge=1, le=10_000)
    """The number of embedding jobs."""
    deduplicate: bool = True
    """Drop exact repeats of a pair."""
    decontaminate: bool = True
    """Drop pairs that share a side with a dev or test set."""

    @model_validator(mode="after")
    def _band_belongs_to_the_encoder(self) -> Self:
        if self.encoder and "min" not in self.model_fields_set and "lealla-large" not in self._encoder_name():
            raise ValueError(
                f"min: give the band for {self.encoder}, as the default, {self.min} to {self.max}, belongs "
                "to LEALLA-large. To choose it, filter once with min -1 and max 2, and look at the histogram"
            )
        return self

    def cleaning(self) -> Cleaning | None:
        """Return the checks that come before embedding, or None if all are off."""
        values = self.model_dump(include=set(Cleaning.model_fields))
        values["check_languages"] = sorted(set(self.check_languages))
        return Cleaning(**values) if any(values.values()) else None

    def _encoder_name(self) -> str:
        return (self.encoder or "").rstrip("/").rpartition("/")[2].lower()

    def encoder_pooling(self) -> Pooling:
        # Whatever else its folder says, the paper's band was chosen on LEALLA's pooler output.
        return "pooler" if self.pooling == "auto" and "lealla" in self._encoder_name() else self.pooling
