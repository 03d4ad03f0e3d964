"""Stage: test the paper's claims and each varied key, and choose the system to use by the dev set."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from math import comb
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.base import Settings
from taiyaku.config.scoring import DEV_SET, Margins, Statistics
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.sweeps import BUDGET
from taiyaku.config.systems import System
from taiyaku.stats.comparisons import enough_resamples
from taiyaku.stats.tables import Row, read_table
from taiyaku.stats.verdicts import FEWEST_UNITS, Finding, judge, listed, write_findings
from taiyaku.translation.corpus.find_seen import SEEN
from taiyaku.translation.scoring.claims import Design, direction_name, endless_controls, translation_claims
from taiyaku.translation.scoring.compare import UNSEEN, ZERO_SHOT
from taiyaku.translation.scoring.effects import ResampledSet, counted_sets, resample
from taiyaku.translation.scoring.failed_training import failed_training
from taiyaku.translation.scoring.means import ALL_SETS, Parts, Scored, mean_over
from taiyaku.translation.scoring.measurement import HEADER
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import METRICS, quality_metrics
from taiyaku.translation.scoring.pilots import Pilot, pilot
from taiyaku.translation.scoring.ranking import Ranking, Rival
from taiyaku.translation.scoring.runs import MeasuredSystems, Runs
from taiyaku.translation.scoring.sweeps import Answer, Slice, answer

STAGE = Stage(
    "translation_findings",
    version=3,
    change=(
        "Verdicts cover seeds, none rests on an endless control, and claims that the study did not set "
        "out to test are left out."
    ),
)


class ScoredSet(NamedTuple):
    """What is stored of a `ResampledSet`."""

    name: str
    direction: str
    scores: dict[str, dict[str, float]]
    """By system, then by metric."""
    units: int
    unit: str


class Recommendation(NamedTuple):
    dev: ScoredSet
    metric: str
    system: str
    score: float
    rivals: list[Rival]
    """From the highest score down."""
    test_sets: Sequence[str] = ()
    """In a study that tunes nothing, those that chose in the dev set's place. `dev` is then the smallest."""


class TranslationFindings(NamedTuple):
    """The stage's output. No part of it rests on a failed training."""

    findings: list[Finding]
    recommendations: dict[str, Recommendation | None]
    """For each direction that was tested."""
    sets: list[ScoredSet]
    notes: list[str]
    warnings: list[str]
    answers: list[Answer]
    pilots: list[Pilot]
    judged_values: dict[str, str]

    def test_means(self, direction: str, metric: str) -> dict[str, float]:
        """Return the mean over the test sets, for each system that translated all of them."""
        sets = [each.scores for each in self.sets if each.direction == direction]
        systems = set.intersection(*map(set, sets)) if sets else set()
        return {system: fmean(each[system][metric] for each in sets) for system in systems}

    @property
    def counted_sets(self) -> list[ScoredSet]:
        """Those that verdicts rest on: the large ones, if a direction has any."""
        served = {each.direction for each in self.sets if each.units >= FEWEST_UNITS}
        return [each for each in self.sets if each.units >= FEWEST_UNITS or each.direction not in served]


def _scored(resampled: ResampledSet) -> ScoredSet:
    name, direction, estimates, units, unit, *_ = resampled
    scores = {
        system: {metric: each.score for metric, each in own.items()} for system, own in estimates.items()
    }
    return ScoredSet(name, direction, scores, units, unit)


def _for_family(settings: Statistics, size: int) -> Statistics:
    return settings.model_copy(update={"resamples": enough_resamples(settings.resamples, size)})


def _choosing_metric(names: Iterable[str]) -> str | None:
    return max(
        (metric.name for metric in quality_metrics(names)),
        key=lambda name: METRICS[name].system_rank,
        default=None,
    )


def resample_dev(direction: str, systems: Mapping[str, Scored], settings: Statistics) -> ResampledSet | None:
    """Return None if no system has a dev score."""
    if not _choosing_metric(metric for runs in systems.values() for metric in runs.metrics):
        return None
    return resample(DEV_SET, direction, systems, _for_family(settings, comb(len(systems), 2)))


