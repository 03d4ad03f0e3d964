"""A segment of TMX or XLIFF without the codes of the document that it came from.

A code for a line break or a table's cell stands where a space is due, and one for bold type does not. The
code itself says which it is, or else its place.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from taiyaku.data.formats.parallel.xml_stream import local_name

# These hold a code, and the others text.
_OPENING, _CLOSING, _ALONE = {"bpt", "bx", "sc"}, {"ept", "ex", "ec"}, {"ph", "x", "it", "ut"}
_MARKERS = {"mrk", "sm", "em", "hi"}
_KINDS = ("ctype", "type", "subType", "equiv-text", "equiv", "disp")
_BREAKS = re.compile(
    r"</?(\w+:)?(br|img|p|div|li|[uod]l|d[td]|t[dhrc]|table|h[1-6r]|title|para|entry|item|cell|tab|option|blockquote)\b"
    r"|\\(par|line|tab|cell|row|page|[nrt])\b|[\n\r\t\xa0]|&(nbsp|#160|#10|#9|#xa0?);|^ +$"
    r"|^(xlf:|x-(html-)?)?([lp]b|br|tab|li|t[dhr]|p|cell|(line|page)?-?break)$",
    re.IGNORECASE,
)
_JOINS = re.compile(
    r"</?(\w+:)?([biusa]|em|strong|span|su[bp]|font|small|mark|code|wbr|cf|r|rPr|proofErr|bookmark\w*)\b"
    r"|^[{}]$|\\(b|i|ul|cf|fs?|sub|super)\d*\b|&(shy|zwn?j|#173);|\xad|\\-|soft-?hyphen"
    r"|^(xlf:|x-(html-)?)?([biu]|bold|italic|underlined?|ulined|link|font|color|su[bp](er)?(script)?)$",
    re.IGNORECASE,
)
_WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
)


class _Code(NamedTuple):
    side: str
    """opens, closes or alone"""
    hints: list[str]

    def shows(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self.hints))


def _code(element: Any, side: str, originals: Mapping[str, str], end: str = "") -> _Code:
    hints = [element.get(name) for name in (*_KINDS, f"equiv{end}", f"disp{end}")]
    hints.append(originals.get(element.get(f"dataRef{end}")))
    hints += [originals.get(f"#{element.get('id')}"), None if end else element.text]
    # memoQ keeps the document's code inside an attribute of its own.
    return _Code(side, [each for hint in hints if hint for each in (hint, hint.replace("&lt;", "<"))])


def _pieces(element: Any, originals: Mapping[str, str]) -> Iterator[str | _Code]:
    yield element.text or ""
    for child in element:
        name = local_name(child)
        if name == "cp":
            # XLIFF 2 writes a control character so.
            yield _Code("alone", ["\n"])
        elif name in _ALONE and "noBreakHyphen" in (child.text or ""):
            yield "-"
        elif name in _OPENING or child.get("pos") in ("begin", "open"):
            yield _code(child, "opens", originals)
        elif name in _CLOSING or child.get("pos") in ("end", "close"):
            yield _code(child, "closes", originals)
        elif name in _ALONE:
            yield _code(child, "alone", originals)
        elif name in _MARKERS:
            # Tracked changes keep what was deleted.
            yield from () if "delete" in child.get("mtype", "") else _pieces(child, originals)
        else:
            yield _code(child, "opens", originals, "Start")
            yield from _pieces(child, originals)
            yield _code(child, "closes", originals, "End")
        yield child.tail or ""


def _parts_words(before: str, codes: list[_Code], after: str) -> bool:
    if not before.strip() or not after.strip():
        return False
    if any(code.shows(_BREAKS) for code in codes):
        return True
    if not after.isalnum() or _WITHOUT_SPACES.search(before + after):
        return False
    if unicodedata.category(before) in ("Ps", "Pi", "Pd") or before in "'’\"/":
        return False
    unknown = [code for code in codes if not code.shows(_JOINS)]
    # A lone code is a picture or a variable. Two runs of type may meet in a word, but not before a capital.
    meeting = {"closes", "opens"} <= {code.side for code in codes}
    return any(code.side == "alone" for code in unknown) or (
        meeting and after.isupper() and not before.isupper()
    )


def plain_text(segment: Any, originals: Mapping[str, str] | None = None) -> str:
    """`originals` has the codes that XLIFF 2 keeps apart from the text by id, and those of Trados by #id."""
    if segment is None or not len(segment):
        return "" if segment is None else segment.text or ""
    text = ""
    waiting: list[_Code] = []
    for is_text, run in groupby(
        filter(None, _pieces(segment, originals or {})), lambda each: isinstance(each, str)
    ):
        if is_text:
            words = "".join(map(str, run))
            text += " " * _parts_words(text[-1:], waiting, words[0]) + words
        else:
            waiting = [code for code in run if isinstance(code, _Code)]
    return text
