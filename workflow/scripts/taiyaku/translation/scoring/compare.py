"""Stage: score every system, and test the pairs that the study's findings rest on."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from types import MappingProxyType
from typing import Any, NamedTuple

from pydantic import Field, field_validator

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import DEV_SET, Statistics
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.stats.comparisons import Difference, correct_rows, enough_resamples, paired_test
from taiyaku.stats.tables import write_table
from taiyaku.translation.corpus.find_seen import SEEN
from taiyaku.translation.scoring.failed_training import FAILED, loss_rise
from taiyaku.translation.scoring.means import ALL_SETS, Parts, Scored, mean_over, resample_systems
from taiyaku.translation.scoring.measurement import HEADER
from taiyaku.translation.scoring.metrics.table import (
    FAULTS,
    METRICS,
)
from taiyaku.translation.scoring.runs import MeasuredSystems, Runs

STAGE = Stage(
    "compare",
    version=4,
    change="Tests hold on few documents, cover training seeds and leave failed trainings out. SFT alone is "
    "tested against the untuned model.",
)

_TEST_COLUMNS = (
    *("test_set", "direction", "system", "metric", "score", "ci_low", "ci_high"),
    *("versus", *Difference._fields, "p_adjusted", "signature"),
)
SCORE_COLUMNS = (*_TEST_COLUMNS, "seeds", "seed_sd")
COMPARISON_COLUMNS = (*_TEST_COLUMNS, "family", "seeds", "seed_sd")
SEED_COLUMNS = ("test_set", "direction", "system", "seed", "metric", "score")

SCORES = "scores"
"""The kind of comparison of the tests in scores.tsv."""
UNSEEN = ".unseen"
"""It ends the name of a test set without the segments that training saw."""
ZERO_SHOT = "|zero-shot:yes"
"""In a signature, it marks a direction that no system was tuned for."""

Row = dict[str, Any]


class Contest(NamedTuple):
    """The systems that translated one test set in one direction, and which of them to test."""

    test_set: str
    direction: str
    systems: Mapping[str, Scored]
    versus: Mapping[str, str]
    """What each system is tested against in scores.tsv. Those that others are tested against are left out."""
    other_pairs: Sequence[tuple[str, str, str]] = ()
    """The kind of comparison, the system and its opponent, for comparisons.tsv."""
    failed: Mapping[str, str] = MappingProxyType({})
    """The failed training that a system rests on. Such a system is scored, and takes part in no test."""
    zero_shot: bool = False


class Tables(NamedTuple):
    scores: list[Row]
    comparisons: list[Row]
    resamples: int


class _Entry(NamedTuple):
    """A row that has no numbers yet."""

    system: str
    metric: str
    versus: str | None
    family: str
    in_scores: bool


def _check_paired(contest: Contest) -> None:
    optional = {name: "" for name, metric in METRICS.items() if metric.needs_decoder}
    # The parts of a mean are contests too, and are checked as such.
    plain = {name: runs for name, runs in contest.systems.items() if isinstance(runs, Runs)}
    measured = [(name, each) for name, runs in plain.items() for each in runs.measurements]
    for (first, expected), (system, measurement) in product(measured[:1], measured[1:]):
        problem = f"cannot compare {system} with {first} on {contest.test_set} {contest.direction}"
        if (measurement.test_digest, measurement.documents) != (expected.test_digest, expected.documents):
            raise UserError(f"{problem}: their sources, references or document ids differ")
        if measurement.methods | optional != expected.methods | optional:
            raise UserError(f"{problem}: they were measured with different metrics or tokenizers")


def _entries(contest: Contest) -> Iterator[_Entry]:
    for system, runs in contest.systems.items():
        for metric in runs.signatures:
            versus = contest.versus.get(system)
            if versus and not (metric in contest.systems[versus].metrics and metric in runs.metrics):
                versus = None
            if system in contest.failed or versus in contest.failed:
                versus = None
            yield _Entry(system, metric, versus, f"{SCORES}:{metric}:{contest.direction}", in_scores=True)
    for kind, system, versus in contest.other_pairs:
        for metric in contest.systems[system].metrics:
            if metric not in FAULTS and contest.failed.keys().isdisjoint((system, versus)):
                yield _Entry(system, metric, versus, f"{kind}:{metric}:{contest.direction}", in_scores=False)


def _rows(contest: Contest, settings: Statistics, resamples: int) -> Iterator[tuple[_Entry, Row]]:
    raised = settings.model_copy(update={"resamples": resamples})
    estimates, _, unit, _ = resample_systems(contest.systems, lambda _: True, raised)
    for entry in _entries(contest):
        row: Row = {
            "test_set": contest.test_set,
            "direction": contest.direction,
            "system": entry.system,
            "metric": entry.metric,
            "signature": contest.systems[entry.system].signatures[entry.metric],
            "seeds": contest.systems[entry.system].seeds,
        }
        if estimate := estimates.get((entry.system, entry.metric)):
            row["score"], (row["ci_low"], row["ci_high"]) = estimate.score, estimate.interval
            row["seed_sd"] = float(estimate.seeds.scores.std(ddof=1)) if estimate.seeds else None
            row["signature"] += f"|bs:{resamples}|unit:{unit}|seed:{settings.seed}"
            if entry.versus is not None:
                opponent = estimates[entry.versus, entry.metric]
                difference = paired_test(estimate, opponent, METRICS[entry.metric].rounding)
                row |= {"versus": entry.versus, **difference._asdict()}
        row["signature"] += ZERO_SHOT * contest.zero_shot
        if entry.system in contest.failed:
            row["signature"] += FAILED + contest.failed[entry.system]
        yield entry, row


def score_rows(contests: Sequence[Contest], settings: Statistics) -> Tables:
    """Score and test everything. A Holm family is one kind of comparison, metric and direction."""
    for contest in contests:
        _check_paired(contest)
    sizes = Counter(entry.family for contest in contests for entry in _entries(contest) if entry.versus)
    tables = Tables([], [], enough_resamples(settings.resamples, max(sizes.values(), default=0)))
    tested = []
    for contest in contests:
        for entry, row in _rows(contest, settings, tables.resamples):
            if entry.versus:
                tested.append((entry.family, row))
            if entry.in_scores:
                tables.scores.append(row)
            else:
                row["family"] = entry.family
                tables.comparisons.append(row)
    correct_rows(tested)
    return tables


class StageSettings(Settings):
    systems: list[System] = Field(min_length=1)
    """In the order of the tables, and of --measured."""
    varied: list[str] = Field([])
    statistics: Statistics = Statistics()
    trainings: list[tuple[str, list[str]]] = Field([])
    """The name of each folder of --trained, and the systems that are built on it."""
    means: dict[str, list[str]] = Field({})
    """The directions that each mean is over."""
    zero_shot: list[str] = Field([])

    @field_validator("systems")
    @classmethod
    def _distinct(cls, systems: list[System]) -> list[System]:
        for system in systems:
            if systems.count(system) > 1:
                raise ValueError(f"{system.name} must be listed once")
        return systems


def choose_versus(systems: Sequence[System]) -> dict[str, str]:
    """Test against the baseline, else `original` under the same tuning, else that tuning's first format.

    A tuning's only system faces the untuned model with the most examples, or else the first of `others`.
    In a sweep, the opponent has the same value of each key that affects it.
    """
    versus = {}
    for system in systems:
        peers = [
            other
            for other in systems
            if system.tuning and other.tuning == system.tuning and not other.differences(dict(system.values))
        ]
        if len(peers) > 1:
            choices = [other for other in peers if other.format == ORIGINAL] + peers
        else:
            untuned = [other for other in systems if other.shots is not None and system.tuning]
            choices = [other for other in untuned[::-1] if not other.differences(dict(system.values))]
            choices += [other for other in systems if other.outside]
        chosen = THE_BASELINE if THE_BASELINE in systems else next(iter(choices), system)
        if chosen != system:
            versus[system.name] = chosen.name
    return versus


def other_pairs(systems: Sequence[System], versus: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Pair formats within a tuning, tunings within a format, and all with the untuned and outside systems.

    In a sweep those have the same values. Systems that differ in one value alone are a family for that key.
    """
    pairs = []
    for earlier, later in combinations(systems, 2):
        if versus.get(later.name) == earlier.name or versus.get(earlier.name) == later.name:
            continue
        if earlier.outside:
            pairs.append(("outside" if later.outside else "others", later.name, earlier.name))
        elif keys := later.differences(dict(earlier.values)):
            if len(keys) == 1 and earlier.kind == later.kind:
                pairs.append((keys[0], later.name, earlier.name))
        elif earlier.shots is not None:
            pairs.append(("untuned", later.name, earlier.name))
        elif earlier.tuning == later.tuning:
            pairs.append(("formats", later.name, earlier.name))
        elif earlier.format == later.format:
            pairs.append(("tunings", later.name, earlier.name))
    return pairs


