"""The names of the translation metrics, and of the system that others are tested against."""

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
