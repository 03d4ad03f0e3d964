"""TSV and CSV as people save them: finds the delimiter, the quoting, the header and the wanted columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, format_suffix, read_ended_lines, without_end
from taiyaku.data.formats.request import COLUMNS_SETTING, EMPTY_ROW, Skip, Warn, uncounted
from taiyaku.data.formats.tables.columns import (
    HEAD_ROWS,
    Field,
    NumberedCells,
    Row,
    TableRequest,
    filled_width,
    is_header,
    is_partial_header,
    positions,
    show,
)

_QUOTED = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_ROW = re.compile(rf'(?:{_QUOTED}|[^"\t]*+)(?:\t(?:{_QUOTED}|[^"\t]*+))*+')
_ROWS_THAT_MAKE_A_HABIT = 3
DELIMITERS = "\t,;|"
_HEAD_LINES = 200
# The first line by which a CSV file tells Excel its delimiter.
_DECLARATION = re.compile(r"sep=([\t,;|])\s*$")


def split_on_tabs(lines: Iterable[str], start: int = 1, skip: Skip = uncounted) -> Iterator[NumberedCells]:
    """Yield the rows that hold anything, numbered from `start`. Every character but the tab is text."""
    for number, line in enumerate(lines, start):
        if line.strip():
            yield number, without_end(line).split("\t")
        else:
            skip(EMPTY_ROW)


def _split_quoted(
    lines: Iterable[str],
    delimiter: str,
    path: Path,
    start: int = 1,
    *,
    padded: bool = False,
    skip: Skip = uncounted,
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
                skip(EMPTY_ROW)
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


def _has_spreadsheet_quoting(lines: Iterator[str]) -> bool:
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


def _head_of(rows: Iterator[NumberedCells], count: int) -> list[NumberedCells]:
    """Return the first rows, as far as they can be read. This serves for trying a delimiter."""
    head = []
    try:
        for row in islice(rows, count):
            head.append(row)
    except UserError:
        pass
    return head


class _Shape(NamedTuple):
    delimiter: str
    start: int
    """The first line that may hold data."""
    positions: Sequence[int | None]
    width: int | None
    """The cells that a row may fill, or None if any number will do."""
    quoted_header: bool = False
    padded: bool = False
    """Whether a space follows each delimiter."""


def _head(lines: Sequence[str], delimiter: str, path: Path) -> list[NumberedCells]:
    rows = split_on_tabs(lines) if delimiter == "\t" else _split_quoted(lines, delimiter, path)
    return _head_of(rows, HEAD_ROWS)


def _shape_under_header(request: TableRequest, lines: Sequence[str]) -> _Shape | None:
    path, fields, headers = request.path, request.fields, []
    for delimiter in DELIMITERS:
        head = _head(lines, delimiter, path)
        if found := next((row for row in head if is_header(fields, row[1])), None):
            headers.append((found[0], -len(found[1]), delimiter, found[1], head))
    if not headers:
        return None
    number, _, delimiter, names, head = min(headers, key=lambda header: header[:2])
    # One sentence of a tab-separated file may well read `English, Japanese`.
    tabs_above = any("\t" in line.strip() for line in lines[:number])
    if tabs_above and delimiter != "\t":
        return None
    if any(filled_width(cells) >= max(filled_width(names), 2) for line, cells in head if line < number):
        request.warn(f"{path}: line {number} was taken as the header, and the lines above it were skipped")
    return _Shape(
        delimiter,
        number + 1 + "".join(names).count("\n"),
        request.positions(names, f"{path}, line {number}"),
        None if all(isinstance(field.column, int) for field in fields) else filled_width(names),
        quoted_header=all(re.fullmatch(r'(".*")?', name) for name in names),
        padded=delimiter != "\t" and len(names) > 1 and all(name.startswith(" ") for name in names[1:]),
    )


def _likeliest_delimiter(path: Path, lines: Sequence[str]) -> str:
    # Outside a .csv file, commas without a header are far likelier to be one language's running text.
    if format_suffix(path) != ".csv":
        return "\t"
    if declared := _DECLARATION.match(lines[0]):
        return declared[1]
    regular_rows = {}
    for delimiter in DELIMITERS:
        widths = Counter(len(cells) for _, cells in _head(lines, delimiter, path) if len(cells) > 1)
        regular_rows[delimiter] = max(widths.values(), default=0)
    best = [delimiter for delimiter in DELIMITERS if regular_rows[delimiter] == max(regular_rows.values())]
    if len(best) > 1 and "\t" not in best:
        raise UserError(
            f"{path}, line 1: the delimiter could be {' or '.join(map(repr, best))}; add a header row"
        )
    return best[0] if regular_rows[best[0]] else ","


def _first_data_row(head: Sequence[NumberedCells], lines: Sequence[str], fields: int) -> NumberedCells | None:
    rows = [
        row for row in head if len(row[1]) >= min(fields, 2) and not _DECLARATION.match(lines[row[0] - 1])
    ]
    if len(rows) > 1 and fields > 1:
        # Spreadsheets pad a title to the table's width, so only the gap below tells it from a half-empty row.
        (number, cells), (following, _) = rows[:2]
        if filled_width(cells) == 1 and following > number + 1 + cells[0].count("\n"):
            return rows[1]
    return rows[0] if rows else None


def _shape_without_header(
    path: Path, lines: Sequence[str], fields: Sequence[Field], by_position: bool, warn: Warn
) -> _Shape:
    delimiter = _likeliest_delimiter(path, lines)
    head = _head(lines, delimiter, path)
    if delimiter == "\t" and _has_spreadsheet_quoting(iter(lines)):
        head = _head_of(_split_quoted(lines, delimiter, path), HEAD_ROWS)
    wanted = " and ".join(str(field.column) for field in fields)
    first = _first_data_row(head, lines, len(fields))
    if first is None:
        if delimiter != "\t":
            # If broken quoting cut the head short, that is the error to show.
            list(islice(_split_quoted(lines, delimiter, path), HEAD_ROWS))
        raise UserError(
            f"{path}, line {head[0][0] if head else 1}: found one column, and no header that names {wanted}; "
            f"separate the columns with tabs, name them with {COLUMNS_SETTING}, or give two aligned files"
        )
    number, cells = first
    where = f"{path}, line {number}"
    if number > head[0][0] and not _DECLARATION.match(lines[0]):
        warn(f"{path}: the lines above line {number} have one column, and were skipped as a title")
    rows = [cells for line, cells in head if line >= number]
    padded = delimiter != "\t" and all(cell.startswith(" ") for cells in rows for cell in cells[1:])
    if all(isinstance(field.column, int) for field in fields):
        return _Shape(delimiter, number, positions(fields, max(rows, key=len), where), None, padded=padded)
    if not by_position or filled_width(cells) > len(fields) or is_partial_header(fields, cells):
        raise UserError(
            f"{where}: cannot tell which columns hold {wanted} among {show(cells)}; "
            f"give their names or numbers with {COLUMNS_SETTING}"
        )
    return _Shape(delimiter, number, list(range(len(fields))), len(fields), padded=padded)


def read_delimited(request: TableRequest) -> Iterator[Row]:
    path, fields, encoding, by_position, complete, warn, skip, extras, _ = request
    lines = list(islice(read_ended_lines(path, encoding), _HEAD_LINES))
    if not any(line.strip() for line in lines) and len(lines) < _HEAD_LINES:
        for _ in lines:
            skip(EMPTY_ROW)
        return
    # UTF-16 without a byte-order mark can pass for UTF-8 in which every other character is NUL.
    if sum(line.count("\0") for line in lines) * 4 > sum(map(len, lines)) > 200:
        raise UserError(f"{path}, line 1: this is not {encoding} text; set `encoding` (--encoding)")
    shape = _shape_under_header(request, lines) or _shape_without_header(
        path, lines, fields, by_position, warn
    )
    for line in lines[: shape.start - 1]:
        if not line.replace(shape.delimiter, "").strip():
            skip(EMPTY_ROW)
    body = islice(read_ended_lines(path, encoding), shape.start - 1, None)
    if (
        shape.delimiter != "\t"
        or shape.quoted_header
        or _has_spreadsheet_quoting(islice(read_ended_lines(path, encoding), shape.start - 1, None))
    ):
        rows = _split_quoted(body, shape.delimiter, path, shape.start, padded=shape.padded, skip=skip)
    else:
        rows = split_on_tabs(body, shape.start, skip)
    places = [*shape.positions, *[None] * (len(fields) + len(extras) - len(shape.positions))]
    needed = max(place or 0 for place in places[: len(fields)]) + 1
    for number, cells in rows:
        if shape.width is not None and len(cells) > shape.width and filled_width(cells) > shape.width:
            raise UserError(
                f"{path}, line {number}: {filled_width(cells)} columns where "
                f"{shape.width} are expected; remove or "
                f"quote the stray {shape.delimiter!r}, or pick columns by number with {COLUMNS_SETTING}"
            )
        if complete and len(cells) < needed:
            raise UserError(f"{path}, line {number}: column {needed} is missing from {show(cells)}")
        yield Row(
            f"line {number}", tuple([None if p is None or p >= len(cells) else cells[p] for p in places])
        )