def _failures(settings: StageSettings, job: Job) -> tuple[dict[str, str], list[str]]:
    """Return the first failed training behind each system that has one, and what went wrong in each."""
    folders = job.inputs.get("trained", [])
    if len(folders) != len(settings.trainings):
        raise UserError(f"--trained needs {len(settings.trainings)} folders, not {len(folders)}")
    failed: dict[str, str] = {}
    warnings = []
    for (name, systems), folder in zip(settings.trainings, folders, strict=True):
        if (rise := loss_rise(folder)).is_failure:
            failed = dict.fromkeys(systems, name) | failed
            warnings.append(
                f"The training of {name} failed: its loss on {rise.measured_on} rose from {rise.start:.2f} to"
                f" {rise.end:.2f}. Lower its learning_rate or its epochs."
            )
    return failed, warnings


def _seed_rows(contest: Contest, systems: Sequence[System]) -> Iterator[Row]:
    for system in systems:
        if runs := contest.systems.get(system.name):
            where = {"test_set": contest.test_set, "direction": contest.direction, "system": system.name}
            scores = {metric: runs.scores(metric) for metric in runs.metrics}
            for place, seed in enumerate(system.seeds or [None]):
                yield from (
                    where | {"seed": seed, "metric": name, "score": each[place]}
                    for name, each in scores.items()
                )


