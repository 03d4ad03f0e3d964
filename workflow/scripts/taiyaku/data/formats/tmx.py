"""Translation memories in TMX, streamed one unit at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.columns import COLUMNS_SETTING, Field, PairRequest, candidates, plain_name
from taiyaku.data.formats.lines import open_bytes

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the formatting codes of the document that the text came from.
_CODE_TAGS = {"bpt", "ept", "ph", "it", "ut"}
_MAX_LISTED_LANGUAGES = 20


def _text(element: Any) -> str:
    pieces = [element.text or ""]
    for child in element:
        if etree.QName(child).localname not in _CODE_TAGS:
            pieces.append(_text(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


def _units(path: Path, encoding: str) -> Iterator[Any]:
    with open_bytes(path) as stream:
        try:
            for _, unit in etree.iterparse(
                stream,
                tag="{*}tu",
                # By default the file's own declaration decides, as XML prescribes.
                encoding=None if encoding == "utf-8" else encoding,
                resolve_entities="internal",
                remove_comments=True,
                remove_pis=True,
            ):
                yield unit
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        except LookupError:
            raise UserError(f"{path}: the XML parser does not know the encoding {encoding!r}") from None
        except (etree.XMLSyntaxError, OSError) as error:
            message = " ".join(str(getattr(error, "msg", error)).split())
            hint = "; set `encoding` (--encoding)" if "encoding" in message.lower() else ""
            raise UserError(f"{path} is not readable as XML: {message}{hint}") from None


def _language_field(code: Column) -> Field:
    name = plain_name(str(code))
    # en also takes en-US, and pt_BR also takes pt, but never pt-PT.
    return Field(name, (f"{name}_.+", name.split("_")[0]))


def read_tmx(request: PairRequest) -> Iterator[Pair]:
    """Yield each unit's text in the two languages. A language that a unit lacks gives empty text."""
    path, codes = request.texts[0].path, request.columns or request.languages
    fields = [_language_field(code) for code in codes]
    languages: set[str] = set()
    unseen = set(codes)
    for unit in _units(path, request.texts[0].encoding):
        variants = unit.findall("{*}tuv")
        tags = [variant.get(_XML_LANG) or variant.get("lang") or "" for variant in variants]
        if len(languages) < _MAX_LISTED_LANGUAGES:
            languages.update(tags)
        sides = []
        for code, field in zip(codes, fields, strict=True):
            found = candidates(field, tags)
            if len(found) > 1:
                raise UserError(
                    f"{path}, line {unit.sourceline}: {code} could be {' or '.join(tags[n] for n in found)}; "
                    f"keep one, or choose language tags with {COLUMNS_SETTING}"
                )
            segment = variants[found[0]].find("{*}seg") if found else None
            sides.append("" if segment is None else _text(segment))
            if found:
                unseen.discard(code)
        yield Pair(sides[0], sides[1])
    if languages and unseen:
        raise UserError(
            f"{path} has no text in {' or '.join(sorted(map(str, unseen)))}, only in "
            f"{', '.join(sorted(languages))}; choose language tags with {COLUMNS_SETTING}"
        )