def recommend(dev: ResampledSet, margins: Margins) -> Recommendation:
    metric = str(_choosing_metric(next(iter(dev.estimates.values()))))
    ranking = Ranking([dev], list(dev.estimates), metric, margins.of(metric))
    best, *others = ranking.order
    rivals = [ranking.rival(best, system) for system in others]
    return Recommendation(_scored(dev), metric, best, ranking.scores[best], rivals)


def best_on_tests(sets: Sequence[ResampledSet], margins: Margins) -> Recommendation | None:
    """Rank the most systems that share a test set of one direction, on all the sets that they share."""
    if not sets:
        return None
    systems = list(max(sets, key=lambda each: len(each.estimates)).estimates)
    shared = counted_sets(sets, systems)
    metric = str(_choosing_metric(shared[0].estimates[systems[0]]))
    ranking = Ranking(shared, systems, metric, margins.of(metric))
    best, *others = ranking.order
    smallest, rivals = (
        min(shared, key=lambda each: each.units),
        [ranking.rival(best, each) for each in others],
    )
    names = [each.name for each in shared]
    return Recommendation(_scored(smallest), metric, best, ranking.scores[best], rivals, names)


class _SoundSystems:
    """The measurements of the systems that rest on no failed training."""

    def __init__(self, scores: Sequence[Row], measured: MeasuredSystems, means: Collection[str]) -> None:
        self._measured = measured
        self._systems: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for row in scores:
            is_derived = row["test_set"].endswith(UNSEEN) or row["direction"] in means
            if not (failed_training(row) or is_derived or ZERO_SHOT in row["signature"]):
                self._systems[row["test_set"], row["direction"]][row["system"]] = None
        self.left_out: list[str] = []

    def test_sets(self, seen_by_part: Mapping[str, list[int]]) -> Iterator[tuple[str, str, dict[str, Runs]]]:
        """Yield each set's name, direction and systems. No segment counts twice, or if training saw it."""
        names: dict[tuple[str, str], str] = {}
        for (name, direction), tested in self._systems.items():
            part = f"{name}.{direction}"
            systems = {system: self._measured.read(system, part) for system in tested}
            first, seen = next(iter(systems.values())).first, set(seen_by_part.get(part, []))
            if len(seen) == len(first.documents):
                self.left_out.append(f"{part}, since training saw all of it")
            elif (twin := names.setdefault((first.test_digest, direction), name)) != name:
                self.left_out.append(f"{part}, which is the same text as {twin}")
            elif seen:
                yield name + UNSEEN, direction, {key: each.without(seen) for key, each in systems.items()}
            else:
                yield name, direction, systems

    def dev_set(self, direction: str) -> dict[str, Runs]:
        part = f"{DEV_SET}.{direction}"
        tested = (
            system for (_, way), systems in self._systems.items() for system in systems if way == direction
        )
        return {
            system: self._measured.read(system, part)
            for system in dict.fromkeys(tested)
            if (self._measured.folders[system][0] / part / HEADER).exists()
        }


def _control_warnings(systems: Sequence[System], sets: Sequence[ResampledSet]) -> list[str]:
    rates = [
        f"{name} from {direction_name(direction)} ({rate:.0f}%)"
        for (name, direction), rate in endless_controls(systems, sets).items()
    ]
    if not rates:
        return []
    return [
        f"No verdict rests on a control with {NOTABLE_RATE:.0f}% or more of its outputs cut off:"
        f" {listed(rates)}. If they run on without ending, give SFT more epochs or a higher rate. If the"
        " references are that long, raise decode.max_new_tokens."
    ]


def _notes(sets: Sequence[ResampledSet], left_out: Sequence[str]) -> Iterator[str]:
    if unseen := dict.fromkeys(each.name for each in sets if each.name.endswith(UNSEEN)):
        yield f"Counted in place of the whole set, which training saw part of: {', '.join(unseen)}."
    yield from (f"Left out: {reason}." for reason in left_out)
    if small := [each for each in sets if each.units < FEWEST_UNITS]:
        sizes = ", ".join(f"{each.name}.{each.direction} ({each.units} {each.unit})" for each in small)
        by_document = any(each.unit == "documents" for each in small)
        hint = " statistics.unit: segment resamples segments instead." if by_document else ""
        yield f"Too small to count towards a verdict, which takes {FEWEST_UNITS}: {sizes}.{hint}"


