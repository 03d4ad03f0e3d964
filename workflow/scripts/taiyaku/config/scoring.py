"""Settings of the metrics, of the paired bootstrap that the studies share, and of the report's verdicts."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from taiyaku.config.base import Settings

DEFAULT_METRICS = ("bleu", "chrf")

BASELINE = "baseline"
DEV_SET = "finetune.dev"
"""The name under which systems translate the dev set. No test set's name holds a dot."""


class Comet(Settings):
    model: str = Field("Unbabel/wmt22-comet-da", min_length=1)
    """A hub id, or a folder with `hparams.yaml` and `checkpoints/model.ckpt`."""


class Margins(Settings):
    # Any other key names a metric, which is checked with the plan: the table of metrics lies above this.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[float, Field(gt=0, lt=100)]]

    bleu: float = Field(1.0, gt=0, lt=100)
    """In points of BLEU, from 0 to 100."""
    chrf: float = Field(1.0, gt=0, lt=100)
    """In points of chrF, from 0 to 100."""
    comet: float = Field(0.5, gt=0, lt=100)
    """In points of COMET, from 0 to 100."""

    def of(self, metric: str) -> float:
        return float(dict(self).get(metric, 1.0))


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
