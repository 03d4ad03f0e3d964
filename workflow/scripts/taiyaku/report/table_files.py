"""A table as a file, in the format that its extension names. The studies and `taiyaku score` share this."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.report.blocks import Table, visible
from taiyaku.report.latex import latex_table
from taiyaku.report.markdown import markdown_table
from taiyaku.stats.tables import write_table


class Records(NamedTuple):
    """What programs get in place of the table that readers see: numbers at full precision."""

    columns: Sequence[str]
    rows: Sequence[Mapping[str, object]]


Format = Callable[[Path, Table, Records], object]


def records_of(table: Table) -> Records:
    # `write_table` guards its cells against being run as formulas, but trusts its header.
    columns = [re.sub(r"^(?='*[=+\-@])", "'", visible(name)) for name in table.header]
    rows = (
        [visible(cell.text) if cell.value is None else cell.value for cell in row] for row in table.cells()
    )
    return Records(columns, [dict(zip(columns, row, strict=True)) for row in rows])


def _delimited(delimiter: str, path: Path, _: Table, records: Records) -> None:
    write_table(path, *records, delimiter=delimiter)


def _json(path: Path, _: Table, records: Records) -> None:
    def cell(value: object) -> object:
        """JSON has no infinity."""
        return None if value == "" or (isinstance(value, float) and not math.isfinite(value)) else value

    rows = [{column: cell(row.get(column)) for column in records.columns} for row in records.rows]
    text = json.dumps(rows, ensure_ascii=False, indent=1, default=lambda number: number.item())
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def _for_readers(write: Callable[[Table], str], path: Path, table: Table, _: Records) -> None:
    path.write_text(write(table), encoding="utf-8")


FORMATS: dict[str, Format] = {
    ".tsv": partial(_delimited, "\t"),
    ".csv": partial(_delimited, ","),
    ".json": _json,
    ".md": partial(_for_readers, markdown_table),
    ".tex": partial(_for_readers, latex_table),
}


def format_of(path: Path) -> Format:
    """A name without an extension, such as /dev/stdout, gets TSV."""
    if (suffix := path.suffix.lower() or ".tsv") not in FORMATS:
        raise UserError(f"--out: {path.suffix} is no format of tables; end the name in {', '.join(FORMATS)}")
    return FORMATS[suffix]
