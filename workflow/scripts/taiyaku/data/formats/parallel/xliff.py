"""XLIFF 1.2 and 2, streamed one unit at a time. Each `file` in it is a document."""

from collections.abc import Iterator, Mapping
from typing import Any

from taiyaku.data.corpus import Pair
from taiyaku.data.formats.parallel.inline_codes import plain_text
from taiyaku.data.formats.parallel.xml_stream import elements, local_name
from taiyaku.data.formats.request import OTHER_LANGUAGES, UNTRANSLATED, PairRequest, oriented

# A target in such a state is a copy of the source, or a match that nobody has looked at.
UNFINISHED = ("new", "needs-translation")


def _marked_segments(element: Any) -> dict[str, Any]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _segments(unit: Any, tags: Mapping[str, str]) -> Iterator[tuple[str, str, bool]]:
    """Yield each source and target, and whether the file calls that target a translation."""
    if local_name(unit) == "unit":
        originals = {data.get("id"): data.text or "" for data in unit.iterfind("{*}originalData/{*}data")}
        for segment in unit.iterfind("{*}segment"):
            source, target = (
                plain_text(segment.find(name), originals) for name in ("{*}source", "{*}target")
            )
            # Many tools leave every segment in this state.
            yield source, target, not (segment.get("state") == "initial" and source == target)
        return
    whole = unit.find("{*}target")
    is_finished = whole is not None and whole.get("state") not in UNFINISHED
    sources, targets = _marked_segments(unit.find("{*}seg-source")), _marked_segments(whole)
    if sources and targets:
        yield from (
            (plain_text(mark, tags), plain_text(targets.get(key), tags), is_finished)
            for key, mark in sources.items()
        )
    else:
        yield plain_text(unit.find("{*}source"), tags), plain_text(whole, tags), is_finished


def inherited(unit: Any, *names: str) -> str | None:
    holders = (unit, *unit.iterancestors())
    return next((value for holder in holders for name in names if (value := holder.get(name))), None)


def read_xliff(request: PairRequest) -> Iterator[Pair]:
    others: set[str] = set()
    tags: dict[str, str] = {}
    has_ours = False
    for unit in elements(request.text, ("trans-unit", "unit", "tag-defs"), request.warn):
        if local_name(unit) == "tag-defs":
            tags = {
                f"#{tag.get('id')}": " ".join(
                    [*(each.get("name", "") for each in tag), *filter(str.strip, tag.itertext())]
                )
                for tag in unit
            }
            continue
        if unit.get("restype") == "x-gettext-domain-header":
            continue
        languages = (
            inherited(unit, "source-language", "srcLang"),
            inherited(unit, "target-language", "trgLang"),
        )
        if (reverse := request.is_reversed(*languages)) is None:
            others.add(" to ".join(filter(None, languages)))
            request.skip(OTHER_LANGUAGES)
            continue
        has_ours = True
        if inherited(unit, "translate") == "no":
            request.skip(UNTRANSLATED)
            continue
        document = next(
            (file.get("original") or file.get("id") for file in unit.iterancestors("{*}file")), None
        )
        for source, target, is_finished in _segments(unit, tags):
            if request.keeps_untranslated or (is_finished and target.strip()):
                yield oriented(source, [target], document, reverse)
            else:
                request.skip(UNTRANSLATED)
    if others and not has_ours:
        raise request.lacks_languages(others)
