"""Settings of the decoder."""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from taiyaku.config.base import Settings


class Decode(Settings):
    max_new_tokens: int = Field(512, ge=1)
    """An output that reaches this length is cut off, and counted as `truncated`."""
    temperature: float = Field(0.0, ge=0)
    """0 decodes greedily. Above 0 it samples, seeded for each input."""
    top_p: float = Field(1.0, gt=0, le=1)
    """Sample from the likeliest tokens that together hold this much probability."""
    top_k: int | None = Field(None, ge=1)
    """Sample from this many of the likeliest tokens."""
    seed: int = Field(0, ge=0)
    """Seed of the sampling."""
    # Left out of a stage's settings at 1, so that stored outputs of greedy decoding keep their recipe.
    beams: int = Field(1, ge=1, le=100, exclude_if=lambda beams: beams == 1)
    """Above 1, the width of a beam search, which ranks outputs by their mean log-probability per token."""
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    """`auto` is bfloat16 on a GPU that has it, and float32 elsewhere. `int8` is for bulk work on an x86 CPU:
    it is [faster, and changes many outputs](../explanation/performance.md#lower-precision)."""

    @field_validator("beams")
    @classmethod
    def _no_sampling(cls, beams: int, info: ValidationInfo) -> int:
        if beams > 1 and info.data.get("temperature"):
            raise ValueError("beam search does not sample; set `temperature` to 0, or leave `beams` out")
        return beams
