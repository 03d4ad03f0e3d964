"""Markdown that also reads well as plain text in a terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from taiyaku.report.blocks import Cell, Table, visible

WIDTH = 100


def escape(text: str) -> str:
    """Keep a user's text from turning into markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def plain(line: str) -> str:
    """Return the text of a line whose only markup is `escape`'s and code spans."""
    return re.sub(r"\\(.)|`", r"\1", line)


def paragraph(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def bullets(items: Sequence[str]) -> str:
    return "\n".join("- " + paragraph(item).replace("\n", "\n  ") for item in items)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Lay out a table with aligned columns: the first `text_columns` to the left, the rest to the right."""
    widths = [max(3, *map(_width, column)) for column in zip(header, *rows, strict=True)]
    rule = [
        "-" * width if index < text_columns else "-" * (width - 1) + ":" for index, width in enumerate(widths)
    ]
    lines = []
    for row in (header, rule, *rows):
        cells = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - _width(cell))
            cells.append(cell + padding if index < text_columns else padding + cell)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _shown(text: str) -> str:
    return escape(visible(text))


def _cell(cell: Cell) -> str:
    text = _shown(cell.text)
    if cell.bold and text:
        text = f"**{text}**"
    if cell.underline:
        text = f"<ins>{text}</ins>"
    return text + ("\\*" if cell.star else "")


def _line(text: str) -> str:
    """Escape also what starts a heading, a list or a rule."""
    return re.sub(r"^(?:[#+=-]|\d+[.)])", lambda start: f"{start[0][:-1]}\\{start[0][-1]}", _shown(text))


def markdown_table(block: Table) -> str:
    rows = [[_cell(cell) for cell in row] for row in block.cells()]
    grid = table([_shown(name) for name in block.header], rows, block.text_columns)
    return "\n\n".join([_line(block.caption), grid, *map(_line, block.notes)]) + "\n"
