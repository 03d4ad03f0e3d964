"""All that is concluded from a translation study: verdicts, the system to use, and the baseline's record."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.scoring import BASELINE, DEV_SET, RATES, Statistics
from taiyaku.config.translation import Translation
from taiyaku.report.findings.effects import (
    UNSEEN,
    MeasuredStudy,
    ResampledSet,
    against_threshold,
    effect,
    resample,
)
from taiyaku.report.findings.translation_claims import MOST_CHECKS, translation_claims
from taiyaku.report.findings.verdicts import FEWEST_UNITS, Finding, judge
from taiyaku.report.translation.scores import Faults, notable_faults
from taiyaku.stats.comparisons import ALPHA, Difference, enough_resamples, holm
from taiyaku.translation.scoring.measurement import Measurement

RESULTS = ("wins", "ties", "losses")

Records = dict[tuple[str, str, str], Counter[str]]
"""By direction, system and metric."""

PREFERRED_METRICS = ("comet", "chrf", "bleu")
"""The first that was measured chooses."""

_CLAIMS_BESIDE_FORMATS = 5


def baseline_records(scores: Sequence[Mapping[str, str]], counted: Collection[tuple[str, str]]) -> Records:
    """Count the rows of scores.tsv whose test set and direction are in `counted`."""
    records: Records = defaultdict(Counter)
    for row in scores:
        if (
            row["versus"] == BASELINE
            and row["metric"] not in RATES
            and (row["test_set"], row["direction"]) in counted
        ):
            settled = float(row["p_adjusted"]) < ALPHA
            result = ("wins" if float(row["delta"]) > 0 else "losses") if settled else "ties"
            records[row["direction"], row["system"], row["metric"]][result] += 1
    return dict(records)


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


class TranslationFindings(NamedTuple):
    findings: list[Finding]
    records: Records
    recommendations: dict[str, Recommendation | None]
    """For each direction that was tested."""
    sets: list[ResampledSet]
    notes: list[str]
    faults: Faults
    failures: list[str]
    failed_directions: set[str]

    def test_means(self, direction: str, metric: str) -> dict[str, float]:
        """Return the mean over the test sets, for each system that translated all of them."""
        sets = [each.estimates for each in self.sets if each.direction == direction]
        systems = set.intersection(*map(set, sets)) if sets else set()
        return {system: fmean(each[system][metric].score for each in sets) for system in systems}


def _notes(sets: Sequence[ResampledSet], left_out: Sequence[str]) -> Iterator[str]:
    if unseen := dict.fromkeys(each.name for each in sets if each.name.endswith(UNSEEN)):
        yield f"Counted in place of the whole set, which training saw part of: {', '.join(unseen)}."
    yield from (f"Left out: {reason}." for reason in left_out)
    if small := [each for each in sets if each.units < FEWEST_UNITS]:
        sizes = ", ".join(f"{each.name}.{each.direction} ({each.units} {each.unit})" for each in small)
        by_document = any(each.unit == "documents" for each in small)
        hint = " statistics.unit: segment resamples segments instead." if by_document else ""
        yield f"Too small to count towards a verdict, which takes {FEWEST_UNITS}: {sizes}.{hint}"


def translation_findings(folder: Path, config: Translation, settings: Statistics) -> TranslationFindings:
    study = MeasuredStudy(folder, seen=bool(config.unguarded_tests))
    family = MOST_CHECKS * (_CLAIMS_BESIDE_FORMATS + len(config.compared_formats))
    raised = settings.model_copy(update={"resamples": enough_resamples(settings.resamples, family)})
    scored = not set(config.metrics) <= set(RATES)
    sets = [resample(*each, raised) for each in study.test_sets()] if scored else []
    tested = [way for way in config.directions if way in study.directions]
    return TranslationFindings(
        judge(translation_claims(config, settings.margins, sets, failed=bool(study.failures))),
        baseline_records(study.scores, {(each.name, each.direction) for each in sets}),
        {way: recommend(way, study.dev_set(way), settings) for way in tested},
        sets,
        list(_notes(sets, study.left_out)),
        notable_faults(study.scores),
        study.failures,
        study.failed_directions,
    )
