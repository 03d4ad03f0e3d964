"""Stage: save the figures of the neuron analysis, and write its tables as the page that ends a run."""

from collections.abc import Iterator

from taiyaku.config.job import Facts, Job
from taiyaku.report.blocks import Block, Bullets, Figure, Paragraph, Section, Table
from taiyaku.report.figures import figure_style, save_figure
from taiyaku.report.markdown import bullets, escape, paragraph
from taiyaku.report.neuron_section import Notes, neuron_section
from taiyaku.report.table_files import markdown_table

VERSION = 1

StageSettings = Notes


def _markdown(block: Block, level: int = 1) -> Iterator[str]:
    match block:
        case Section():
            yield f"{'#' * level} {escape(block.title)}"
            for inner in block.blocks:
                yield from _markdown(inner, level + 1)
        case Paragraph():
            yield paragraph(escape(block.text))
        case Bullets():
            yield bullets([escape(item) for item in block.items])
        case Table():
            yield markdown_table(block).rstrip()


def run(settings: Notes, job: Job) -> Facts:
    with figure_style():
        section = neuron_section(job.input("analysed"), settings)
    figures = [block for block in section.walk() if isinstance(block, Figure)]
    for figure in figures:
        save_figure(figure.figure, job.out, figure.name.removeprefix("neurons."))
    page = [*_markdown(section), "The figures are in figures/."]
    (job.out / "table.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    return {"figures": len(figures)}
