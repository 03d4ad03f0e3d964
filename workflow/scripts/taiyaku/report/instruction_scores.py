"""The instruction paper's tables 1 to 3, which set the models side by side."""

from collections.abc import Sequence

from taiyaku.config.instruction_texts import ENGLISH
from taiyaku.instructions.conditions import MEAN
from taiyaku.report.blocks import Cell, Table
from taiyaku.report.findings.pooling import Row, grouped, is_main
from taiyaku.stats.significance import ALPHA

_STAR = f"* marks a difference from en at p < {ALPHA}, after Holm's correction."
_MEAN = (
    "A mean leaves out English data, and needs its instruction in every other language. The scores by"
    " language have the rest."
)


def _over_languages(rows: Sequence[Row]) -> list[Row]:
    """Keep each task's means, or the rows of its one language."""
    kept = []
    for own in grouped(rows, "task").values():
        languages = {row["language"] for row in own}
        languages = languages - {ENGLISH} or languages
        kept += [row for row in own if row["language"] in (languages if len(languages) == 1 else {MEAN})]
    return kept


def _cell(row: Row, rivals: Sequence[Row]) -> Cell:
    score = float(row["score"])
    star = bool(row["p_adjusted"]) and float(row["p_adjusted"]) < ALPHA
    if row["metric"] == "not_found":
        # A mean over wordings need not be whole.
        count = round(score * int(row["n"]) / 100, 9)
        return Cell(f"{count:.1f}".removesuffix(".0"), count, star=star)
    scores = {float(each["score"]) for each in rivals}
    bold = is_main(row) and len(scores) > 1 and score == max(scores)
    above = is_main(row) and bool(row["delta"]) and float(row["delta"]) > 0
    return Cell(f"{score:.2f}", score, bold=bold, underline=above, star=star)


def _table(
    name: str,
    caption: str,
    rows: Sequence[Row],
    keys: Sequence[str],
    notes: Sequence[str],
    folded: bool = False,
) -> Table:
    models = list(dict.fromkeys(row["model"] for row in rows))
    lines: list[list[Cell | str]] = []
    for place, together in grouped(rows, *keys).items():
        rivals = grouped(together, "model")
        for (instruction,), own in grouped(together, "instruction").items():
            cells = {row["model"]: _cell(row, rivals[row["model"],]) for row in own}
            lines.append([*place, instruction, *(cells.get(model, "") for model in models)])
    words = [key.capitalize() for key in (*keys, "instruction")]
    # A model's folder may be called anything, and two columns cannot share a name.
    header = [*words, *(f"./{model}" if model in words else model for model in models)]
    return Table(f"instructions.{name}", caption, header, lines, notes, len(words), folded)


def instruction_tables(scores: Sequence[Row]) -> dict[str, Table]:
    """Return those of the tables that have rows, by what they show, from instructions/scores.tsv."""
    main = [row for row in scores if is_main(row)]
    off_target = [row for row in scores if row["metric"] == "off_target"]
    not_found = [row for row in scores if row["metric"] == "not_found" and row["language"] != MEAN]
    marks = f"The best instruction for a model is bold, and one above en is underlined. {_STAR}"
    tables = {
        "scores": _table(
            "scores",
            "Accuracy, or macro-F1 where there are labels, as the mean over languages",
            _over_languages(main),
            ("task", "labels"),
            [marks, _MEAN],
        ),
        "by_language": _table(
            "by-language",
            "The scores by language",
            [row for row in main if row["language"] != MEAN],
            ("task", "labels", "language"),
            [marks],
            folded=True,
        ),
        "off_target": _table(
            "off-target",
            "Answers in another language, in percent, as the mean over languages",
            _over_languages(off_target),
            ("task",),
            [_STAR],
        ),
        "not_found": _table(
            "not-found",
            "Answers which say that the passage has none, as a count",
            not_found,
            ("task", "language"),
            [_STAR],
        ),
    }
    return {key: table for key, table in tables.items() if table.rows}
