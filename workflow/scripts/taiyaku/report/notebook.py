"""What a notebook shows of a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from taiyaku.config.systems import System
from taiyaku.report.blocks import Table
from taiyaku.report.instructions.scores import instruction_tables
from taiyaku.report.page import templates
from taiyaku.report.translation.table import distinct, is_mean, legend, score_tables
from taiyaku.stats.tables import Row, read_table
from taiyaku.translation.scoring.metrics.table import quality_metrics


def _translation_tables(rows: Sequence[Row], systems: Mapping[str, System]) -> list[Table]:
    """Take the metric that the answer rests on, and of many languages only the means."""
    metrics = quality_metrics(row["metric"] for row in rows)
    main = max(metrics, key=lambda each: each.system_rank).name if metrics else None
    directions = {row["direction"] for row in rows if is_mean(row)} or {row["direction"] for row in rows}
    tables = score_tables(rows, systems, distinct(each.format for each in systems.values() if each.format))
    return [table for (metric, way), table in tables.items() if metric == main and way in directions]


def summary_html(results: Path, answer: str, scores: Sequence[Row], systems: Mapping[str, System]) -> str:
    """Without `systems`, the scores are those of the instruction study."""
    tables: list[Table] = []
    if systems:
        tables = _translation_tables(scores, systems)
    elif scores:
        tables = list(
            instruction_tables(scores, read_table(results / "instructions/label_shares.tsv")).values()
        )
    return (
        templates()
        .get_template("notebook.html.jinja")
        .render(
            name=results.name,
            answer=answer.splitlines(),
            tables=tables,
            legend=legend(scores, systems) if systems else "",
        )
    )
