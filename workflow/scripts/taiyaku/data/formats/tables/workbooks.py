"""Workbooks of Excel and OpenDocument."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO, seekable_bytes
from taiyaku.data.formats.request import COLUMNS_SETTING, EMPTY_ROW
from taiyaku.data.formats.tables.columns import (
    HEAD_ROWS,
    NumberedCells,
    Row,
    TableRequest,
    filled_width,
    is_header,
    is_partial_header,
    positions,
    show,
)

# The library holds a whole sheet in memory, empty cells included.
MAX_WORKBOOK_BYTES = 500 << 20
MAX_CELLS = 20_000_000


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _cells_spanned(sheet: bytes) -> int:
    corner = re.search(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"', sheet)
    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1])) if corner else 0
    return width * int(corner[2]) if corner else 0


def _check_size(path: Path, stream: Any) -> None:
    size, cells = stream.seek(0, 2), 0
    most = min(MAX_WORKBOOK_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * size))
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as zipped:
            size = sum(info.file_size for info in zipped.infolist())
            sheets = (name for name in zipped.namelist() if name.startswith("xl/worksheets/sheet"))
            cells = max((_cells_spanned(zipped.open(name).read(4096)) for name in sheets), default=0)
    if size > most or cells > MAX_CELLS:
        raise UserError(
            f"{path} is over a workbook's limit of {most >> 20} MiB unpacked, or {MAX_CELLS:,} cells up to a "
            "sheet's last one; save it as CSV"
        )
    stream.seek(0)


class _Layout(NamedTuple):
    first_row: int
    positions: list[int | None]
    has_header: bool


def _rows(sheet: Any) -> Iterator[NumberedCells]:
    # The library starts at the first row, but at the first column that holds anything.
    margin = [""] * sheet.start[1]
    return ((number, margin + list(map(_cell, row))) for number, row in enumerate(sheet.iter_rows(), start=1))


def _layout(sheet: Any, request: TableRequest) -> _Layout:
    fields, where = request.fields, f"{request.path}, sheet {sheet.name}"
    head = list(islice((row for row in _rows(sheet) if filled_width(row[1])), HEAD_ROWS))
    if header := next((row for row in head if is_header(fields, row[1])), None):
        return _Layout(header[0] + 1, request.positions(header[1], f"{where}, row {header[0]}"), True)
    wide = (row for row in head if sum(bool(cell.strip()) for cell in row[1]) >= min(2, len(fields)))
    number, cells = next(wide, (0, []))
    filled = sorted(
        {place for row, cells in head if row >= number for place, cell in enumerate(cells) if cell.strip()}
    )
    if number and all(isinstance(field.column, int) for field in fields):
        filled = positions(fields, cells, f"{where}, row {number}")
    elif (
        not number
        or not request.by_position
        or len(filled) != len(fields)
        or is_partial_header(fields, cells)
    ):
        wanted = " and ".join(str(field.column) for field in fields)
        raise UserError(
            f"{where}: cannot tell which columns hold {wanted} among "
            f"{show(cells or (head or [(0, [])])[0][1])}; "
            f"give their names or numbers with {COLUMNS_SETTING}"
        )
    return _Layout(number, [*filled, *[None] * len(request.extras)], False)


def _chosen(book: Any, request: TableRequest) -> list[tuple[Any, _Layout]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    path, pattern = request.path, request.sheet
    names = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet
        and (
            each.name == pattern
            or (each.visible == SheetVisibleEnum.Visible and fnmatchcase(each.name, pattern or "*"))
        )
    ]
    sheets = [
        sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).start
    ]
    if pattern and not sheets:
        raise UserError(
            f"{path} has no sheet {pattern!r} with anything in it, among {show(book.sheet_names)}"
        )
    fitting, errors = [], []
    for sheet in sheets:
        try:
            fitting.append((sheet, _layout(sheet, request)))
        except UserError as error:
            errors.append(error)
    if errors and (pattern or not fitting):
        raise errors[0]
    if not pattern:
        fitting = [each for each in fitting if each[1].has_header] or fitting
    if len(fitting) > 1 and not pattern:
        raise UserError(
            f"{path}: the sheets {show([sheet.name for sheet, _ in fitting])} all "
            "fit; choose one with `sheet` "
            "(--sheet), or take all with '*'"
        )
    if len(fitting) < len(sheets):
        request.warn(
            f"{path}: only the sheet {fitting[0][0].name} has the wanted columns, and the others were skipped"
        )
    return fitting


def read_workbook(request: TableRequest) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    with seekable_bytes(request.path) as stream:
        try:
            _check_size(request.path, stream)
            sheets = _chosen(CalamineWorkbook.from_filelike(stream), request)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise UserError(f"{request.path} is not readable as a workbook: {error}") from None
    for sheet, layout in sheets:
        rows = _rows(sheet)
        above = [cells for _, cells in islice(rows, layout.first_row - 1)]
        if not layout.has_header and any(map(filled_width, above)):
            request.warn(f"{request.path}: the rows above row {layout.first_row} were skipped as a title")
        for number, cells in rows:
            if filled_width(cells):
                values = (None if place is None else cells[place] for place in layout.positions)
                yield Row(f"sheet {sheet.name}, row {number}", tuple(values))
            else:
                request.skip(EMPTY_ROW)
