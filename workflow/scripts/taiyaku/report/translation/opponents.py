"""The tests of the study's own systems against those that it did not train, as tables."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.report.blocks import Cell, Table, file_name
from taiyaku.report.cells import Line
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.stats.tables import Row, grouped
from taiyaku.stats.verdicts import signed
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.metrics.table import FAULTS, METRICS

RESULTS = ("wins", "ties", "losses")

Records = dict[tuple[str, str, str, str], Counter[str]]
"""By opponent, direction, system and metric."""


def tests_against_untrained(rows: Sequence[Row], systems: Mapping[str, System]) -> list[Row]:
    """`rows` are those of scores.tsv and comparisons.tsv together."""
    tests = [row for row in rows if row["versus"] and row["metric"] not in FAULTS]
    order = {name: place for place, name in enumerate(systems)}
    found = (row for row in tests if not systems[row["versus"]].tuning)
    return sorted(found, key=lambda row: (order[row["system"]], order[row["versus"]]))


def _difference(row: Row | None) -> Cell:
    if row is None:
        return Cell("")
    delta, low, high = (float(row[key]) for key in ("delta", "delta_low", "delta_high"))
    return Cell(f"{signed(delta)} [{signed(low)}, {signed(high)}]", delta, star=is_marked(row["p_adjusted"]))


def opponent_tables(rows: Sequence[Row], systems: Mapping[str, System]) -> dict[tuple[str, str], Table]:
    """Return them by metric and direction. Against a baseline alone, the tables of scores say enough."""
    tests, tables = tests_against_untrained(rows, systems), {}
    if all(row["versus"] == THE_BASELINE.name for row in tests):
        return {}
    note = (
        f"* marks a difference at p < {ALPHA}, after Holm's correction within its family (see "
        "comparisons.tsv)."
        " The intervals are not corrected."
    )
    for (metric, direction), own in grouped(tests, "metric", "direction").items():
        opponents = [name for name in systems if any(row["versus"] == name for row in own)]
        lines: list[Line] = []
        for place, found in sorted(grouped(own, "test_set", "system").items(), key=lambda each: each[0][0]):
            by_opponent = {row["versus"]: row for row in found}
            lines.append([*place, *(_difference(by_opponent.get(name)) for name in opponents)])
        tables[metric, direction] = Table(
            file_name("opponents", metric, direction),
            f"Differences in {METRICS[metric].label}, {direction_name(direction)}, with 95% intervals",
            ["Test set", "System", *(f"minus {name}" for name in opponents)],
            lines,
            [note],
            text_columns=2,
        )
    return tables


def records(rows: Sequence[Row], systems: Mapping[str, System], sets: Collection[tuple[str, str]]) -> Records:
    """Count the tuned systems' results on these test sets, and against a baseline everyone's."""
    found: Records = defaultdict(Counter)
    for row in tests_against_untrained(rows, systems):
        counts = systems[row["system"]].tuning or row["versus"] == THE_BASELINE.name
        if counts and (row["test_set"], row["direction"]) in sets:
            side = "wins" if float(row["delta"]) > 0 else "losses"
            key = row["versus"], row["direction"], row["system"], row["metric"]
            found[key][side if is_marked(row["p_adjusted"]) else "ties"] += 1
    return dict(found)


def opponent_name(name: str) -> str:
    return "the baseline" if name == THE_BASELINE.name else name


def record_tables(found: Records) -> list[Table]:
    metrics, tables = list(dict.fromkeys(key[3] for key in found)), []
    header = [
        "Direction",
        "System",
        *(f"{METRICS[each].label} {result}" for each in metrics for result in RESULTS),
    ]
    note = (
        f"A win or a loss is a test set on which the adjusted p is below {ALPHA}. A tie is any other set, and"
        " does not show that the two are equal."
    )
    for opponent in dict.fromkeys(key[0] for key in found):
        lines: list[Line] = []
        for place in sorted(
            dict.fromkeys(key[1:3] for key in found if key[0] == opponent), key=lambda key: key[0]
        ):
            counts = [found[opponent, *place, metric][result] for metric in metrics for result in RESULTS]
            lines.append([*place, *(Cell(str(count), count) for count in counts)])
        is_baseline = opponent == THE_BASELINE.name
        name = "findings.baseline" if is_baseline else file_name("findings.against", opponent)
        caption = f"Wins, ties and losses against {opponent_name(opponent)}, over the test sets"
        tables.append(Table(name, caption, header, lines, [note], text_columns=2, folded=not is_baseline))
    return tables
