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
from taiyaku.data.formats.columns import (
    HEAD_ROWS,
    Field,
    OnEmptyRow,
    Row,
    TableRequest,
    plain_name,
    positions,
    uncounted,
)
from taiyaku.data.formats.lines import (
    ALWAYS_UNPACKED_BYTES,
    MAX_UNPACKING_RATIO,
    format_suffix,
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


def read_whole_json(path: Path, encoding: str) -> str:
    text = read_start(path, MAX_JSON_CHARACTERS + 2, encoding)
    if len(text) > MAX_JSON_CHARACTERS:
        raise UserError(f"{path} is over the limit of {MAX_JSON_CHARACTERS:,} characters; use JSON Lines")
    return text


def has_json_list(path: Path, encoding: str, key: str) -> bool:
    """Say whether a .json file has a list of that name near its start, at any depth."""
    return format_suffix(path) == ".json" and bool(
        re.search(rf'"{key}"\s*:\s*\[', read_start(path, 4096, encoding))
    )


def json_records(path: Path, encoding: str, on_empty_row: OnEmptyRow = uncounted) -> Iterator[PlacedRecord]:
    """Yield the items of a JSON list, or the value on each line. Numbers come as text."""
    if re.match(r"\s*\[\s*[{\]]", read_start(path, 4096, encoding)):
        items = _parse(read_whole_json(path, encoding), path, 1)
        yield from ((f"item {n}", item) for n, item in enumerate(items, start=1))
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


def pick_values(records: Iterable[PlacedRecord], request: TableRequest) -> Iterator[Row]:
    """Take the fields from each record. A value one level down is named like `translation.en`."""
    path = request.path
    flat = ((place, _flatten(path, place, record)) for place, record in records)
    head = list(islice(flat, HEAD_ROWS))
    if not head:
        return
    names = list(head[0][1])
    for _, record in head[1:]:
        known = set(map(plain_name, names))
        names += [key for key in record if plain_name(key) not in known]
    keys = [names[position] for position in positions(request.fields, names, f"{path}, {head[0][0]}")]
    for place, record in chain(head, flat):
        if not all(key in record for key in keys):
            respelt = {plain_name(key): value for key, value in record.items()}
            record = {key: respelt[plain_name(key)] for key in keys if plain_name(key) in respelt}
            if request.complete and (missing := [key for key in keys if key not in record]):
                raise UserError(f"{path}, {place}: {missing[0]!r} is missing")
        yield Row(place, tuple(record.get(key) for key in keys))


def is_json(path: Path, encoding: str) -> bool:
    suffix = format_suffix(path)
    return suffix == ".ndjson" or (
        suffix not in (".tsv", ".csv")
        and bool(re.match(r'\s*\{\s*"[^"\t]*"\s*:', read_start(path, 256, encoding)))
    )


def read_json(request: TableRequest) -> Iterator[Row]:
    return pick_values(json_records(request.path, request.encoding, request.on_empty_row), request)


def _flat_columns(schema: pa.Schema) -> list[tuple[str, str | None]]:
    columns: list[tuple[str, str | None]] = []
    for column in schema:
        inner = [field.name for field in column.type] if pa.types.is_struct(column.type) else [None]
        columns += [(column.name, name) for name in inner]
    return columns


def is_parquet(path: Path, _encoding: str) -> bool:
    with open_bytes(path) as stream:
        return stream.read(5) == b"PAR1\x15"


def read_parquet(request: TableRequest) -> Iterator[Row]:
    path = request.path
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(path))
        if not stream.seekable():
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, unpacked)
            stream = unpacked
        try:
            table = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            yield from _parquet_rows(path, table, request.fields)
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
