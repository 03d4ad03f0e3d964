"""Formats that name each value: JSON Lines, a JSON list, and Parquet."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.config.errors import UserError
from taiyaku.data.formats.columns import HEAD_ROWS, Field, OnEmptyRow, Row, plain_name, positions, uncounted
from taiyaku.data.formats.lines import (
    ALWAYS_UNPACKED_BYTES,
    MAX_UNPACKING_RATIO,
    open_bytes,
    read_lines,
    read_start,
)

MAX_JSON_CHARACTERS = 200_000_000
_PARQUET_BATCH_ROWS = 512

PlacedRecord = tuple[str, Any]

# A segment such as 1.50 keeps its spelling.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}: not valid JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise UserError(f"{path}, line {first_line}: the JSON is nested too deeply") from None


def json_records(path: Path, encoding: str, on_empty_row: OnEmptyRow = uncounted) -> Iterator[PlacedRecord]:
    """Yield the items of a JSON list, or the value on each line. Numbers come as text."""
    if re.match(r"\s*\[\s*[{\]]", read_start(path, 4096, encoding)):
        text = read_start(path, MAX_JSON_CHARACTERS + 2, encoding)
        if len(text) > MAX_JSON_CHARACTERS:
            raise UserError(f"{path} is over the limit of {MAX_JSON_CHARACTERS:,} characters; use JSON Lines")
        yield from ((f"item {n}", item) for n, item in enumerate(_parse(text, path, 1), start=1))
        return
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            yield f"line {number}", _parse(line, path, number)
        else:
            on_empty_row()


def _flatten(path: Path, place: str, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise UserError(f'{path}, {place}: expected an object with named values, such as {{"en": ...}}')
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": nested for inner, nested in value.items()})
        else:
            flat[key] = value
    return flat


def pick_values(
    path: Path, records: Iterable[PlacedRecord], fields: Sequence[Field], *, complete: bool
) -> Iterator[Row]:
    """Take the fields from each record. A value one level down is named like `translation.en`."""
    flat = ((place, _flatten(path, place, record)) for place, record in records)
    head = list(islice(flat, HEAD_ROWS))
    if not head:
        return
    names = list(head[0][1])
    for _, record in head[1:]:
        known = set(map(plain_name, names))
        names += [key for key in record if plain_name(key) not in known]
    keys = [names[position] for position in positions(fields, names, f"{path}, {head[0][0]}")]
    for place, record in chain(head, flat):
        if not all(key in record for key in keys):
            respelt = {plain_name(key): value for key, value in record.items()}
            record = {key: respelt[plain_name(key)] for key in keys if plain_name(key) in respelt}
            if complete and (missing := [key for key in keys if key not in record]):
                raise UserError(f"{path}, {place}: {missing[0]!r} is missing")
        yield Row(place, tuple(record.get(key) for key in keys))


def _flat_columns(schema: pa.Schema) -> list[tuple[str, str | None]]:
    columns: list[tuple[str, str | None]] = []
    for column in schema:
        inner = [field.name for field in column.type] if pa.types.is_struct(column.type) else [None]
        columns += [(column.name, name) for name in inner]
    return columns


def read_parquet(path: Path, fields: Sequence[Field]) -> Iterator[Row]:
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(path))
        if not stream.seekable():
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, unpacked)
            stream = unpacked
        try:
            yield from _parquet_rows(
                path, pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20), fields
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{path} is not readable as Parquet: {str(error).splitlines()[0]}") from None


def _parquet_rows(path: Path, table: pq.ParquetFile, fields: Sequence[Field]) -> Iterator[Row]:
    size = sum(table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups))
    if size > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size):
        raise UserError(
            f"{path} unpacks to over {MAX_UNPACKING_RATIO} times its size, which real text does not"
        )
    columns = _flat_columns(table.schema_arrow)
    names = [outer if inner is None else f"{outer}.{inner}" for outer, inner in columns]
    wanted = [columns[position] for position in positions(fields, names, str(path))]
    outers = list(dict.fromkeys(outer for outer, _ in wanted))
    number = 0
    for batch in table.iter_batches(_PARQUET_BATCH_ROWS, columns=outers, use_threads=False):
        values = {outer: batch[outer].to_pylist() for outer in outers}
        picked = [
            values[outer] if inner is None else [(cell or {}).get(inner) for cell in values[outer]]
            for outer, inner in wanted
        ]
        for cells in zip(*picked, strict=True):
            number += 1
            yield Row(f"row {number}", cells)
