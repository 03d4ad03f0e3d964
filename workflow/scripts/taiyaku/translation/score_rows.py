"""From measurements to the rows of scores.tsv and comparisons.tsv."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.scoring import RATES
from taiyaku.config.statistics import Statistics
from taiyaku.stats.bootstrap import Measured, bootstrap, document_units
from taiyaku.stats.significance import Difference, enough_resamples, holm, paired_test
from taiyaku.translation.failed_training import FAILED
from taiyaku.translation.formulas import FORMULAS
from taiyaku.translation.measurement import Measurement

SCORE_COLUMNS = (
    *("test_set", "direction", "system", "metric", "score", "ci_low", "ci_high"),
    *("versus", *Difference._fields, "p_adjusted", "signature"),
)
COMPARISON_COLUMNS = (*SCORE_COLUMNS, "family")

# A segment's COMET score moves by up to about 1e-6 with the padding of its batch.
_COMET_ROUNDING = 1e-5

Row = dict[str, Any]


class Contest(NamedTuple):
    """The systems that translated one test set in one direction, and which of them to test."""

    test_set: str
    direction: str
    systems: Mapping[str, Measurement]
    versus: Mapping[str, str]
    """What each system is tested against in scores.tsv. Those that others are tested against are left out."""
    other_pairs: Sequence[tuple[str, str, str]] = ()
    """The kind of comparison, the system and its opponent, for comparisons.tsv."""
    failed: Mapping[str, str] = MappingProxyType({})
    """The failed training that a system rests on. Such a system is scored, and takes part in no test."""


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
    (first, expected), *others = contest.systems.items()
    for system, measurement in others:
        problem = f"cannot compare {system} with {first} on {contest.test_set} {contest.direction}"
        if (measurement.test_digest, measurement.documents) != (expected.test_digest, expected.documents):
            raise UserError(f"{problem}: their sources, references or document ids differ")
        # Files of outputs do not say which were cut off.
        if measurement.signatures | {"truncated": ""} != expected.signatures | {"truncated": ""}:
            raise UserError(f"{problem}: they were measured with different metrics or tokenizers")


def _entries(contest: Contest) -> Iterator[_Entry]:
    for system, measurement in contest.systems.items():
        for metric in measurement.signatures:
            versus = contest.versus.get(system)
            if versus and metric not in contest.systems[versus].statistics.keys() & measurement.statistics:
                versus = None
            if system in contest.failed or versus in contest.failed:
                versus = None
            yield _Entry(system, metric, versus, f"scores:{metric}:{contest.direction}", in_scores=True)
    for kind, system, versus in contest.other_pairs:
        for metric in contest.systems[system].statistics:
            if metric not in RATES and contest.failed.keys().isdisjoint((system, versus)):
                yield _Entry(system, metric, versus, f"{kind}:{metric}:{contest.direction}", in_scores=False)


def rounding(metric: str) -> float:
    """Scores that differ only by this count as equal, or a few real differences would seem many."""
    return _COMET_ROUNDING if metric == "comet" else 0


def _rows(contest: Contest, settings: Statistics, resamples: int) -> Iterator[tuple[_Entry, Row]]:
    documents = next(iter(contest.systems.values())).documents if settings.unit == "document" else None
    estimates = bootstrap(
        {
            (system, metric): Measured(statistics, FORMULAS[metric])
            for system, measurement in contest.systems.items()
            for metric, statistics in measurement.statistics.items()
        },
        resamples=resamples,
        seed=settings.seed,
        documents=documents,
    )
    unit = "document" if document_units(documents) else "segment"
    for entry in _entries(contest):
        row: Row = {
            "test_set": contest.test_set,
            "direction": contest.direction,
            "system": entry.system,
            "metric": entry.metric,
            "signature": contest.systems[entry.system].signatures[entry.metric],
        }
        if estimate := estimates.get((entry.system, entry.metric)):
            row["score"], (row["ci_low"], row["ci_high"]) = estimate.score, estimate.interval
            row["signature"] += f"|bs:{resamples}|unit:{unit}|seed:{settings.seed}"
            if entry.versus is not None:
                opponent = estimates[entry.versus, entry.metric]
                difference = paired_test(estimate, opponent, rounding(entry.metric))
                row |= {"versus": entry.versus, **difference._asdict()}
        if entry.system in contest.failed:
            row["signature"] += FAILED + contest.failed[entry.system]
        yield entry, row


def score_rows(contests: Sequence[Contest], settings: Statistics) -> Tables:
    """Score and test everything. A Holm family is one kind of comparison, metric and direction."""
    for contest in contests:
        _check_paired(contest)
    sizes = Counter(entry.family for contest in contests for entry in _entries(contest) if entry.versus)
    tables = Tables([], [], enough_resamples(settings.resamples, max(sizes.values(), default=0)))
    families = defaultdict(list)
    for contest in contests:
        for entry, row in _rows(contest, settings, tables.resamples):
            if entry.versus:
                families[entry.family].append(row)
            if entry.in_scores:
                tables.scores.append(row)
            else:
                row["family"] = entry.family
                tables.comparisons.append(row)
    for rows in families.values():
        for row, adjusted in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
            row["p_adjusted"] = adjusted
    return tables
