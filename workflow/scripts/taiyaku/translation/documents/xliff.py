"""Give a target to the units of XLIFF 1.2 or 2 that lack one, with the source's inline codes in place."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from lxml import etree

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.parallel.xliff import UNFINISHED, inherited
from taiyaku.data.formats.parallel.xml_stream import local_name
from taiyaku.data.languages.codes import agrees
from taiyaku.models.generation.protected import Kept, Piece, Pieces, text_of
from taiyaku.translation.documents.passages import (
    Passage,
    PassageTranslator,
    Rendering,
    message_pieces,
    plain_pieces,
)

_OPENING, _CLOSING, _AROUND_TEXT = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em"), ("g", "pc", "mrk")
_SIGNED_OFF = ("final", "signed-off", "reviewed")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_START, _END, _WHOLE = range(3)


def _pieces(element: Any) -> Iterator[Piece]:
    split = message_pieces if inherited(element, _SPACE) == "preserve" else plain_pieces
    yield from split(element.text or "")
    protecting = set()
    for child in element:
        name = local_name(child)
        protecting |= {child.get("id")} if name == "sm" and child.get("translate") == "no" else set()
        protecting -= {child.get("startRef")}
        if name in _AROUND_TEXT and child.get("translate") != "no" and child.get("mtype") != "protected":
            is_segment = child.get("mtype") == "seg"
            yield Kept("", "breaks" if is_segment else "opens", True, (child, _START))
            yield from _pieces(child)
            yield Kept("", "breaks" if is_segment else "closes", True, (child, _END))
        elif name in _OPENING + _CLOSING:
            yield Kept("", "opens" if name in _OPENING else "closes", True, (child, _WHOLE))
        else:
            yield Kept(
                "", "breaks" if child.get("ctype") in ("lb", "pb") else "alone", False, (child, _WHOLE)
            )
        yield from [Kept(child.tail or "", ordered=True)] if protecting else split(child.tail or "")


def _fill(target: Any, pieces: Pieces) -> None:
    target[:], target.text, holder = [], None, target
    for piece in pieces:
        if isinstance(piece, str) or piece.origin is None:
            # XML cannot hold every character that a model may write.
            text = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text_of([piece]))
            if len(holder):
                holder[-1].tail = (holder[-1].tail or "") + text
            else:
                holder.text = (holder.text or "") + text
            continue
        element, part = piece.origin
        if part == _START:
            holder = etree.SubElement(holder, element.tag, element.attrib)
        elif part == _END:
            holder = holder.getparent()
        else:
            holder.append(deepcopy(element))
            holder[-1].tail = None


def _source(unit: Any) -> Any:
    segmented = unit.find("{*}seg-source")
    return unit.find("{*}source") if segmented is None else segmented


def _is_empty(element: Any) -> bool:
    return not "".join(element.itertext()).strip() and all(local_name(each) == "mrk" for each in element)


def _is_locked(unit: Any) -> bool:
    states = {each.get("state") for each in (unit, *unit.iterfind("{*}target"))}
    return (
        inherited(unit, "translate") == "no"
        or unit.get("approved") == "yes"
        or unit.get("restype") == "x-gettext-domain-header"
        or not states.isdisjoint(_SIGNED_OFF)
    )


def _needs_target(unit: Any, translate: PassageTranslator) -> bool:
    source, target = _source(unit), unit.find("{*}target")
    if source is None or _is_locked(unit):
        return False
    holder = unit if local_name(unit) == "segment" or target is None else target
    is_copy = target is not None and "".join(source.itertext()) == "".join(target.itertext())
    is_open = target is None or holder.get("state") in UNFINISHED or _is_empty(target)
    is_open = is_open or (is_copy and holder.get("state", "initial") == "initial")
    # Trados locks single segments.
    locks = [each.get("locked") == "true" for each in unit.iterfind("{*}seg-defs/{*}seg")]
    lacks_some = is_open or any(
        _is_empty(each) for each in target.iter("{*}mrk") if each.get("mtype") == "seg"
    )
    if is_open and not any(locks):
        return True
    if lacks_some and not (locks and all(locks)):
        translate.flag(source.sourceline, "left as it is, since only some of its segments need a translation")
    return False


def _write_target(unit: Any, rendering: Rendering) -> None:
    source, target = _source(unit), unit.find("{*}target")
    if target is None:
        target = etree.Element(source.tag.removesuffix(local_name(source)) + "target")
        indent = unit.text if source.getprevious() is None else source.getprevious().tail
        target.tail, source.tail = source.tail, indent
        unit.insert(unit.index(source) + 1, target)
    if space := source.get(_SPACE):
        target.set(_SPACE, space)
    _fill(target, rendering.pieces)
    if local_name(unit) == "segment":
        unit.set("state", "initial" if rendering.faults else "translated")
    else:
        target.set("state", "needs-review-translation" if rendering.faults else "translated")
        target.set("state-qualifier", "mt-suggestion")


def _set_languages(root: Any, text: Text, languages: tuple[str, str]) -> None:
    is_second = root.get("version", "").startswith("2")
    for holder in [root] if is_second else root.iter("{*}file"):
        names = ("srcLang", "trgLang") if is_second else ("source-language", "target-language")
        for name, code in zip(names, languages, strict=True):
            if not agrees(code, holder.get(name) or code):
                raise UserError(
                    f'{text} has {name}="{holder.get(name)}", where --pair has {code}; correct one of the two'
                )
            holder.set(name, holder.get(name) or code.replace("_", "-"))


def translate_xliff(text: Text, translate: PassageTranslator) -> Iterator[str]:
    # By default the file's own declaration decides, as XML prescribes.
    is_declared = text.encoding == "utf-8"
    content = b"".join(text.blocks()) if is_declared else "\n".join(text.lines()).encode()
    try:
        parser = etree.XMLParser(
            encoding=None if is_declared else "utf-8", resolve_entities="internal", strip_cdata=False
        )
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise UserError(f"{text} is not readable as XML: {getattr(error, 'msg', error)}") from None
    if local_name(root) != "xliff":
        raise UserError(f"{text} is not XLIFF: its first element is {local_name(root)}")
    _set_languages(root, text, translate.languages)
    units = [unit for unit in root.iter("{*}trans-unit", "{*}segment") if _needs_target(unit, translate)]
    passages = [Passage(_source(unit).sourceline, list(_pieces(_source(unit)))) for unit in units]
    for unit, rendering in zip(units, translate(passages), strict=True):
        _write_target(unit, rendering)
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from etree.tostring(root.getroottree(), encoding="unicode").split("\n")
