"""The layouts in which parallel sets are published: aligned files, bare columns, markup and dialogues."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap, zip_longest
from pathlib import Path
from typing import IO, Any, TypeVar

from lxml import etree

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.columns import PairRequest, as_text
from taiyaku.data.formats.lines import Text, read_members
from taiyaku.data.formats.records import has_json_list, json_records, pick_values

Item = TypeVar("Item")

_DOCUMENT = re.compile(r'<doc\b[^>]*\bdocid="([^"]*)"')
_SEGMENT = re.compile(r"<seg [^>]*>(.*)</seg>\s*")


def _aligned(
    texts: Sequence[Text], read: Callable[[Text], Iterator[Item]], unit: str
) -> Iterator[tuple[Item, Item]]:
    rows = zip_longest(read(texts[0]), read(texts[1]))
    for shared, (first, second) in enumerate(rows):
        if first is None or second is None:
            longer = shared + 1 + sum(1 for _ in rows)
            counts = (shared, longer) if first is None else (longer, shared)
            raise UserError(
                f"{texts[0]} has {counts[0]} {unit} and {texts[1]} has {counts[1]}; "
                f"aligned files need the same number, empty {unit} included"
            )
        yield first, second


def read_aligned(request: PairRequest) -> Iterator[Pair]:
    return starmap(Pair, _aligned(request.texts, Text.lines, "lines"))


def read_fields(request: PairRequest) -> Iterator[Pair]:
    """Read a pair from every line, by splitting it. Nothing is quoted, and there is no header."""
    text, separator = request.texts[0], request.separator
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


def _squeezed(text: str | None) -> str:
    # As sacreBLEU does with marked-up sets. This also turns U+3000 into a space.
    return " ".join((text or "").split())


def _sgml_segments(text: Text) -> Iterator[tuple[str, str | None]]:
    """Yield each segment with its document. WMT's and IWSLT's markup is not XML, so entities stay as text."""
    document = None
    for number, line in enumerate(text.lines(), start=1):
        if found := _DOCUMENT.match(line):
            document = found[1]
        elif line.startswith("<seg "):
            if not (found := _SEGMENT.fullmatch(line)):
                raise UserError(f"{text}, line {number}: this segment does not end with </seg> on its line")
            yield _squeezed(found[1]), document


def read_sgml(request: PairRequest) -> Iterator[Pair]:
    for (first, document), (second, _) in _aligned(request.texts, _sgml_segments, "segments"):
        yield Pair(first, second, document)


def _segments(element: Any) -> dict[int, str | None]:
    return {int(segment.get("id")): segment.text for segment in element.iter("seg")}


def _translated(document: Any, first_language: str) -> Iterator[Pair]:
    [source] = document.iter("src")
    references = {each.get("translator"): _segments(each) for each in document.iter("ref")}
    for number, segment in sorted(_segments(source).items()):
        if any(reference.get(number) for reference in references.values()):
            sides = _squeezed(segment), _squeezed(references.get("A", {}).get(number))
            first, second = sides if source.get("lang") == first_language else sides[::-1]
            yield Pair(first, second, document.get("id"))


def read_wmt_xml(request: PairRequest) -> Iterator[Pair]:
    """Read WMT's layout since 2021: reference A, without test suites or segments that have no reference."""
    text = request.texts[0]

    def pairs(_: str, stream: IO[bytes]) -> Iterator[Pair]:
        try:
            for _event, document in etree.iterparse(stream, tag="doc", resolve_entities="internal"):
                if "testsuite" not in document.attrib:
                    yield from _translated(document, request.languages[0])
                document.clear()
        except (etree.XMLSyntaxError, ValueError, TypeError) as error:
            raise UserError(f"{text} is not in WMT's XML layout ({error})") from None

    return read_members(text.path, [str(text.member)], pairs)


def holds_dialogues(path: Path, encoding: str) -> bool:
    return has_json_list(path, encoding, "conversation")


def read_dialogues(request: PairRequest) -> Iterator[Pair]:
    """Read the layout of the Business Scene Dialogue corpus."""
    table = request.as_table()
    path = table.path
    for place, dialogue in json_records(path, table.encoding):
        if not isinstance(dialogue, dict) or not isinstance(dialogue.get("conversation"), list):
            raise UserError(f"{path}, {place}: expected a dialogue, with a list named `conversation`")
        document = as_text(dialogue.get("id"), path, place) or place
        turns = ((f"{place}, turn {n}", turn) for n, turn in enumerate(dialogue["conversation"], start=1))
        for turn, (first, second) in pick_values(turns, table):
            yield Pair(as_text(first, path, turn), as_text(second, path, turn), document)
