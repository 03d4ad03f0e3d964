"""The table of file formats, and the choice of a file's reader. A new format is a module and a line here."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text, format_suffix
from taiyaku.data.formats.parallel import chat, po, published, sgml, tmx, wmt, xliff
from taiyaku.data.formats.parallel.xml_stream import root_name
from taiyaku.data.formats.request import PairRequest, Segment
from taiyaku.data.formats.tables import delimited, records, workbooks
from taiyaku.data.formats.tables.columns import Row, TableRequest
from taiyaku.data.formats.tables.table_pairs import ReadTable, table_pairs
from taiyaku.data.formats.unread import refuse_unread

Recognises = Callable[[Text], bool]
"""Says whether a file is of the format, though its suffix does not show it."""


class PairReader(NamedTuple):
    """For a format that holds nothing but parallel text."""

    read: Callable[[PairRequest], Iterator[Pair]]
    suffixes: tuple[str, ...] = ()
    recognises: Recognises = lambda _: False


class SideReader(NamedTuple):
    """For a format that holds one language."""

    read: Callable[[PairRequest], Iterator[Segment]]
    suffixes: tuple[str, ...] = ()
    recognises: Recognises = lambda _: False


class TableReader(NamedTuple):
    """For a format with columns, which can hold pairs or a task's instances."""

    read: ReadTable
    suffixes: tuple[str, ...] = ()
    recognises: Recognises = lambda _: False


Reader = PairReader | SideReader | TableReader


def _has_root(name: str) -> Recognises:
    return lambda text: root_name(text) == name


# A file goes to the first that fits it. The names are the catalogue's layouts and stand in stored settings,
# so they never change.
READERS: dict[str, Reader] = {
    "fields": PairReader(published.read_fields),
    "sgml": SideReader(sgml.read_published_sgml),
    "own-sgml": SideReader(sgml.read_sgml, (".sgm", ".sgml"), sgml.is_sgml),
    "tmx": PairReader(tmx.read_tmx, (".tmx",), _has_root("tmx")),
    "xliff": PairReader(xliff.read_xliff, (".xlf", ".xliff", ".sdlxliff", ".mqxliff"), _has_root("xliff")),
    "wmt-xml": PairReader(wmt.read_wmt_xml, (), _has_root("dataset")),
    "po": PairReader(po.read_po, (), po.is_po),
    "workbook": TableReader(workbooks.read_workbook, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    "wmt-json": PairReader(wmt.read_wmt_json, (), wmt.is_wmt_json),
    "instructions": PairReader(chat.read_instructions, (), chat.holds_instructions),
    "dialogues": PairReader(published.read_dialogues, (), published.holds_dialogues),
    "parquet": TableReader(records.read_parquet, (".parquet",), records.is_parquet),
    "json": TableReader(records.read_json, (".json", ".jsonl", ".ndjson"), records.is_json),
    "delimited": TableReader(delimited.read_delimited, (".tsv", ".csv")),
}
SUFFIXES = frozenset(suffix for reader in READERS.values() for suffix in reader.suffixes)
"""A file with one of these is not plain text."""

CHOSEN_BY_FILE = "table"


def layout_of(path: Path) -> str:
    """Return the layout of a file that holds both languages, without opening it."""
    for name, reader in READERS.items():
        if isinstance(reader, PairReader) and format_suffix(path) in reader.suffixes:
            return name
    return CHOSEN_BY_FILE


def reader_of(
    text: Text, *, tables_only: bool = False, has_columns: bool = False, refuse: bool = True
) -> Reader | None:
    """Return None for a file that is lines of text, with or without tabs."""
    suffix = format_suffix(text.path)
    fitting = (
        reader
        for name, reader in READERS.items()
        if isinstance(reader, TableReader) or not tables_only
        # With its fields named, instruction data is a table like any other.
        if not (has_columns and name == "instructions")
        if suffix in reader.suffixes or reader.recognises(text)
    )
    found = next(fitting, None)
    if refuse and found in (None, READERS["delimited"]):
        refuse_unread(text)
    return found


def read_table(request: TableRequest) -> Iterator[Row]:
    reader = reader_of(Text(request.path, encoding=request.encoding), tables_only=True)
    return (reader.read if isinstance(reader, TableReader) else delimited.read_delimited)(request)


def read_pairs(layout: str, request: PairRequest) -> Iterator[Pair]:
    """Read a file that holds both languages."""
    reader = READERS.get(layout) or reader_of(request.text, has_columns=bool(request.columns))
    if isinstance(reader, SideReader):
        raise UserError(f"{request.text} is an SGM file, which holds one language; give the other's file too")
    if isinstance(reader, PairReader):
        return reader.read(request)
    return table_pairs(reader.read if reader else delimited.read_delimited, request)