def _mean_sets(
    parts: Parts, sets: Sequence[ResampledSet], design: Design, settings: Statistics
) -> tuple[list[ResampledSet], list[str]]:
    """Return the means that verdicts rest on, and a warning for each that lacks a direction."""
    names = {name for name, _ in parts}
    found, warnings = [], []
    for mean, directions in design.means.items():
        counted = counted_sets([each for each in sets if each.direction in directions], [])
        if systems := mean_over({each[:2]: parts[each[:2]] for each in counted}, directions):
            found.append(resample(min(names) if len(names) == 1 else ALL_SETS, mean, systems, settings))
            if lacking := [way for way in directions if all(each.direction != way for each in counted)]:
                warnings.append(
                    f"The findings on {mean} leave out {listed(lacking)}, for want "
                    "of a test set that is large"
                    " enough and that training has not seen."
                )
    return found, warnings


class StageSettings(Settings):
    systems: list[System]
    """In the order of --measured."""
    design: Design
    statistics: Statistics = Statistics()


def run(settings: StageSettings, job: Job) -> Facts:
    design, statistics, scores = settings.design, settings.statistics, read_table(job.input("scores"))
    systems = settings.systems
    measured = MeasuredSystems(systems, job.inputs["measured"])
    sound = _SoundSystems(scores, measured, design.means)
    seen = json.loads((job.input("seen") / SEEN).read_bytes()) if job.inputs.get("seen") else {}
    ranked: list[Sized] = [each for _, each in design.varied] if design.tunings else [systems]
    raised = _for_family(statistics, max([design.most_checks, *(comb(len(each), 2) for each in ranked)]))
    parts = {each[:2]: each[2] for each in sound.test_sets(seen)} if quality_metrics(design.metrics) else {}
    sets = [resample(*key, each, raised) for key, each in parts.items()]
    means, narrowed = _mean_sets(parts, sets, design, raised)
    sets += means
    claims = translation_claims(
        design, systems, statistics.margins, sets, failed=any(map(failed_training, scores))
    )
    notes, warnings = (
        list(_notes([each for each in sets if each.direction not in design.means], sound.left_out)),
        narrowed + _control_warnings(systems, [each for each in sets if each.direction not in design.means]),
    )
    warnings += measured.remarks()
    found = TranslationFindings(
        judge(claims), {}, list(map(_scored, sets)), notes, warnings, [], [], design.judged_values
    )
    dev_sets = {(DEV_SET, way): sound.dev_set(way) for way in design.tuned or design.directions}
    for direction in dict.fromkeys([*design.directions, *design.tuned]):
        if not any(row["direction"] == direction and ZERO_SHOT not in row["signature"] for row in scores):
            continue
        tests = [each for each in sets if each.direction == direction]
        if not design.tunings:
            found.recommendations[direction] = best_on_tests(tests, statistics.margins)
            continue
        candidates: Mapping[str, Scored] = dev_sets.get((DEV_SET, direction)) or mean_over(
            {key: each for key, each in dev_sets.items() if each}, design.means.get(direction, [])
        )
        dev = resample_dev(direction, candidates, statistics)
        found.recommendations[direction] = chosen = recommend(dev, statistics.margins) if dev else None
        if not (dev and chosen and direction in design.directions):
            continue
        margin = statistics.margins.of(chosen.metric)
        for key, levels in design.varied:
            cut = Slice(key, levels, systems, dev, chosen.metric)
            found.answers.extend(filter(None, [answer(cut, tests, margin)]))
            found.pilots.extend(filter(None, [pilot(cut, margin)] if key == BUDGET else []))
    write_findings(job.out, found)
    return {"claims": len(claims), "resamples": raised.resamples}
