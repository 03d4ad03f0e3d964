"""All that the report concludes from a translation study."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.scoring import RATES
from taiyaku.config.statistics import Statistics
from taiyaku.config.translation import Translation
from taiyaku.report.findings.baseline_record import Records, baseline_records
from taiyaku.report.findings.measurements import UNSEEN, MeasuredStudy, ResampledSet, resample
from taiyaku.report.findings.recommendation import Recommendation, recommend
from taiyaku.report.findings.translation_claims import MOST_CHECKS, translation_claims
from taiyaku.report.findings.verdicts import FEWEST_UNITS, Finding, judge
from taiyaku.report.translation_faults import Faults, notable_faults
from taiyaku.stats.significance import enough_resamples

_CLAIMS_BESIDE_FORMATS = 5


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
