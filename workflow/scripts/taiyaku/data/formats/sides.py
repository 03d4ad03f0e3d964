"""One side of parallel text from a file of any format, and pairs from a file for each side."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

from taiyaku.config.datasets import MAX_TEST_CHARACTERS, MAX_TEST_SEGMENTS
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import format_suffix
from taiyaku.data.formats.readers import READERS, PairReader, SideReader, TableReader, reader_of
from taiyaku.data.formats.request import PairRequest, Segment
from taiyaku.data.formats.tables.delimited import read_delimited
from taiyaku.data.formats.tables.table_pairs import table_segments
from taiyaku.data.languages.codes import check_variety, label_in_name

_FIRST_LINES = 50
_WRAPPED = re.compile(r"\s*<(\w+)[^>]*>.*</\1>\s*")

Item = TypeVar("Item")


def same_text(one: str, other: str) -> bool:
    """A segment's own line breaks are spaces in a file of lines."""
    return one.split() == other.split()


def within_limits(items: Iterable[Item], name: str, size: Callable[[Item], int]) -> Iterator[Item]:
    """A test set is held in memory, with several numbers for each of its characters."""
    characters = 0
    for count, item in enumerate(items, start=1):
        characters += size(item)
        if count > MAX_TEST_SEGMENTS or characters > MAX_TEST_CHARACTERS:
            raise UserError(
                f"{name} is over a test set's limit of {MAX_TEST_SEGMENTS:,} segments or "
                f"{MAX_TEST_CHARACTERS:,} characters; take a sample"
            )
        yield item


def _references(request: PairRequest, count: int) -> Iterator[Segment]:
    for number, line in enumerate(request.text.lines(), start=1):
        first, *others = line.split("\t")
        if len(others) != count - 1:
            raise UserError(
                f"{request.text}, line {number}: {1 + len(others)} references between tabs, where `num_refs` "
                f"(--num-refs) is {count}"
            )
        yield Segment(first, None, tuple(others))


def _lines(request: PairRequest) -> Iterator[Segment]:
    lines = request.text.lines()
    head = list(islice(lines, _FIRST_LINES))
    filled = [line for line in head if line.strip()]
    tags = {(found := _WRAPPED.fullmatch(line)) and found[1] for line in filled}
    if request.complete and len(filled) > 1 and len(tags) == 1 and None not in tags:
        raise UserError(f"{request.text} is markup, with each line in <{tags.pop()}>; remove the tags")
    # One output may well hold a tab, but not all of them.
    is_table = all("\t" in line for line in filled) and len(filled) > (format_suffix(request.path) != ".tsv")
    if not is_table or request.text.member or not (request.complete or format_suffix(request.path) == ".tsv"):
        yield from map(Segment, chain(head, lines))
        return
    try:
        yield from table_segments(read_delimited, request)
    except UserError as error:
        advice = ". If its columns are several references, set `num_refs` (--num-refs)"
        raise UserError(f"{error}{advice * (request.role != 'hypothesis')}") from None


def _of_pairs(pairs: Iterable[Pair], request: PairRequest) -> Iterator[Segment]:
    for pair in pairs:
        if pair.direction not in (None, "-".join(request.languages)):
            continue
        if request.role == "source":
            yield Segment(pair.first, pair.document)
        else:
            yield Segment(pair.second, pair.document, pair.second_others, pair.first or None)


def read_side(request: PairRequest, layout: str = "", num_refs: int = 1) -> Iterator[Segment]:
    """Stream the side that `request.role` names: the first language for a source, and else the second."""
    text, code = request.text, request.languages[request.role != "source"]
    reader = READERS.get(layout) or (
        None if text.member else reader_of(text, has_columns=bool(request.columns or request.system))
    )
    is_plain = reader is None or (reader is READERS["delimited"] and format_suffix(text.path) == ".tsv")
    if num_refs > 1 and not is_plain:
        raise UserError(f"`num_refs` (--num-refs) is for plain lines with tabs, which {text} is not")
    if isinstance(reader, PairReader):
        return _of_pairs(reader.read(request), request)
    if request.role != "hypothesis":
        check_variety(code, label_in_name(text.name, code), f"by its name, {text}")
    if isinstance(reader, SideReader):
        return reader.read(request)
    if isinstance(reader, TableReader) and not is_plain:
        return table_segments(reader.read, request)
    return _references(request, num_refs) if num_refs > 1 else _lines(request)


def _check_row(row: Sequence[Segment], names: Sequence[str], number: int) -> None:
    for segment, name in zip(row[1:], names[1:], strict=True):
        if segment.document and row[0].document and segment.document != row[0].document:
            raise UserError(
                f"segment {number} is in the document {row[0].document} in {names[0]}, but in "
                f"{segment.document} in {name}"
            )
        if segment.source is not None and not same_text(segment.source, row[0].text):
            raise UserError(
                f"{name} does not translate {names[0]}: its source {number} is {segment.source!r:.60}, not "
                f"{row[0].text!r:.60}. To read files one after another, give their folder or a pattern"
            )


def aligned_pairs(sides: Sequence[Sequence[tuple[str, Iterator[Segment]]]]) -> Iterator[Pair]:
    """`sides` has, for each language, the name and the segments of each of its files."""
    names, streams = zip(*chain(*sides), strict=True)
    rows, split = zip_longest(*streams), len(sides[0])
    for shared, row in enumerate(rows):
        if None in row:
            short, long = row.index(None), next(place for place, each in enumerate(row) if each)
            counts = {short: shared, long: shared + 1 + sum(each[long] is not None for each in rows)}
            one, other = sorted(counts)
            unit = "segments" if row[long].document else "lines"
            raise UserError(
                f"{names[one]} has {counts[one]} {unit} and {names[other]} has {counts[other]}; "
                f"aligned files need the same number, empty {unit} included"
            )
        first, second = row[0], row[split]
        if len(row) == 2 and not any(first[1:]) and not any(second[1:]):
            yield Pair(first.text, second.text)
            continue
        _check_row(row, names, shared + 1)
        ours, theirs = (
            [text for each in side for text in (each.text, *each.others)]
            for side in (row[:split], row[split:])
        )
        document = next((each.document for each in row if each.document), None)
        yield Pair(ours[0], theirs[0], document, None, None, tuple(ours[1:]), tuple(theirs[1:]))
