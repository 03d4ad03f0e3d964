"""WMT's XML (2021 to 2024) and JSON Lines (since 2025), with sources, references and systems' outputs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.parallel.sgml import squeezed
from taiyaku.data.formats.parallel.xml_stream import elements
from taiyaku.data.formats.request import COLUMNS_SETTING, OTHER_LANGUAGES, UNTRANSLATED, PairRequest, oriented
from taiyaku.data.formats.tables.columns import as_text
from taiyaku.data.formats.tables.records import first_record, records

_PARAGRAPH_BREAK = "\n\n"
_ID_PARTS = "_#_"


def _chosen(request: PairRequest, names: list[str], reverse: bool) -> list[str]:
    """Return the references to read: all, unless `columns` names some, as `A` or as `refs.refA.ref`."""
    wanted = request.cells or (request.columns[not reverse] if request.columns else sorted(names))
    return [str(name).removeprefix("refs.").removesuffix(".ref") for name in wanted]


def _check_found(request: PairRequest, languages: set[str], references: set[str], found: bool) -> None:
    if not found and references and request.columns:
        raise UserError(
            f"{request.text} has the references {', '.join(sorted(references))}; name some of those in "
            f"{COLUMNS_SETTING}, or leave it out to take all"
        )
    if not found and languages:
        raise request.lacks_languages(languages)


def _segments(element: Any, text: Text) -> dict[int, str]:
    try:
        return {
            int(segment.get("id")): squeezed("".join(segment.itertext())) for segment in element.iter("seg")
        }
    except (ValueError, TypeError):
        raise UserError(
            f"{text}, line {element.sourceline}: not WMT's XML, as a <seg> has no number"
        ) from None


def systems_in(text: Text) -> list[str]:
    names = (each.get("system", "") for document in elements(text, ("doc",)) for each in document.iter("hyp"))
    return list(dict.fromkeys(names))


def _has_references(text: Text) -> bool:
    return any(document.find("ref") is not None for document in elements(text, ("doc",)))


def read_wmt_xml(request: PairRequest) -> Iterator[Pair]:
    """As sacreBLEU does, leave out test suites, and the segments that no reference covers."""
    text, by_code = request.text, request._replace(columns=None)
    needs_reference = not request.keeps_untranslated or _has_references(text)
    languages: set[str] = set()
    names: set[str] = set()
    found = False
    for document in elements(text, ("doc",), request.warn):
        if (source := document.find("src")) is None:
            raise UserError(f"{text}, line {document.sourceline}: not WMT's XML, as this <doc> has no <src>")
        ways = {
            each: by_code.is_reversed(source.get("lang"), each.get("lang"))
            for each in document.iter("ref", "hyp")
        } or {source: by_code.is_reversed(source.get("lang"), None)}
        ours = [each for each, way in ways.items() if way is not None]
        languages |= {f"{source.get('lang')} to {each.get('lang')}" for each in ways.keys() - ours}
        reverse = any(ways.values())
        references = {each.get("translator", ""): _segments(each, text) for each in ours if each.tag == "ref"}
        names.update(references)
        targets = [references.get(name, {}) for name in _chosen(request, list(references), reverse)]
        if request.role == "hypothesis":
            outputs = (
                each for each in ours if each.tag == "hyp" and request.system in (None, each.get("system"))
            )
            targets = [_segments(each, text) for each in outputs][:1]
        for number, segment in sorted(_segments(source, text).items()):
            if not ours:
                request.skip(OTHER_LANGUAGES)
            elif "testsuite" in document.attrib:
                request.skip("test_suite")
            elif needs_reference and not any(each.get(number) for each in references.values()):
                request.skip(UNTRANSLATED)
            else:
                found = found or any(targets) or request.role == "source"
                yield oriented(
                    segment, [each.get(number, "") for each in targets], document.get("id"), reverse
                )
    _check_found(request, languages, names, found)


def is_wmt_json(text: Text) -> bool:
    record = first_record(text)
    keys = record.keys()
    if "src_text" in keys:
        has_target = any(re.match("ref|trans|(tgt|target)(_text)?$", key) for key in keys)
        return isinstance(record.get("refs"), dict) or ({"doc_id", "tgt_lang"} <= keys and not has_target)
    return {"doc_id", "hypothesis"} <= keys and keys.isdisjoint(("source", "src"))


def _languages(record: Mapping[str, Any]) -> tuple[str | None, str | None]:
    # A system's file may name them only in its ids, such as en-ja_JP_#_news_#_1.
    pair, is_long, _ = str(record.get("doc_id")).partition(_ID_PARTS)
    source, _, target = pair.partition("-") if is_long else ("", "", "")
    return record.get("src_lang") or source or None, record.get("tgt_lang") or target or None


def read_wmt_json(request: PairRequest) -> Iterator[Pair]:
    """A record is a document, and each of its paragraphs a segment."""
    path, by_code = request.path, request._replace(columns=None)
    languages: set[str] = set()
    names: set[str] = set()
    found = False
    for place, record in records(request.text, request.skip):
        if not isinstance(record, dict) or not isinstance(references := record.get("refs") or {}, dict):
            raise UserError(f"{path}, {place}: not a document in WMT's layout")
        if (reverse := by_code.is_reversed(*_languages(record))) is None:
            languages.add(" to ".join(filter(None, _languages(record))))
            request.skip(OTHER_LANGUAGES)
            continue
        names.update(references)
        values = [references.get(name) for name in _chosen(request, list(references), reverse)]
        if request.role == "hypothesis":
            if "hypothesis" not in record:
                raise UserError(f"{path}, {place}: there is no `hypothesis`")
            values = [record["hypothesis"]]
        source, *targets = (
            as_text(each.get("ref") if isinstance(each, dict) else each, path, place).strip()
            for each in (record.get("src_text"), *values)
        )
        if not any(targets) and not request.keeps_untranslated:
            request.skip(UNTRANSLATED)
            continue
        found, document = True, as_text(record.get("doc_id"), path, place) or place
        sides = [each.split(_PARAGRAPH_BREAK) if each else [] for each in (source, *targets)]
        counts = {len(paragraphs) for paragraphs in sides if paragraphs}
        if len(counts) > 1:
            raise UserError(
                f"{path}, {place}: the texts of {document} have {' and '.join(map(str, sorted(counts)))} "
                "paragraphs, which must match one to one"
            )
        for number in range(max(counts, default=1)):
            first, *others = (paragraphs[number] if paragraphs else "" for paragraphs in sides)
            yield oriented(first, others, document, reverse)
    _check_found(request, languages, names, found)