def _means(
    measured: Parts, unseen: Parts, means: Mapping[str, Sequence[str]]
) -> Iterator[tuple[tuple[str, str], Mapping[str, Scored]]]:
    """Yield those of each test set, and of all. `unseen` has each part without what training saw."""
    names = list(dict.fromkeys(name for name, _ in measured))
    for mean, directions in means.items():
        for name in names:
            whole, clean = (
                {key: each for key, each in parts.items() if key[0] == name} for parts in (measured, unseen)
            )
            ways = [key for key in whole if key[1] in directions]
            if len(ways) > 1 or len(names) == 1:
                yield (name, mean), mean_over(whole, directions)
                if any(whole[key] is not clean.get(key) for key in ways):
                    yield (name + UNSEEN, mean), mean_over(clean, directions)
        if len(names) > 1:
            yield (ALL_SETS, mean), mean_over(unseen, directions)


def run(settings: StageSettings, job: Job) -> Facts:
    given = MeasuredSystems(settings.systems, job.inputs.get("measured", []))
    measured: dict[tuple[str, str], dict[str, Runs]] = defaultdict(dict)
    for name, folders in given.folders.items():
        folder = folders[0]
        headers = list(folder.glob(f"*/{HEADER}"))
        if not headers:
            raise UserError(f"{folder} holds no measurements of {name}")
        for header in headers:
            test_set, _, direction = header.parent.name.rpartition(".")
            if test_set != DEV_SET:
                measured[test_set, direction][name] = given.read(name, header.parent.name)

    seen = json.loads((job.input("seen") / SEEN).read_bytes()) if job.inputs.get("seen") else {}
    scored: dict[tuple[str, str], Mapping[str, Scored]] = dict(sorted(measured.items()))
    unseen = {}
    for (test_set, direction), systems in sorted(measured.items()):
        if not (numbers := set(seen.get(f"{test_set}.{direction}", []))):
            unseen[test_set, direction] = systems
        elif len(numbers) < len(next(iter(systems.values())).first.documents):
            unseen[test_set, direction] = {system: runs.without(numbers) for system, runs in systems.items()}
            scored[test_set + UNSEEN, direction] = unseen[test_set, direction]
    scored |= {
        key: each for key, each in _means(dict(sorted(measured.items())), unseen, settings.means) if each
    }

    failed, warnings = _failures(settings, job)
    contests = []
    for (test_set, direction), entrants in sorted(scored.items()):
        present = [system for system in settings.systems if system.name in entrants]
        versus, zero_shot = choose_versus(present), direction in settings.zero_shot
        others = other_pairs(present, versus)
        contests.append(Contest(test_set, direction, entrants, versus, others, failed, zero_shot))
    tables = score_rows(contests, settings.statistics)
    write_table(job.out / "scores.tsv", SCORE_COLUMNS, tables.scores)
    write_table(job.out / "comparisons.tsv", COMPARISON_COLUMNS, tables.comparisons)
    seeds = (row for contest in contests for row in _seed_rows(contest, settings.systems))
    write_table(job.out / "seeds.tsv", SEED_COLUMNS, seeds)
    described = (
        {"system": system.name, "format": system.format, "tuning": system.tuning, **dict(system.values)}
        for system in settings.systems
    )
    write_table(job.out / "systems.tsv", ["system", "format", "tuning", *settings.varied], described)
    return {
        "scores": len(tables.scores),
        "comparisons": len(tables.comparisons),
        "resamples": tables.resamples,
        "warnings": warnings + given.remarks(),
    }
