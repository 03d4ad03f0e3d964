"""Settings of the corpus filter."""

from typing import Literal, Self

from pydantic import Field, model_validator

from taiyaku.config.base import Settings

Pooling = Literal["auto", "pooler", "cls", "mean"]


class Band(Settings):
    min: float = Field(0.4, ge=-1, le=1)
    """Pairs with a lower cosine similarity are dropped. The default belongs to LEALLA-large."""
    max: float = Field(0.95, ge=-1, le=2)
    """Pairs with this similarity or more are dropped, as copies. A value above 1 keeps them."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min ({self.min}) must be below max ({self.max})")
        return self


class Filter(Band):
    encoder: str | None = Field("setu4993/LEALLA-large", min_length=1)
    """A multilingual sentence encoder, as a hub id or a folder. `null` keeps pairs of any similarity."""
    pooling: Pooling = "auto"
    """`auto` takes the pooler output for LEALLA, and otherwise follows the encoder's own `modules.json`."""
    shards: int = Field(1, ge=1, le=10_000)
    """The number of embedding jobs."""
    deduplicate: bool = True
    """Drop exact repeats of a pair."""
    decontaminate: bool = True
    """Drop pairs that share a side with a dev or test set."""

    def encoder_pooling(self) -> Pooling:
        # Whatever else its folder says, the paper's band was chosen on LEALLA's pooler output.
        is_lealla = "lealla" in (self.encoder or "").rstrip("/").rpartition("/")[2].lower()
        return "pooler" if self.pooling == "auto" and is_lealla else self.pooling
