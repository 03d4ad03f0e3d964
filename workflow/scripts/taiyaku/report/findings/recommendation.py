"""Which system to use in one direction, chosen on the dev set so that its test scores stay fair."""

from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import NamedTuple

from taiyaku.config.scoring import DEV_SET
from taiyaku.config.statistics import Statistics
from taiyaku.report.findings.effects import against_threshold, effect
from taiyaku.report.findings.measurements import ResampledSet, resample
from taiyaku.report.findings.verdicts import FEWEST_UNITS
from taiyaku.stats.significance import ALPHA, Difference, enough_resamples, holm
from taiyaku.translation.measurement import Measurement

PREFERRED_METRICS = ("comet", "chrf", "bleu")
"""The first that was measured chooses."""


class Rival(NamedTuple):
    system: str
    score: float
    difference: Difference
    """From the recommended system."""
    p_adjusted: float

    @property
    def worse(self) -> bool:
        return self.p_adjusted < ALPHA


class Recommendation(NamedTuple):
    dev: ResampledSet
    metric: str
    system: str
    score: float
    rivals: list[Rival]
    """From the highest score down."""


def recommend(
    direction: str, systems: Mapping[str, Measurement], settings: Statistics
) -> Recommendation | None:
    """Return None if no system has a dev score."""
    measured = {metric for each in systems.values() for metric in each.statistics}
    metric = next((name for name in PREFERRED_METRICS if name in measured), None)
    if not metric:
        return None
    resamples = enough_resamples(settings.resamples, comb(len(systems), 2))
    dev = resample(DEV_SET, direction, systems, settings.model_copy(update={"resamples": resamples}))
    scores = {system: estimates[metric].score for system, estimates in dev.estimates.items()}
    best, *others = ranked = sorted(scores, key=lambda system: -scores[system])
    # Any system could have come out on top, so the family is every pair, not only those with the winner.
    differences = [
        against_threshold(effect([dev], {lower: 1, higher: -1}, metric), 0)
        for higher, lower in combinations(ranked, 2)
    ]
    adjusted = holm([each.p_value if dev.units >= FEWEST_UNITS else 1.0 for each in differences])
    rivals = [
        Rival(system, scores[system], difference, p_adjusted)
        for system, difference, p_adjusted in zip(others, differences, adjusted, strict=False)
    ]
    return Recommendation(dev, metric, best, scores[best], rivals)
