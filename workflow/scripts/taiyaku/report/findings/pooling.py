"""Means of differences that result tables have already tested, over models, tasks or languages."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist, fmean

from taiyaku.instructions.records import MEAN
from taiyaku.report.findings.verdicts import FEWEST_UNITS, Check
from taiyaku.stats.comparisons import ALPHA, Difference

Row = Mapping[str, str]


def is_main(row: Row) -> bool:
    """Say whether a row of the instruction study holds the score that its task is judged by."""
    return row["metric"] == ("macro_f1" if row["labels"] else "accuracy")


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column, "") for column in columns)].append(row)
    return dict(groups)


def _standard_error(difference: Difference) -> float:
    delta, low, high, p_value = difference
    by_interval = max(delta - low, high - delta) / NormalDist().inv_cdf(1 - ALPHA / 2)
    # Few wordings give heavier tails than the normal's, which only a small p-value shows.
    by_tail = abs(delta) / NormalDist().inv_cdf(1 - p_value / 2) if p_value < ALPHA else 0
    return max(by_interval, by_tail)


def pool(differences: Sequence[Difference]) -> Difference:
    """Average differences as if their errors moved in step, which is the worst that shared instances can do.

    The mean is never more significant than the strongest of its parts, so their floors on p still hold.
    """
    if len(differences) == 1:
        return differences[0]
    delta, low, high, _ = map(fmean, zip(*differences, strict=True))
    error = fmean(map(_standard_error, differences))
    normal = math.erfc(abs(delta) / error / math.sqrt(2)) if error > 0 else 0.0
    strongest = min((each.p_value for each in differences if each.delta * delta > 0), default=1.0)
    return Difference(delta, low, high, max(normal, strongest))


def large_enough(row: Row) -> bool:
    return int(row["units"]) >= FEWEST_UNITS


def with_one_wording(scores: Sequence[Row]) -> list[Row]:
    """Return the tested rows in which the instruction, or the English one, has a single wording."""
    kept = []
    for rows in grouped(scores, "model", "task", "language", "labels", "metric").values():
        lone = {row["instruction"] for row in rows if row["wordings"] == "1"}
        kept += [row for row in rows if row["versus"] and lone & {row["instruction"], row["versus"]}]
    return kept


def counted_rows(rows: Sequence[Row]) -> list[Row]:
    """Return the rows of single languages that a check rests on. Small sets count only if all are."""
    single = [row for row in rows if row["language"] != MEAN]
    return [row for row in single if large_enough(row)] or single


def _scaled(row: Row, scale: float) -> Difference:
    delta, low, high = (scale * float(row[key]) for key in ("delta", "delta_low", "delta_high"))
    return Difference(delta, low, high, float(row["p_value"]))


def _over_languages(rows: Sequence[Row], counted: Sequence[Row], scale: float) -> Difference:
    means = [row for row in rows if row["language"] == MEAN]
    # A row of means has a bootstrap of its own, in which the languages are independent.
    chosen = means if means and len(means) + len(counted) == len(rows) else counted
    return pool([_scaled(row, scale) for row in chosen])


def pooled_check(effect: str, metric: str, rows: Sequence[Row], above: bool, scale: float = 1) -> Check:
    """Average over languages, then over label sets, tasks and models."""
    counted, columns = counted_rows(rows), ("model", "task", "labels")
    groups = grouped(rows, *columns)
    parts = [_over_languages(groups[key], own, scale) for key, own in grouped(counted, *columns).items()]
    return Check(effect, metric, above, 0, pool(parts), not any(map(large_enough, counted)))
