"""Settings of the metrics, of the paired bootstrap that the studies share, and of the report's verdicts."""

from typing import Literal

from pydantic import Field

from taiyaku.config.base import Settings

Metric = Literal["bleu", "chrf", "comet", "empty", "copy", "off_target", "truncated"]

RATES: tuple[Metric, ...] = ("empty", "copy", "off_target", "truncated")
"""Shares of faulty outputs. They are reported whether or not they are listed."""
DEFAULT_METRICS: tuple[Metric, ...] = ("bleu", "chrf")

BASELINE = "baseline"
DEV_SET = "finetune.dev"
"""The name under which systems translate the dev set. No test set's name holds a dot."""


class Comet(Settings):
    model: str = Field("Unbabel/wmt22-comet-da", min_length=1)
    """A hub id, or a folder with `hparams.yaml` and `checkpoints/model.ckpt`."""


class Margins(Settings):
    bleu: float = Field(1.0, gt=0, lt=100)
    """In points of BLEU, from 0 to 100."""
    chrf: float = Field(1.0, gt=0, lt=100)
    """In points of chrF, from 0 to 100."""
    comet: float = Field(0.5, gt=0, lt=100)
    """In points of COMET, from 0 to 100."""


class Statistics(Settings):
    resamples: int = Field(10_000, ge=100, le=10_000_000)
    """Bootstrap resamples. Raised when a Holm family is too large for any adjusted p to fall below 0.05."""
    unit: Literal["document", "segment"] = "document"
    """What is resampled. Data without document or passage ids is resampled by segment."""
    seed: int = Field(0, ge=0)
    """Seed of the resamples."""
    # Left out of stages' settings at its default, so that stored results stay valid.
    margins: Margins = Field(Margins(), exclude_if=lambda margins: margins == Margins())
    """The largest difference that the [findings](findings.md) count as none. Choose it before the run."""
