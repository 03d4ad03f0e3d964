"""Stage: the paper's table as Markdown, which is printed at the end of a run."""

from collections.abc import Mapping, Sequence

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.report.blocks import Cell, Table
from taiyaku.report.markdown import bullets, escape, paragraph, table
from taiyaku.report.translation.filter_page import filter_summary
from taiyaku.report.translation.scores import distinct, fault_table, legend, score_tables, unmeasured_faults
from taiyaku.stats.tables import read_table

STAGE = Stage(
    "translation_table", version=2, change="Stars use the adjusted p, and failed trainings are named."
)

Row = Mapping[str, str]


class StageSettings(Settings):
    formats: list[str]
    """In column order."""


def _marked(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
    # GitHub shows <ins> underlined, and drops <u>.
    return (f"<ins>{text}</ins>" if cell.underline else text) + "*" * cell.star


def _markdown(block: Table) -> str:
    lines = [[_marked(cell) for cell in row] for row in block.cells()]
    return table([escape(name) for name in block.header], lines, block.text_columns)


def _score_blocks(scores: Table) -> list[str]:
    return [
        f"## {escape(scores.caption)}",
        _markdown(scores),
        *(paragraph(escape(note)) for note in scores.notes),
    ]


def _fault_notes(rows: Sequence[Row]) -> list[str]:
    blocks = []
    if faults := fault_table(rows):
        blocks += [f"{faults.caption}:", _markdown(faults)]
    if unmeasured := unmeasured_faults(rows):
        blocks.append(bullets(unmeasured))
    return ["## Faulty outputs", *blocks] if blocks else []


def render(
    rows: Sequence[Row], corpus: Facts, tokens_seen: Mapping[str, int], warnings: Sequence[str] = ()
) -> str:
    """Return the page. `tokens_seen` has an entry for each format, in column order."""
    formats = list(tokens_seen)
    blocks = ["# Translation study", "## Corpus", *filter_summary(corpus)]
    if warnings:
        blocks += ["## Warnings", bullets([escape(warning) for warning in warnings])]
    blocks += [
        "## Continued pre-training",
        table(["", *map(escape, formats)], [["Tokens seen", *(f"{n:,}" for n in tokens_seen.values())]], 1),
    ]
    blocks += _fault_notes(rows)
    # The scores come last, because the end is what a terminal still shows.
    for scores in score_tables(rows, formats).values():
        blocks += _score_blocks(scores)
    return "\n\n".join([*blocks, paragraph(legend(rows))]) + "\n"


def run(settings: StageSettings, job: Job) -> Facts:
    folders = job.inputs.get("pretrained", [])
    if len(folders) != len(settings.formats):
        raise UserError(
            f"--pretrained needs a folder for each of {len(settings.formats)} formats, not {len(folders)}"
        )
    tokens_seen = {
        name: read_record(folder)["facts"].get("tokens_seen", 0)
        for name, folder in zip(settings.formats, folders, strict=True)
    }
    rows = read_table(job.input("scores"))
    records = (read_record(folder) for folder in job.inputs.get("warnings", []))
    warnings = distinct(warning for record in records for warning in record["facts"].get("warnings", []))
    page = render(rows, read_record(job.input("corpus"))["facts"], tokens_seen, warnings)
    (job.out / "table.md").write_text(page, encoding="utf-8")
    return {"scores": len(rows)}
