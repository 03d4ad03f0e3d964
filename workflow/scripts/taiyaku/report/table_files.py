"""A table as TSV, Markdown and LaTeX."""

import re
from pathlib import Path

from taiyaku.report import markdown
from taiyaku.report.blocks import Cell, Table, visible
from taiyaku.report.latex import latex_table
from taiyaku.stats.tables import write_table


def _escape(text: str) -> str:
    return markdown.escape(visible(text))


def _markdown_cell(cell: Cell) -> str:
    text = _escape(cell.text)
    if cell.bold and text:
        text = f"**{text}**"
    if cell.underline:
        text = f"<ins>{text}</ins>"
    return text + ("\\*" if cell.star else "")


def _markdown_line(text: str) -> str:
    """Escape also what starts a heading, a list or a rule."""
    return re.sub(r"^(?:[#+=-]|\d+[.)])", lambda start: f"{start[0][:-1]}\\{start[0][-1]}", _escape(text))


def markdown_table(table: Table) -> str:
    rows = [[_markdown_cell(cell) for cell in row] for row in table.cells()]
    grid = markdown.table([_escape(name) for name in table.header], rows, table.text_columns)
    return "\n\n".join([_markdown_line(table.caption), grid, *map(_markdown_line, table.notes)]) + "\n"


def _write_tsv(table: Table, path: Path) -> None:
    # `write_table` guards its cells against being run as formulas, but trusts its header.
    columns = [re.sub(r"^(?='*[=+\-@])", "'", visible(name)) for name in table.header]
    rows = (
        [visible(cell.text) if cell.value is None else cell.value for cell in row] for row in table.cells()
    )
    write_table(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))


def write_table_files(table: Table, folder: Path) -> None:
    _write_tsv(table, folder / f"{table.name}.tsv")
    (folder / f"{table.name}.md").write_text(markdown_table(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(latex_table(table), encoding="utf-8")
