"""The table of `taiyaku score`: a row for each system, and a column for each metric."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from taiyaku.data.languages.codes import name_of
from taiyaku.report.blocks import Cell, Table
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.translation.scoring.compare import Row
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import FAULTS, METRICS, quality_metrics
from taiyaku.translation.scoring.score_files import ALL_COLUMNS, ScoredFiles

_NAME, _CAPTION = "scores", "Scores with 95% intervals, "
_MOST_BYTES = 1 << 20

Scores = Mapping[str, Row]
"""One system's, by metric."""


def _score_cell(row: Row, best: float, *, starred: bool) -> Cell:
    spread = "" if row.get("seed_sd") is None else f" ± {row['seed_sd']:.1f}"
    text = f"{row['score']:.1f}{spread} [{row['ci_low']:.1f}, {row['ci_high']:.1f}]"
    return Cell(
        text, row["score"], bold=row["score"] == best, star=starred and is_marked(row.get("p_adjusted", ""))
    )


def _rank_cell(row: Row) -> Cell:
    return Cell("–".join(map(str, dict.fromkeys([row["rank_low"], row["rank_high"]]))))


def _rate_cell(row: Row | None) -> Cell:
    return Cell(f"{row['score']:.1f}%", row["score"]) if row and "score" in row else Cell("")


def _notes(systems: Sequence[Scores], metrics: Sequence[str], *, ranked: bool) -> Iterator[str]:
    first = next(iter(systems[0].values()))
    test = f"at p < {ALPHA} (paired bootstrap, two-sided, with Holm's correction over"
    if ranked:
        pairs = len(systems) * (len(systems) - 1) // 2
        yield (
            "A rank runs from 1 plus the systems that are better to the number of systems less those "
            "that are"
            f" worse, {test} each metric's {pairs} pairs). By {METRICS[metrics[0]].label}, every system of a"
            " cluster is better than every system below it."
        )
    elif metrics and len(systems) > 1:
        yield f"* marks a difference from {first['name']}, up or down, {test} each metric's tests)."
    if any(row["seeds"] > 1 for scores in systems for row in scores.values()):
        yield (
            "A system of several seeds has their mean ± their standard deviation, and its intervals and "
            "tests cover"
            " the luck of the seed. A single file is taken as it is."
        )
    else:
        yield "Intervals and tests cover the sampling of test items, not the luck of a training seed."
    yield f"Rates of faulty outputs are shown where a system has {NOTABLE_RATE:.0f}% or more."
    yield from (f"{METRICS[name].label}: {systems[0][name]['signature']}" for name in metrics)


def files_table(scored: ScoredFiles) -> Table:
    by_name: dict[str, dict[str, Row]] = {}
    for row in scored.first_rows:
        by_name.setdefault(row["name"], {})[row["metric"]] = row
    systems = list(by_name.values())
    metrics = [each.name for each in quality_metrics(systems[0])]
    ranked = "cluster" in scored.columns and bool(metrics)
    notes = list(_notes(systems, metrics, ranked=ranked))
    columns: dict[str, list[Cell]] = {}
    if ranked:
        systems.sort(key=lambda scores: -scores[metrics[0]]["score"])
        columns["Cluster"] = [Cell(str(scores[metrics[0]]["cluster"])) for scores in systems]
    columns["System"] = [Cell(next(iter(scores.values()))["name"]) for scores in systems]
    for metric in metrics:
        rows, label = [scores[metric] for scores in systems], METRICS[metric].label
        best = max(row["score"] for row in rows)
        columns[label] = [_score_cell(row, best, starred=not ranked) for row in rows]
        if ranked:
            columns[f"{label} rank"] = list(map(_rank_cell, rows))
    if any(row["seeds"] > 1 for row in scored.rows):
        columns["Seeds"] = [Cell(str(next(iter(scores.values()))["seeds"])) for scores in systems]
    for fault in FAULTS:
        cells = [_rate_cell(scores.get(fault)) for scores in systems]
        if not metrics or any((cell.value or 0) >= NOTABLE_RATE for cell in cells):
            columns[fault.replace("_", " ").capitalize()] = cells
    direction = " to ".join(map(name_of, scored.test.languages))
    caption = f"{_CAPTION}{direction}, on {len(scored.test.sources):,} segments."
    return Table(_NAME, caption, list(columns), list(zip(*columns.values(), strict=True)), notes, 1 + ranked)


def is_files_table(path: Path) -> bool:
    """Know what this command wrote, in any format, and not a document that a table was pasted into."""
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(_MOST_BYTES).strip()
    # Columns are added from release to release, so an earlier table may lack some.
    names = (
        re.findall(r'"(\w+)":', text.partition("}")[0])
        if text.startswith("[")
        else re.split("[\t,]", text.partition("\n")[0])
    )
    if {"test_set", "system", "metric", "score", "signature"} <= set(names) <= set(ALL_COLUMNS):
        return True
    if text.startswith(_CAPTION):
        return bool(re.search(r"(\|seed:\d+|or more\.)$", text)) and not re.search("(?m)^#", text)
    labels = re.findall(r"\\label\{(.*?)\}", text)
    is_alone = text.startswith((r"\begin{table}", r"\providecommand{\inscript}")) and text.endswith(
        r"\end{table}"
    )
    return is_alone and labels == [f"tab:{_NAME}"] and _CAPTION.replace("%", r"\%") in text
