"""The one reader of tables: TSV, CSV, JSON Lines, JSON and Parquet, plain or compressed."""

import datetime
import decimal
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError
from taiyaku.data.formats.columns import Field, OnEmptyRow, Row, Warn, uncounted
from taiyaku.data.formats.delimited import read_delimited
from taiyaku.data.formats.lines import format_suffix, open_bytes, read_start
from taiyaku.data.formats.records import json_records, pick_values, read_parquet

_SURROGATE = re.compile("[\ud800-\udfff]")
_SPREADSHEETS_AND_ARCHIVES = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz")


def read_table(
    path: Path,
    fields: Sequence[Field | Column],
    *,
    encoding: str = "utf-8",
    by_position: bool = False,
    complete: bool = True,
    warn: Warn = warnings.warn,
    on_empty_row: OnEmptyRow = uncounted,
) -> Iterator[Row]:
    """Stream the wanted fields of each row that holds anything.

    With `by_position`, a file without a header and with one column for each field has them in that order.
    With `complete`, a row that lacks a field is an error; otherwise that value is None.
    """
    wanted = [field if isinstance(field, Field) else Field(field) for field in fields]
    suffix = format_suffix(path)
    if suffix in _SPREADSHEETS_AND_ARCHIVES:
        raise UserError(f"{path}: {suffix} files are not read; unpack it, or save it as CSV or TSV")
    with open_bytes(path) as stream:
        is_parquet = suffix == ".parquet" or stream.read(5) == b"PAR1\x15"
    if is_parquet:
        return read_parquet(path, wanted)
    if suffix in (".json", ".jsonl", ".ndjson") or (
        suffix not in (".tsv", ".csv") and re.match(r'\s*\{\s*"[^"\t]*"\s*:', read_start(path, 256, encoding))
    ):
        return pick_values(path, json_records(path, encoding, on_empty_row), wanted, complete=complete)
    return read_delimited(
        path,
        wanted,
        encoding,
        by_position=by_position,
        complete=complete,
        warn=warn,
        on_empty_row=on_empty_row,
    )


def as_text(value: object, path: Path, place: str) -> str:
    """Return a table's value as text, which is empty where there is none."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise UserError(f"{path}, {place}: half of a surrogate pair, which is no character; remove it")
        return value
    # Tables that passed through pandas have NaN, which equals nothing, in their empty cells.
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | decimal.Decimal | datetime.date):
        return str(value)
    raise UserError(f"{path}, {place}: expected text, and found a {type(value).__name__} value")
