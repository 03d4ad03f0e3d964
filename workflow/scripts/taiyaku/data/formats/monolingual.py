"""Text in one language: a document on each line, or in a column of JSON Lines or another table."""

from collections.abc import Iterator

from taiyaku.config.errors import UserError
from taiyaku.data.formats.readers import TableReader, reader_of
from taiyaku.data.formats.request import PairRequest
from taiyaku.data.formats.tables.columns import TableRequest, as_text
from taiyaku.data.formats.tables.delimited import read_delimited
from taiyaku.data.formats.tables.table_pairs import document_field
from taiyaku.data.languages.codes import check_variety, label_in_name


def read_documents(request: PairRequest) -> Iterator[str]:
    text, [code] = request.text, request.languages
    check_variety(code, label_in_name(text.name, code), f"by its name, {text}")
    reader = reader_of(text, has_columns=bool(request.columns))
    if not reader and not request.columns:
        yield from text.lines()
        return
    if reader and not isinstance(reader, TableReader):
        raise UserError(
            f"{text} is a format of parallel text; give monolingual text as plain lines, or in a table"
        )
    table = TableRequest(
        text.path,
        [document_field(request)],
        text.encoding,
        by_position=request.columns is None,
        complete=False,
        warn=request.warn,
        skip=request.skip,
        sheet=request.sheet,
    )
    for place, [value] in (reader.read if reader else read_delimited)(table):
        yield as_text(value, text.path, place)
