"""The page of `taiyaku score --report`."""

from collections.abc import Mapping, Sequence
from typing import Any

from taiyaku.report.answer import Part, answer_sections
from taiyaku.report.blocks import Explorer, Paragraph, Section, Table
from taiyaku.report.page import render_page
from taiyaku.report.translation.segment_sets import HOW_TO_READ, segment_set
from taiyaku.stats.comparisons import is_marked
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import FAULTS, quality_metrics
from taiyaku.translation.scoring.score_files import ScoredFiles

Rows = Sequence[Mapping[str, Any]]


def _answer(rows: Rows, best: Mapping[str, Any], label: str) -> Part:
    own = [row for row in rows if row["metric"] == best["metric"]]
    unsure = [row["name"] for row in own[1:] if not is_marked(row["p_adjusted"])]
    steps = []
    if len(own) == 1:
        text = "Nothing was compared with it."
    elif "cluster" in best:
        close = [row["name"] for row in own if row is not best and row["cluster"] == best["cluster"]]
        text = (
            f"Its cluster also holds {', '.join(close)}."
            if close
            else "It beats every other by more than chance."
        )
    elif best is own[0]:
        text = (
            f"{', '.join(unsure)} may be as good." if unsure else "It beats every other by more than chance."
        )
    else:
        lead = "more than chance" if is_marked(best["p_adjusted"]) else "within what chance would give"
        text = f"Its lead over {own[0]['name']}, {best['delta']:.1f}, is {lead}."
        if len(own) > 2:
            text += " It was not tested against the others."
            steps.append("Add --all-pairs, to test every system against every other.")
    if faults := [
        f"{row['metric']} {row['score']:.0f}%"
        for row in rows
        if row["name"] == best["name"] and row["metric"] in FAULTS and row.get("score", 0) >= NOTABLE_RATE
    ]:
        text += f" It has faults: {', '.join(faults)}."
        steps.append("Read the faulty outputs in the explorer.")
    return Part(Paragraph(text, lead=f"{best['name']} has the highest {label}, {best['score']:.1f}."), steps)


def files_page(scored: ScoredFiles, table: Table, warnings: Sequence[str]) -> str:
    """`table` is the one that the command prints."""
    rows, name = scored.first_rows, scored.rows[0]["test_set"]
    answer, explorer = answer_sections([], warnings), []
    if metrics := quality_metrics(row["metric"] for row in rows):
        chooser = max(metrics, key=lambda each: each.system_rank)
        own = [row for row in rows if row["metric"] == chooser.name]
        best = max(own, key=lambda row: row["score"])
        answer = answer_sections([_answer(rows, best, chooser.label)], warnings)
        segments = segment_set(
            f"{name}, {rows[0]['direction']}",
            scored.test,
            max(metrics, key=lambda each: each.sentence_rank),
            list(scored.outputs),
            scored.outputs.__getitem__,
            contrasted=(best["name"], own[-1 if best is own[0] else 0]["name"]),
        )
        note = HOW_TO_READ + " A folder is shown by its first file." * any(row["seeds"] > 1 for row in rows)
        explorer = [Section("Explorer", [Explorer("translations", "Test set", "System", [segments], note)])]
    return render_page(name, [*answer, Section("Scores", [table]), *explorer])
