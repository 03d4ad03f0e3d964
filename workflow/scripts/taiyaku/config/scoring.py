"""The names of the translation metrics, and of the system that others are tested against."""

from typing import Literal

Metric = Literal["bleu", "chrf", "empty", "copy", "off_target", "truncated"]

RATES: tuple[Metric, ...] = ("empty", "copy", "off_target", "truncated")
"""Shares of faulty outputs. They are reported whether or not they are listed."""
DEFAULT_METRICS: tuple[Metric, ...] = ("bleu", "chrf")

BASELINE = "baseline"
