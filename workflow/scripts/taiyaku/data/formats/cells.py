"""Lines of TSV and CSV cut into cells, with quotes read as quoting only where they are."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.formats.columns import OnEmptyRow, uncounted
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, without_end

NumberedCells = tuple[int, list[str]]

_QUOTED = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_ROW = re.compile(rf'(?:{_QUOTED}|[^"\t]*+)(?:\t(?:{_QUOTED}|[^"\t]*+))*+')
_ROWS_THAT_MAKE_A_HABIT = 3


def split_on_tabs(
    lines: Iterable[str], start: int = 1, on_empty_row: OnEmptyRow = uncounted
) -> Iterator[NumberedCells]:
    """Yield the rows that hold anything, numbered from `start`. Every character but the tab is text."""
    for number, line in enumerate(lines, start):
        if line.strip():
            yield number, without_end(line).split("\t")
        else:
            on_empty_row()


def split_quoted(
    lines: Iterable[str],
    delimiter: str,
    path: Path,
    start: int = 1,
    *,
    padded: bool = False,
    on_empty_row: OnEmptyRow = uncounted,
) -> Iterator[NumberedCells]:
    """Yield the rows that hold anything, each with the line that it starts on."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader(_with_own_line_ends(lines), delimiter=delimiter, strict=True, skipinitialspace=padded)
    first_line = start
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells
            else:
                on_empty_row()
            start = first_line + reader.line_num
    except csv.Error as error:
        cause = str(error).split(" - ")[0]
        raise UserError(
            f"{path}, line {start}: broken quoting ({cause}); put the whole cell in quotes and double "
            "the quotes inside it, or save the file as TSV"
        ) from None


def _with_own_line_ends(lines: Iterable[str]) -> Iterator[str]:
    # Converting a file to Windows line ends also converts the line breaks inside its cells.
    head = list(islice(lines := iter(lines), 100))
    windows = all(line.endswith("\r\n") for line in head if line.endswith("\n"))
    for line in chain(head, lines):
        yield f"{line[:-2]}\n" if windows and line.endswith("\r\n") else line


def _balanced_rows(lines: Iterator[str]) -> Iterator[str]:
    """Join lines until their quotes pair up. A row that never closes comes last, as it is."""
    for line in lines:
        pieces, size, is_open = [line], len(line), line.count('"') % 2
        while is_open and size <= MAX_LINE_CHARACTERS and (more := next(lines, None)) is not None:
            pieces.append(more)
            size += len(more)
            is_open ^= more.count('"') % 2
        yield without_end("".join(pieces))


def has_spreadsheet_quoting(lines: Iterator[str]) -> bool:
    """Say whether every quote in tab-separated lines fits quoting, and some could hardly be text.

    The whole file decides, so that one sentence is never read in two ways. Raw text usually shows itself
    at its first quote.
    """
    needed, all_quoted, commas_quoted, quoted_rows = False, True, True, 0
    for row in _balanced_rows(lines):
        if '"' not in row:
            all_quoted = all_quoted and not row.strip()
            commas_quoted = commas_quoted and "," not in row
            continue
        if not _SPREADSHEET_ROW.fullmatch(row):
            return False
        quoted_rows += 1
        cells, outside = re.findall(_QUOTED, row), re.sub(_QUOTED, "", row)
        needed = needed or _needs_its_quotes(row, cells, outside)
        all_quoted = all_quoted and len(cells) > 1 and not outside.strip("0123456789.-\t")
        # Excel quotes each cell that holds a comma, even between tabs.
        commas_quoted = commas_quoted and "," not in outside and all("," in cell for cell in cells)
    return needed or ((all_quoted or commas_quoted) and quoted_rows >= _ROWS_THAT_MAKE_A_HABIT)


def _needs_its_quotes(row: str, quoted_cells: list[str], outside: str) -> bool:
    if any('""' in cell[1:-1] for cell in quoted_cells):
        return True
    if "\n" not in row:
        return "\t" in outside and any("\t" in cell for cell in quoted_cells)
    # A quotation that opens in one pair and closes in a later one leaves each line a whole row.
    widths = {line.count("\t") for line in row.split("\n") if line.strip()}
    return len(widths) > 1 or outside.count("\t") > max(widths)


def head_of(rows: Iterator[NumberedCells], count: int) -> list[NumberedCells]:
    """Return the first rows, as far as they can be read. This serves for trying a delimiter."""
    head = []
    try:
        for row in islice(rows, count):
            head.append(row)
    except UserError:
        pass
    return head
