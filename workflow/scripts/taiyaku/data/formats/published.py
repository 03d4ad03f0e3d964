"""The layouts in which the makers of the catalogue's sets publish them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from lxml import etree

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import Reading
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.archives import read_members
from taiyaku.data.formats.columns import Warn
from taiyaku.data.formats.lines import ended_lines, read_lines, without_end

_DOCUMENT = re.compile(r'<doc\b[^>]*\bdocid="([^"]*)"')
_SEGMENT = re.compile(r"<seg [^>]*>(.*)</seg>\s*")


@dataclass(frozen=True)
class Text:
    """A text file, or one member of an archive."""

    path: Path
    member: str | None = None
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    def lines(self) -> Iterator[str]:
        if not self.member:
            return read_lines(self.path, self.encoding)
        lines = read_members(self.path, [self.member], lambda _, stream: ended_lines(stream, str(self)))
        return map(without_end, lines)


def _squeezed(text: str | None) -> str:
    # As sacreBLEU does with marked-up sets. This also turns U+3000 into a space.
    return " ".join((text or "").split())


def read_fields(
    text: Text, reading: Reading, languages: Sequence[str], complete: bool, warn: Warn
) -> Iterator[Pair]:
    """Read a pair from every line, by splitting it. Nothing is quoted, and there is no header."""
    first, second = map(reading.fields.index, languages)
    width, odd_lines, first_odd = len(reading.fields), 0, 0
    for number, line in enumerate(text.lines(), start=1):
        cells = line.split(reading.separator)
        if len(cells) == width:
            yield Pair(cells[first], cells[second])
        elif complete or number == 1:
            raise UserError(
                f"{text}, line {number}: {len(cells)} columns, where this set has {width} "
                f"({', '.join(reading.fields)}) separated by {reading.separator!r}; is it another release?"
            )
        else:
            odd_lines, first_odd = odd_lines + 1, first_odd or number
            yield Pair("", "")
    if odd_lines:
        warn(f"{text}: {odd_lines} lines without {width} columns count as empty, from line {first_odd}")


def sgml_segments(text: Text) -> Iterator[tuple[str, str | None]]:
    """Yield each segment with its document. WMT's and IWSLT's markup is not XML, so entities stay as text."""
    document = None
    for number, line in enumerate(text.lines(), start=1):
        if found := _DOCUMENT.match(line):
            document = found[1]
        elif line.startswith("<seg "):
            if not (found := _SEGMENT.fullmatch(line)):
                raise UserError(f"{text}, line {number}: this segment does not end with </seg> on its line")
            yield _squeezed(found[1]), document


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


def read_wmt_xml(text: Text, languages: Sequence[str]) -> Iterator[Pair]:
    """Read WMT's layout since 2021: reference A, without test suites or segments that have no reference."""

    def pairs(_: str, stream: IO[bytes]) -> Iterator[Pair]:
        try:
            for _event, document in etree.iterparse(stream, tag="doc", resolve_entities="internal"):
                if "testsuite" not in document.attrib:
                    yield from _translated(document, languages[0])
                document.clear()
        except (etree.XMLSyntaxError, ValueError, TypeError) as error:
            raise UserError(f"{text} is not in WMT's XML layout ({error})") from None

    return read_members(text.path, [str(text.member)], pairs)
