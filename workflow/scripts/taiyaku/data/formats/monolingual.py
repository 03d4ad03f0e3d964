"""Text in one language: a document on each line, or in a column of JSON Lines or another table."""

from collections.abc import Iterator
from itertools import chain, islice

from taiyaku.config.errors import UserError
from taiyaku.data.formats.readers import TableReader, reader_of
from taiyaku.data.formats.request import COLUMNS_SETTING, OTHER_LANGUAGES, PairRequest
from taiyaku.data.formats.tables.columns import Field, TableRequest, as_text
from taiyaku.data.formats.tables.delimited import read_delimited
from taiyaku.data.formats.tables.table_pairs import ReadTable, document_field, labelled_code
from taiyaku.data.languages.codes import agrees, check_variety, label_in_name

_LANGUAGE = Field("lang", ("lang(uage)?(_code)?",))
_FIRST_TEXTS = 20


def _column(read: ReadTable, request: PairRequest) -> Iterator[str]:
    text, [code] = request.text, request.languages
    table = TableRequest(
        text.path,
        [document_field(request)],
        text.encoding,
        by_position=request.columns is None,
        complete=False,
        warn=request.warn,
        skip=request.skip,
        extras=[_LANGUAGE],
        sheet=request.sheet,
    )
    for place, [value, label] in read(table):
        named = labelled_code(label) if isinstance(label, str) and label != value else None
        if named and not agrees(code, named):
            request.skip(OTHER_LANGUAGES)
        else:
            yield as_text(value, text.path, place)


def read_documents(request: PairRequest) -> Iterator[str]:
    text, [code] = request.text, request.languages
    check_variety(code, label_in_name(text.name, code), f"by its name, {text}")
    reader = reader_of(text, has_columns=bool(request.columns))
    if reader and not isinstance(reader, TableReader):
        raise UserError(f"{text} is a format of parallel text; give monolingual text as lines, or in a table")
    is_plain = not (reader or request.columns)
    documents = text.lines() if is_plain else _column(reader.read if reader else read_delimited, request)
    head = list(islice(documents, _FIRST_TEXTS))
    filled = [each for each in head if each.strip()]
    advice = f"say in {COLUMNS_SETTING} which column holds the text, as in [2]"
    if is_plain and len(filled) > 1 and all("\t" in each.strip() for each in filled):
        raise UserError(f"{text} has a tab in every line; {advice}")
    # Where a column labels each row's language, its first cell passes for a header.
    if not is_plain and len(filled) > 1 and len(set(filled)) == 1:
        raise UserError(f"{text} has {filled[0]!r:.40} in every row; {advice}")
    return chain(head, documents)
