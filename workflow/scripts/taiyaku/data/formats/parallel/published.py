"""Layouts in which sets of the catalogue are published: bare columns, and dialogues."""

from collections.abc import Iterator
from functools import partial

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.request import PairRequest
from taiyaku.data.formats.tables.columns import as_text
from taiyaku.data.formats.tables.records import has_json_list, json_records, pick_values
from taiyaku.data.formats.tables.table_pairs import table_pairs


def read_fields(request: PairRequest) -> Iterator[Pair]:
    """Read a pair from every line, by splitting it. Nothing is quoted, and there is no header."""
    text, separator = request.text, request.separator
    first, second = map(request.cells.index, request.languages)
    width, odd_lines, first_odd = len(request.cells), 0, 0
    for number, line in enumerate(text.lines(), start=1):
        cells = line.split(separator)
        if len(cells) == width:
            yield Pair(cells[first], cells[second])
        elif request.complete or number == 1:
            raise UserError(
                f"{text}, line {number}: {len(cells)} columns, where this set has {width} "
                f"({', '.join(request.cells)}) separated by {separator!r}; is it another release?"
            )
        else:
            odd_lines, first_odd = odd_lines + 1, first_odd or number
            yield Pair("", "")
    if odd_lines:
        request.warn(
            f"{text}: {odd_lines} lines without {width} columns count as empty, from line {first_odd}"
        )


def holds_dialogues(text: Text) -> bool:
    return has_json_list(text.path, text.encoding, "conversation")


def read_dialogues(request: PairRequest) -> Iterator[Pair]:
    """Read the layout of the Business Scene Dialogue corpus."""
    path = request.path
    for place, dialogue in json_records(path, request.text.encoding):
        if not isinstance(dialogue, dict) or not isinstance(dialogue.get("conversation"), list):
            raise UserError(f"{path}, {place}: expected a dialogue, with a list named `conversation`")
        document = as_text(dialogue.get("id"), path, place) or place
        turns = ((f"{place}, turn {n}", turn) for n, turn in enumerate(dialogue["conversation"], start=1))
        for pair in table_pairs(partial(pick_values, turns), request):
            yield pair._replace(document=document)
