"""Pairs written for people and other programs: Parquet, JSON Lines or TSV."""

import csv
import io
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.config.errors import UserError
from taiyaku.data.destinations import Destination, Kind
from taiyaku.data.formats.lines import read_lines

Record = Mapping[str, str | float]

DOCUMENT = "document"
"""The column that is added where the records have it."""

_ROWS_PER_BATCH = 20_000
_BREAKS_ROWS = re.compile(r"[\t\n\r]")
# JSON allows these unescaped, but str.splitlines and some editors end a line at them.
_UNICODE_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _write_parquet(records: Iterator[Record], columns: Sequence[str], path: Path) -> int:
    batch = list(islice(records, _ROWS_PER_BATCH))
    numeric = {name for name in columns if batch and not isinstance(batch[0][name], str)}
    schema = pa.schema([(name, pa.float64() if name in numeric else pa.string()) for name in columns])
    count = 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        while batch:
            writer.write_table(
                pa.table([[record[name] for record in batch] for name in columns], schema=schema)
            )
            count += len(batch)
            batch = list(islice(records, _ROWS_PER_BATCH))
    return count


def _write_jsonl(records: Iterator[Record], columns: Sequence[str], path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records:
            line = json.dumps({name: record[name] for name in columns}, ensure_ascii=False)
            file.write(line.translate(_UNICODE_LINE_ENDS) + "\n")
            count += 1
    return count


def _tsv_line(cells: Iterable[str], quoting: Literal[0, 1] = csv.QUOTE_MINIMAL) -> str:
    # The writer quotes a CR only if its own line end holds one, so that end is swapped afterwards.
    line = io.StringIO()
    csv.writer(line, csv.excel_tab, quoting=quoting).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _write_tsv(records: Iterator[Record], columns: Sequence[str], path: Path) -> int:
    count, breaks_rows = 0, False
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as body:
        for record in records:
            cells = [str(record[name]) for name in columns]
            breaks_rows = breaks_rows or any(map(_BREAKS_ROWS.search, cells))
            body.write(_tsv_line(cells))
            count += 1
        body.seek(0)
        with path.open("w", encoding="utf-8", newline="") as file:
            # A quoted line break can look like a quotation over two pairs. A quoted header settles it.
            file.write(_tsv_line(columns, csv.QUOTE_ALL if breaks_rows else csv.QUOTE_MINIMAL))
            shutil.copyfileobj(body, file)
    return count


def _parquet_fields(path: Path) -> Iterable[str]:
    names: list[str] = pq.read_schema(path).names
    return names


def _jsonl_fields(path: Path) -> Iterable[str]:
    record = json.loads(next(read_lines(path), ""))
    return record if isinstance(record, dict) else ()


def _tsv_fields(path: Path) -> Iterable[str]:
    return [name.strip('"') for name in next(read_lines(path), "").split("\t")]


_FORMATS = {
    ".parquet": (_write_parquet, _parquet_fields),
    ".jsonl": (_write_jsonl, _jsonl_fields),
    ".tsv": (_write_tsv, _tsv_fields),
}


class PairsFile(Destination):
    """A file of pairs to write. It may replace one of its format that has the same columns."""

    def __init__(self, out: Path, columns: Sequence[str], inputs: Iterable[Path] = ()) -> None:
        if out.suffix.lower() not in _FORMATS:
            raise UserError(f"--out must end in .parquet, .jsonl or .tsv, not {out}")
        self._columns = columns
        self._write, fields = _FORMATS[out.suffix.lower()]
        name = f"a file of pairs with the columns {', '.join(columns)}"
        super().__init__(out, Kind(name, lambda path: set(fields(path)) - {DOCUMENT} == set(columns)), inputs)

    def write(self, records: Iterable[Record]) -> int:
        """Write the records, and count them."""
        first = list(islice(remaining := iter(records), 1))
        columns = [*self._columns, *(DOCUMENT for record in first if DOCUMENT in record)]
        with self.writing() as path:
            return self._write(chain(first, remaining), columns, path)
