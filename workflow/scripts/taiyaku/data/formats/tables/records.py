"""Formats that name each value: JSON Lines, a JSON list, and Parquet."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import (
    ALWAYS_UNPACKED_BYTES,
    MAX_LINE_CHARACTERS,
    MAX_UNPACKING_RATIO,
    Text,
    ascii_start,
    format_suffix,
    open_bytes,
    read_lines,
    read_start,
    seekable_bytes,
)
from taiyaku.data.formats.request import EMPTY_ROW, Skip, uncounted
from taiyaku.data.formats.tables.columns import HEAD_ROWS, Row, TableRequest, plain_name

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


def json_records(path: Path, encoding: str, skip: Skip = uncounted) -> Iterator[PlacedRecord]:
    """Yield the items of a JSON list, or the value on each line. Numbers come as text."""
    if re.match(r'\s*\[(\s*[{\]]|\s+")', read_start(path, 4096, encoding)):
        items = _parse(read_whole_json(path, encoding), path, 1)
        yield from ((f"item {n}", item) for n, item in enumerate(items, start=1))
        return
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            yield f"line {number}", _parse(line, path, number)
        else:
            skip(EMPTY_ROW)


def _flatten(path: Path, place: str, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise UserError(f'{path}, {place}: expected an object with named values, such as {{"en": ...}}')
    if not any(isinstance(value, dict) for value in record.values()):
        return record
    flat = {}
    for key, value in record.items():
        inner = _flatten(path, place, value) if isinstance(value, dict) else None
        flat.update(
            {key: value} if inner is None else {f"{key}.{name}": each for name, each in inner.items()}
        )
    return flat


def pick_values(records: Iterable[PlacedRecord], request: TableRequest) -> Iterator[Row]:
    """Take the fields from each record. A nested value is named like `translation.en`."""
    path = request.path
    flat = ((place, _flatten(path, place, record)) for place, record in records)
    head = list(islice(flat, HEAD_ROWS))
    if not head:
        return
    names = list(head[0][1])
    for _, record in head[1:]:
        known = set(map(plain_name, names))
        names += [key for key in record if plain_name(key) not in known]
    chosen = [
        None if each is None else names[each] for each in request.positions(names, f"{path}, {head[0][0]}")
    ]
    keys = [key for key in chosen if key is not None]
    for place, record in chain(head, flat):
        if not all(key in record for key in keys):
            respelt = {plain_name(key): value for key, value in record.items()}
            record = {key: respelt[plain_name(key)] for key in keys if plain_name(key) in respelt}
            if request.complete and (
                missing := [key for key in keys[: len(request.fields)] if key not in record]
            ):
                raise UserError(f"{path}, {place}: {missing[0]!r} is missing")
        yield Row(place, tuple(None if key is None else record.get(key) for key in chosen))


def is_json(text: Text) -> bool:
    """One line of a system's outputs may well be JSON, but not the first two."""
    first, second, *_ = *filter(str.strip, ascii_start(text.path).split("\n")[:HEAD_ROWS]), "", ""
    start = first + second if first.strip() in ("[", "{") else "" if second else first
    is_whole = re.match(r'\s*(\[\s*[{"]|\{\s*")', start)
    are_objects = all(re.match(r'\s*\[?\{\s*"[^"\t]*"\s*:', line) for line in (first, second or first))
    return format_suffix(text.path) not in (".tsv", ".csv") and bool(is_whole or are_objects)


def read_json(request: TableRequest) -> Iterator[Row]:
    return pick_values(json_records(request.path, request.encoding, request.skip), request)


def _flat_columns(schema: pa.Schema) -> list[tuple[str, str | None]]:
    columns: list[tuple[str, str | None]] = []
    for column in schema:
        inner = [field.name for field in column.type] if pa.types.is_struct(column.type) else [None]
        columns += [(column.name, name) for name in inner]
    return columns


def is_parquet(text: Text) -> bool:
    with open_bytes(text.path) as stream:
        return stream.read(5) == b"PAR1\x15"


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    with seekable_bytes(path) as stream:
        try:
            table = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            size = sum(
                table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups)
            )
            if size > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size):
                raise UserError(
                    f"{path} unpacks to over {MAX_UNPACKING_RATIO} times its size, which real text does not"
                )
            yield table
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{path} is not readable as Parquet: {str(error).splitlines()[0]}") from None


def read_parquet(request: TableRequest) -> Iterator[Row]:
    with _parquet(request.path) as table:
        columns = _flat_columns(table.schema_arrow)
        names = [outer if inner is None else f"{outer}.{inner}" for outer, inner in columns]
        wanted = [
            ("", None) if each is None else columns[each]
            for each in request.positions(names, str(request.path))
        ]
        outers = list(dict.fromkeys(outer for outer, _ in wanted if outer))
        number = 0
        for batch in table.iter_batches(_PARQUET_BATCH_ROWS, columns=outers, use_threads=False):
            values = {"": [None] * len(batch)} | {outer: batch[outer].to_pylist() for outer in outers}
            picked = [
                values[outer] if inner is None else [(cell or {}).get(inner) for cell in values[outer]]
                for outer, inner in wanted
            ]
            for cells in zip(*picked, strict=True):
                number += 1
                yield Row(f"row {number}", cells)


def records(text: Text, skip: Skip = uncounted) -> Generator[PlacedRecord, None, None]:
    """Yield whole records, of JSON or of Parquet."""
    if not is_parquet(text):
        yield from json_records(text.path, text.encoding, skip)
        return
    with _parquet(text.path) as table:
        batches = table.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        yield from ((f"row {number}", row) for number, row in enumerate(rows, start=1))


def first_record(text: Text) -> dict[str, Any]:
    """Return nothing for another kind of file, or a broken one, whose reader will tell why."""
    record = None
    if is_parquet(text):
        with closing(records(text)) as rows:
            _, record = next(rows, (None, None))
    elif format_suffix(text.path) in (".json", ".jsonl") or is_json(text):
        with suppress(ValueError, RecursionError):
            start = read_start(text.path, MAX_LINE_CHARACTERS, text.encoding)
            record, _ = _DECODER.raw_decode(start.lstrip().removeprefix("[").lstrip())
    return record if isinstance(record, dict) else {}
