"""Settings of the paired bootstrap, which both studies share."""

from typing import Literal

from pydantic import Field

from taiyaku.config.base import Settings


class Statistics(Settings):
    resamples: int = Field(10_000, ge=100, le=10_000_000)
    """Bootstrap resamples. Raised when a Holm family is too large for any adjusted p to fall below 0.05."""
    unit: Literal["document", "segment"] = "document"
    """What is resampled. Data without document or passage ids is resampled by segment."""
    seed: int = Field(0, ge=0)
    """Seed of the resamples."""
