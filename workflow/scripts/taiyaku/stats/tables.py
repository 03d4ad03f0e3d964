"""Result tables: UTF-8 TSV with a header, numbers at full precision, an empty cell for None."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Row = Mapping[str, str]
"""As it is read."""

# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], delimiter: str = "\t"
) -> None:
    """Write the rows. A column that a row lacks stays empty, and a key that is no column is an error."""
    # A file name given on the command line can hold bytes that are not UTF-8.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        plain, quoted = (
            csv.DictWriter(file, columns, delimiter=delimiter, lineterminator="\n", quoting=quoting)
            for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        )
        plain.writeheader()
        for row in rows:
            # Python 3.11 leaves a lone CR unquoted, and readers take it for the end of the row.
            writer = quoted if any("\r" in str(value) for value in row.values()) else plain
            writer.writerow({column: _cell(value) for column, value in row.items()})


def read_table(path: Path) -> list[dict[str, str]]:
    """Return the rows of a table that `write_table` wrote, every cell as text."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [{column: _text(cell) for column, cell in row.items()} for row in rows]


def read_header(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file, delimiter="\t"), [])


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(column, "") for column in columns)].append(row)
    return dict(groups)
