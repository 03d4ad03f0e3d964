"""XML of any size, one element at a time. No entity ever brings in another file."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text, ascii_start
from taiyaku.data.formats.request import Warn

_PROLOGUE = r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>\s*)*+"
_ROOT = re.compile(rf"{_PROLOGUE}<(?:[\w.-]+:)?([\w.-]+)[\s>/]", re.DOTALL | re.IGNORECASE)
_SUSPECT = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|\xef\xbf[\xbe\xbf]|&#(x[0-9a-fA-F]{1,8}|[0-9]{1,8});"
)
_SURROGATE_PAIR = re.compile(r"&#x([dD][89abAB]\w\w);&#x([dD][c-fC-F]\w\w);|&#(5[56]\d{3});&#(5[67]\d{3});")
_LONGEST_SUSPECT = 24
# Word writes these for a hyphen that never breaks, and for one that shows only where it does.
_WORDS_HYPHENS = {0x1E: "-", 0x1F: ""}


def root_name(text: Text) -> str | None:
    """Return the name of the first element, if the file starts like XML or SGML."""
    found = _ROOT.match(ascii_start(text.path))
    return found[1].lower() if found else None


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class _Mender:
    """Replaces what XML 1.0 forbids, which translation tools write anyway, and which would end the parse."""

    def __init__(self) -> None:
        self.replaced, self.first_line, self._lines = 0, 0, 1

    def _character(self, found: re.Match[str]) -> str:
        point = ord(found[0][0])
        if digits := found[1]:
            point = int(digits[1:], 16) if digits[0] == "x" else int(digits)
            if point in (9, 10, 13) or 0x20 <= point < 0xD800 or 0xE000 <= point < 0xFFFE or point > 0xFFFF:
                return found[0]
        self.replaced += 1
        self.first_line = self.first_line or self._lines + found.string.count("\n", 0, found.start())
        return _WORDS_HYPHENS.get(point, " ")

    @staticmethod
    def _emoji(found: re.Match[str]) -> str:
        high, low = (int(each, 16 if found[1] else 10) for each in found.groups() if each)
        is_pair = 0xD800 <= high < 0xDC00 <= low < 0xE000
        return f"&#{0x10000 + ((high - 0xD800) << 10) + low - 0xDC00};" if is_pair else found[0]

    def mended(self, pieces: Iterator[str]) -> Iterator[str]:
        held = ""
        for piece in pieces:
            held += piece
            # No reference or character is cut in two just after a tag or a space.
            cut = max(held.rfind(">"), held.rfind(" ")) + 1 or max(0, len(held) - _LONGEST_SUSPECT)
            yield self._mend(held[:cut])
            held = held[cut:]
        yield self._mend(held)

    def _mend(self, piece: str) -> str:
        piece = _SUSPECT.sub(self._character, _SURROGATE_PAIR.sub(self._emoji, piece))
        self._lines += piece.count("\n")
        return piece


def elements(text: Text, names: tuple[str, ...], warn: Warn | None = None) -> Iterator[Any]:
    """Yield each element of these names as it ends. Its ancestors keep their attributes."""
    blocks, mender = text.blocks(), _Mender()
    first = next(blocks, b"")
    # By default the file's own declaration decides, as XML prescribes, and Latin-1 only carries its bytes.
    is_wide = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_declared = text.encoding == "utf-8" and not is_wide
    encoding = "latin-1" if is_declared else "utf-16" if is_wide else text.encoding
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding=None if is_declared else "utf-8",
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
    )
    try:
        pieces = codecs.iterdecode((block for each in ([first], blocks) for block in each), encoding)
        for piece in mender.mended(pieces):
            parser.feed(piece.encode("latin-1" if is_declared else "utf-8"))
            for _, element in parser.read_events():
                yield element
                element.clear()
                for each in (element, *element.iterancestors()):
                    while each.getprevious() is not None:
                        del each.getparent()[0]
        parser.close()
    except (etree.XMLSyntaxError, UnicodeError) as error:
        message = " ".join(str(getattr(error, "msg", error)).split())
        hint = "; set `encoding` (--encoding)" if re.search("encoding|codec", message.lower()) else ""
        raise UserError(f"{text} is not readable as XML: {message}{hint}") from None
    if mender.replaced and warn:
        warn(
            f"{text}: characters that XML forbids were replaced "
            f"({mender.replaced:,} in all, the first "
            f"on line {mender.first_line:,})"
        )
