"""Lines of TSV and CSV cut into cells, with quotes read as quoting only where they are."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.lines import MAX_LINE_CHARACTERS, read_ended_lines, without_end

NumberedCells = tuple[int, list[str]]

_QUOTED = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_ROW = re.compile(rf'(?:{_QUOTED}|[^"\t]*+)(?:\t(?:{_QUOTED}|[^"\t]*+))*+')
_ALL_QUOTED_ROW = re.compile(rf"{_QUOTED}(?:\t(?:{_QUOTED}|[0-9.]*+))++")


def _filled(rows: Iterable[NumberedCells]) -> Iterator[NumberedCells]:
    return (row for row in rows if any(map(str.strip, row[1])))


def split_on_tabs(lines: Iterable[str]) -> Iterator[NumberedCells]:
    """Yield the rows that hold anything. Every character but the tab is text."""
    return _filled((number, without_end(line).split("\t")) for number, line in enumerate(lines, start=1))


def split_quoted(
    lines: Iterable[str], delimiter: str, path: Path, *, padded: bool = False
) -> Iterator[NumberedCells]:
    """Yield the rows that hold anything, each with the line that it starts on."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader(_with_own_line_ends(lines), delimiter=delimiter, strict=True, skipinitialspace=padded)
    start = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        cause = str(error).split(" - ")[0]
        raise UserError(
            f"{path}, line {start}: broken quoting ({cause}); put the whole cell in quotes and double "
            "the quotes inside it, or save the file as TSV"
        ) from None


def _with_own_line_ends(lines: Iterable[str]) -> Iterator[str]:
    # Converting a file to Windows line ends also converts the line breaks inside its cells.
    windows = None
    for line in lines:
        windows = line.endswith("\r\n") if windows is None else windows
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


def has_spreadsheet_quoting(path: Path, encoding: str) -> bool:
    """Say whether every quote in a tab-separated file fits quoting, and some could hardly be text.

    The whole file decides, so that one sentence is never read in two ways. Raw text usually shows itself
    at its first quote.
    """
    clear, all_quoted, rows = False, True, 0
    for row in _balanced_rows(read_ended_lines(path, encoding)):
        if '"' not in row:
            # A header is often left bare above quoted rows.
            all_quoted = all_quoted and (rows == 0 or not row.strip())
        elif not _SPREADSHEET_ROW.fullmatch(row):
            return False
        else:
            all_quoted = all_quoted and _ALL_QUOTED_ROW.fullmatch(row.lstrip("0123456789\t")) is not None
            clear = clear or _needs_its_quotes(row)
        rows += "\t" in row
    return clear or (all_quoted and rows > 2)


def _needs_its_quotes(row: str) -> bool:
    cells = [cell[1:-1] for cell in re.findall(_QUOTED, row)]
    if any('""' in cell for cell in cells):
        return True
    if "\n" not in row:
        return any("\t" in cell for cell in cells) and "\t" in re.sub(_QUOTED, "", row)
    # A quotation that opens in one pair and closes in a later one leaves each line a whole pair.
    widths = {line.count("\t") for line in row.split("\n") if line.strip()}
    return widths != {re.sub(_QUOTED, "", row).count("\t")}


def head_of(rows: Iterator[NumberedCells], count: int) -> list[NumberedCells]:
    """Return the first rows, as far as they can be read. This serves for trying a delimiter."""
    head = []
    try:
        for row in islice(rows, count):
            head.append(row)
    except UserError:
        pass
    return head
