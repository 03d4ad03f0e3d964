"""The table of file formats, and the choice of a file's reader. A new format is a module and a line here."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats import delimited, published, records, tmx
from taiyaku.data.formats.columns import PairRequest, Row, TableRequest, as_text
from taiyaku.data.formats.lines import format_suffix

Recognises = Callable[[Path, str], bool]
"""Says whether a file in some encoding is of the format, though its suffix does not show it."""


class PairReader(NamedTuple):
    """For a format that holds nothing but parallel text."""

    read: Callable[[PairRequest], Iterator[Pair]]
    suffixes: tuple[str, ...] = ()
    recognises: Recognises = lambda *_: False


class TableReader(NamedTuple):
    """For a format with columns, which can hold pairs or a task's instances."""

    read: Callable[[TableRequest], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    recognises: Recognises = lambda *_: False


Reader = TypeVar("Reader", bound=PairReader | TableReader)

# A file goes to the first that fits it, and the last two take nearly anything. The names are the catalogue's
# layouts and stand in stored settings, so they never change.
READERS: dict[str, PairReader | TableReader] = {
    "aligned": PairReader(published.read_aligned),
    "fields": PairReader(published.read_fields),
    "sgml": PairReader(published.read_sgml),
    "wmt-xml": PairReader(published.read_wmt_xml),
    "dialogues": PairReader(published.read_dialogues, recognises=published.holds_dialogues),
    "tmx": PairReader(tmx.read_tmx, (".tmx",)),
    "parquet": TableReader(records.read_parquet, (".parquet",), records.is_parquet),
    "json": TableReader(records.read_json, (".json", ".jsonl"), records.is_json),
    "delimited": TableReader(delimited.read_delimited, (".tsv", ".csv"), lambda *_: True),
}
SUFFIXES = frozenset(suffix for reader in READERS.values() for suffix in reader.suffixes)
"""A file with one of these is not plain text."""

_UNREAD = {".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz"} - SUFFIXES
_CHOSEN_BY_FILE = "table"


def layout_of(path: Path) -> str:
    """Return the layout of a file that holds both languages, without opening it."""
    for name, reader in READERS.items():
        if isinstance(reader, PairReader) and format_suffix(path) in reader.suffixes:
            return name
    return _CHOSEN_BY_FILE


def _first_that_fits(readers: Iterable[Reader], path: Path, encoding: str) -> Reader:
    suffix = format_suffix(path)
    if suffix in _UNREAD:
        raise UserError(f"{path}: {suffix} files are not read; unpack it, or save it as CSV or TSV")
    return next(each for each in readers if suffix in each.suffixes or each.recognises(path, encoding))


def read_table(request: TableRequest) -> Iterator[Row]:
    tables = (reader for reader in READERS.values() if isinstance(reader, TableReader))
    return _first_that_fits(tables, request.path, request.encoding).read(request)


def read_pairs(layout: str, request: PairRequest) -> Iterator[Pair]:
    path, encoding = request.texts[0].path, request.texts[0].encoding
    is_named = layout != _CHOSEN_BY_FILE
    reader = READERS[layout] if is_named else _first_that_fits(READERS.values(), path, encoding)
    if isinstance(reader, PairReader):
        return reader.read(request)
    return (
        Pair(as_text(first, path, place), as_text(second, path, place))
        for place, (first, second) in reader.read(request.as_table())
    )
