"""A training that made its loss worse has failed, and so has every system that is built on it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from taiyaku.config.stage import read_record
from taiyaku.translation.scoring.measurement import read_json_lines

FAILED = "|failed:"
"""In a row's signature, this comes last, before the folder of the training that failed."""

_NEGLIGIBLE = 0.02
"""As a share of the starting loss, and in nats."""
_GROSS_NATS = 3
_FEWEST_STEPS = 10


class Rise(NamedTuple):
    """From one loss to another, in nats per token."""

    start: float
    end: float
    beyond_noise: bool
    measured_on: str

    @property
    def is_failure(self) -> bool:
        rise = self.end - self.start
        # Too few examples or steps cannot show their noise, but no noise is as large as this.
        gross = rise > max(_GROSS_NATS, self.start)
        return rise > _NEGLIGIBLE * max(1, self.start) and (self.beyond_noise or gross)


def _measured_rise(start: Sequence[float], end: Sequence[float], measured_on: str) -> Rise:
    """Test the losses of the same parts of some examples, before and after."""
    rises, parts = np.subtract(end, start), len(start)
    clear = parts > 1 and rises.mean() > stdtrit(parts - 1, 0.975) * rises.std(ddof=1) / math.sqrt(parts)
    return Rise(float(np.mean(start)), float(np.mean(end)), bool(clear), measured_on)


def _logged_rise(losses: Sequence[float], kept_step: int) -> Rise:
    """Ask whether the first step's loss could have been that of one of the last batches.

    A step's loss is measured before its update, so the first is the starting model's, and until the second
    epoch all are on text that the model has not seen.
    """
    first, *later = losses[: kept_step + 1]
    last = later[-max(_FEWEST_STEPS, len(later) // 20) :] or [first]
    # The losses of a diverging run span orders of magnitude.
    logs, steps = np.log(np.add(last, _NEGLIGIBLE)), len(last)
    clear = steps > 2 and np.median(logs) - math.log(first + _NEGLIGIBLE) > (
        stdtrit(steps - 1, 0.9995) * logs.std(ddof=1) * math.sqrt(1 + 1 / steps)
    )
    return Rise(first, float(np.median(last)), bool(clear), "training batches")


def loss_rise(folder: Path) -> Rise:
    """Read what a training stage did to its loss, from its own check or, if it made none, from its log."""
    facts = read_record(folder)["facts"]
    if check := facts.get("loss_check"):
        return _measured_rise(check["start"], check["end"], check["on"])
    history = read_json_lines(folder / "logs" / "history.jsonl")
    return _logged_rise([step["loss"] for step in history], facts["kept_step"])


def failed_training(row: Mapping[str, str]) -> str:
    """Return the folder of the failed training that a row of scores.tsv rests on, or "" if there is none."""
    return row["signature"].partition(FAILED)[2]


def failure_notes(rows: Iterable[Mapping[str, str]]) -> list[str]:
    """Name each failed training behind these rows of scores.tsv, with its systems."""
    systems: dict[str, dict[str, None]] = {}
    for row in rows:
        if training := failed_training(row):
            systems.setdefault(training, {})[row["system"]] = None
    return [
        f"The training of {training} failed: it made its loss worse. So no test, claim or recommendation"
        f" rests on {', '.join(built)}."
        for training, built in systems.items()
    ]
