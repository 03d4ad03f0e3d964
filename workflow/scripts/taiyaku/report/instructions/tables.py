"""Stage: the paper's tables 1 to 3 as Markdown, which is printed at the end of a run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.instructions.findings import is_main
from taiyaku.instructions.records import INSTRUCTIONS, MEAN, Condition
from taiyaku.report.instructions.scores import instruction_notes, one_wording_notes
from taiyaku.report.markdown import bullets, escape, paragraph, table
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.stats.tables import Row, read_table

STAGE = Stage(
    "instruction_tables", version=2, change="A test of one wording is said to be about that wording."
)

Line = Mapping[str, Sequence[Row]]
"""The rows of one task, language and label set, by instruction."""

_LEGEND = (
    "Scores are accuracy, or macro-F1 where there are labels, with 95% intervals. The best of a row is "
    "**bold**. p is that of the difference from `en` (paired bootstrap, two-sided, after Holm's correction), "
    f"and * marks p < {ALPHA}. The scores' intervals cover the sampling of instances. With several wordings, "
    "a score is their mean, and p also covers the choice of wordings. Nothing covers the choice of solved "
    "examples or the luck of sampling. "
    "A mean leaves out English data, and needs its condition in every other language. scores.tsv has the "
    "differences and their intervals, and comparisons.tsv the other pairs."
)


class StageSettings(Settings):
    remarks: list[tuple[Condition, str]] = Field([])
    """What to know about the conditions' texts, such as who wrote them."""
    not_run: list[tuple[Condition, str]] = Field([])
    """The conditions that lack a text, each with the reason."""


def _lines(rows: Iterable[Row]) -> dict[tuple[str, str, str], Line]:
    lines: dict[tuple[str, str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        lines[row["task"], row["language"], row["labels"]][row["instruction"]].append(row)
    return {key: dict(line) for key, line in lines.items()}


def _table(rows: Sequence[Row], columns: Sequence[str], cells: Callable[[Line], list[str]]) -> str:
    width = 3 if any(row["labels"] for row in rows) else 2
    lines = [
        [*map(escape, key[:width]), next(iter(line.values()))[0]["n"], *cells(line)]
        for key, line in _lines(rows).items()
    ]
    return table([*("Task", "Language", "Labels")[:width], "n", *columns], lines, text_columns=width)


def _present(rows: Sequence[Row]) -> list[str]:
    return [name for name in INSTRUCTIONS if any(row["instruction"] == name for row in rows)]


def _section(heading: str, rows: Sequence[Row], cell: Callable[[Sequence[Row]], str]) -> list[str]:
    """Lay out a table with a column for each instruction, or nothing if there are no rows."""
    names = _present(rows)
    if not rows:
        return []
    return [heading, _table(rows, names, lambda line: [cell(line[n]) if n in line else "" for n in names])]


def _estimate(rows: Sequence[Row], *, as_count: bool = False, best: float | None = None) -> str:
    (row,) = rows
    scale = int(row["n"]) / 100 if as_count else 1
    score, low, high = (f"{float(row[key]) * scale:.1f}" for key in ("score", "ci_low", "ci_high"))
    if as_count:
        score, low, high = (text.removesuffix(".0") for text in (score, low, high))
    if best and float(row["score"]) == best:
        score = f"**{score}**"
    return f"{score} [{low}, {high}]" + ("*" if is_marked(row["p_adjusted"]) else "")


def _p_value(row: Row) -> str:
    return "<0.001" if float(row["p_adjusted"]) < 0.001 else f"{float(row['p_adjusted']):.3f}"


def _score_table(rows: Sequence[Row]) -> str:
    others = _present(rows)[1:]

    def cells(line: Line) -> list[str]:
        scores = {float(row["score"]) for (row,) in line.values()}
        best = max(scores) if len(scores) > 1 else None
        filled = [_estimate(line["en"], best=best)]
        for name in others:
            absent = "" if line["en"][0]["language"] in (MEAN, "en") else "not run"
            filled += (
                [_estimate(line[name], best=best), _p_value(line[name][0])] if name in line else [absent, ""]
            )
        return filled

    return _table(rows, ["en", *(column for name in others for column in (name, "p"))], cells)


def _wording_table(rows: Sequence[Row]) -> list[str]:
    several = {(row["task"], row["language"]) for row in rows if row["wording"] != "1"}
    rows = [row for row in rows if (row["task"], row["language"]) in several]
    names = _present(rows)

    def cells(line: Line) -> list[str]:
        scores = {name: sorted(float(row["score"]) for row in each) for name, each in line.items()}
        best = [
            name
            for name, own in scores.items()
            if len(scores) > 1 and all(own[0] > rival[-1] for other, rival in scores.items() if other != name)
        ]
        spreads = {name: f"{own[0]:.1f} to {own[-1]:.1f} ({len(own)})" for name, own in scores.items()}
        return [*(spreads.get(name, "") for name in names), *(best or ["none"])]

    if not rows:
        return []
    heading = "### Spread between wordings: lowest to highest score (number of wordings)"
    return [heading, _table(rows, [*names, "Best under every wording"], cells)]


def _shares(rows: Sequence[Row]) -> str:
    return ", ".join(
        f"{escape(row['label'])} {float(row['predicted']):.0f}" for row in rows if float(row["predicted"])
    )


def _model_blocks(scores: Sequence[Row], wordings: Sequence[Row], shares: Sequence[Row]) -> list[str]:
    def of(metric: str) -> list[Row]:
        return [row for row in scores if row["metric"] == metric]

    counted = [row for row in of("not_found") if row["language"] != MEAN]
    return [
        *_section("### Outputs equal to those under `en`, in percent", of("same_output"), _estimate),
        *_section("### Answers in another language, in percent", of("off_target"), _estimate),
        *_section(
            "### Answers which say that the passage has none, as a count",
            counted,
            lambda rows: _estimate(rows, as_count=True),
        ),
        *_section("### Predicted labels, in percent", shares, _shares),
        *_wording_table([row for row in wordings if is_main(row)]),
        # The scores come last, because the end is what a terminal still shows.
        "### Scores",
        _score_table([row for row in scores if is_main(row)]),
        *map(paragraph, map(escape, one_wording_notes(scores))),
    ]


def run(settings: StageSettings, job: Job) -> Facts:
    folder = job.input("compared")
    tables = [read_table(folder / f"{name}.tsv") for name in ("scores", "wordings", "label_shares")]
    notes = instruction_notes(read_record(folder)["facts"], settings.remarks, settings.not_run)
    blocks = ["# Instruction study", bullets(notes)]
    for model in dict.fromkeys(row["model"] for row in tables[0]):
        own = [[row for row in rows if row["model"] == model] for rows in tables]
        blocks += [f"## {escape(model)}", *_model_blocks(*own)]
    (job.out / "table.md").write_text("\n\n".join([*blocks, paragraph(_LEGEND)]) + "\n", encoding="utf-8")
    return {"scores": len(tables[0])}
