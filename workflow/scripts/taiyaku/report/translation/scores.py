"""The translation paper's tables of scores, and the rates of faulty outputs that a score alone would hide."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import BASELINE, RATES
from taiyaku.config.systems import UNTUNED
from taiyaku.report.blocks import Cell, Table, file_name
from taiyaku.stats.comparisons import ALPHA
from taiyaku.translation.scoring.failed_training import failed_training, failure_notes

_METRICS = {"bleu": "BLEU", "chrf": "chrF", "comet": "COMET"}

Row = Mapping[str, str]

NOTABLE_RATE = 5.0

Faults = Mapping[tuple[str, str], Mapping[str, float]]
"""By system and direction, and then by rate."""


def metric_name(metric: str) -> str:
    return _METRICS[metric]


def direction_name(direction: str) -> str:
    return direction.replace("-", " to ")


def distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def is_tuned(system: str) -> bool:
    return system != BASELINE and system.partition(".")[0] != UNTUNED


def _cell(row: Row | None, best: float) -> Cell:
    if row is None:
        return Cell("")
    score = float(row["score"])
    if failed_training(row):
        return Cell(f"{score:.1f} (failed)")
    above = bool(row["delta"]) and float(row["delta"]) > 0
    star = above and float(row["p_adjusted"]) < ALPHA
    return Cell(f"{score:.1f}", score, bold=score == best and best > 0, underline=above, star=star)


def _caption(row: Row) -> str:
    """Name a table's metric and direction, and the setting that can double its scores."""
    signature = dict(field.partition(":")[::2] for field in row["signature"].split("|"))
    detail = ""
    if row["metric"] == "bleu":
        detail = f" (tokenizer {signature['tok']})"
    elif row["metric"] == "comet":
        detail = f" ({signature['model']})"
    return f"{metric_name(row['metric'])}, {direction_name(row['direction'])}{detail}"


def _without_baseline(rows: Sequence[Row]) -> list[str]:
    """Say which rows of a table the baseline missed, as their marks mean something else."""
    covered = {row["test_set"] for row in rows if row["system"] == BASELINE}
    missed = [row for row in rows if row["test_set"] not in covered]
    if not missed:
        return []
    text = f"No baseline for {', '.join(distinct(row['test_set'] for row in missed))}."
    if opponents := distinct(row["versus"] for row in missed if row["versus"]):
        text += f" The marks there compare with {' and '.join(opponents)}."
    return [text]


def _score_table(rows: Sequence[Row], formats: Sequence[str], notes: Sequence[str]) -> Table:
    """Lay out one metric in one direction. A system without a tuning stands in every tuning's row."""
    found = {(row["test_set"], row["system"]): row for row in rows}
    untuned = distinct(row["system"] for row in rows if not is_tuned(row["system"]))
    tunings = distinct(row["system"].partition(".")[2] for row in rows if is_tuned(row["system"]))
    lines: list[list[Cell | str]] = []
    for test_set in distinct(row["test_set"] for row in rows):
        for tuning in tunings or [""]:
            systems = untuned + [f"{name}.{tuning}" for name in formats]
            line = [found.get((test_set, system)) for system in systems]
            if any(line):
                best = max(
                    (float(row["score"]) for row in line if row and not failed_training(row)), default=0
                )
                lines.append([test_set, tuning, *(_cell(row, best) for row in line)])
    # A format may be called anything, and two columns cannot share a name.
    columns = [f"{name} (format)" if name in ("Tuning", BASELINE) else name for name in formats]
    name = file_name("scores", rows[0]["metric"], rows[0]["direction"])
    return Table(name, _caption(rows[0]), ["Test set", "Tuning", *untuned, *columns], lines, notes, 2)


def score_tables(rows: Sequence[Row], formats: Sequence[str]) -> dict[tuple[str, str], Table]:
    """Return the tables by metric and direction, from the rows of scores.tsv."""
    has_baseline = any(row["system"] == BASELINE for row in rows)
    tables = {}
    for metric in distinct(row["metric"] for row in rows if row["metric"] not in RATES):
        for direction in distinct(row["direction"] for row in rows):
            own = [row for row in rows if (row["metric"], row["direction"]) == (metric, direction)]
            notes = [*failure_notes(own), *(_without_baseline(own) if has_baseline else [])]
            tables[metric, direction] = _score_table(own, formats, notes)
    return tables


def legend(rows: Sequence[Row]) -> str:
    opponents = distinct(row["versus"].partition(".")[0] for row in rows if row["versus"])
    text = "The best score of a row is bold."
    if opponents:
        names = [
            "the baseline" if name == BASELINE else f"{name} under the same tuning"
            for name in sorted(opponents, key=lambda name: (name != BASELINE, name != ORIGINAL))
        ]
        text += (
            f" Each system is compared with {', or where that is missing with '.join(names)}."
            f" A score above it is underlined, and * marks one that is above it at p < {ALPHA}"
            " (paired bootstrap, two-sided, after Holm's correction). Tests and intervals cover the sampling"
            " of test items, not the luck of the training seed. scores.tsv has the intervals and the raw"
            " p-values, and comparisons.tsv the other pairs."
        )
    return text


def notable_faults(rows: Sequence[Row]) -> Faults:
    """Give each system's highest rates over the test sets, so that many sets do not make many lines."""
    highest: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in rows:
        if row["metric"] in RATES and row["score"] and float(row["score"]) >= NOTABLE_RATE:
            rates = highest[row["system"], row["direction"]]
            rates[row["metric"]] = max(float(row["score"]), rates.get(row["metric"], 0))
    return dict(highest)


def fault_table(rows: Sequence[Row]) -> Table | None:
    lines: list[list[Cell | str]] = [
        [*key, fault, Cell(f"{rate:.0f}%", rate)]
        for key, rates in notable_faults(rows).items()
        for fault, rate in rates.items()
    ]
    caption = f"Rates of {NOTABLE_RATE:.0f}% or more, each on the test set where it is highest"
    header = ["System", "Direction", "Fault", "Rate"]
    return Table("faults", caption, header, lines, text_columns=3) if lines else None


def unmeasured_faults(rows: Sequence[Row]) -> list[str]:
    unknown = distinct(row["direction"] for row in rows if row["metric"] == "off_target" and not row["score"])
    return [
        f"{direction}: no off_target rate, as fastText does not know the target." for direction in unknown
    ]
