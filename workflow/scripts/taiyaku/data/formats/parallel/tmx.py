"""Translation memories in TMX, streamed one unit at a time."""

from collections.abc import Iterator
from functools import lru_cache

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.parallel.inline_codes import plain_text
from taiyaku.data.formats.parallel.xml_stream import elements
from taiyaku.data.formats.request import COLUMNS_SETTING, PairRequest
from taiyaku.data.languages.codes import best_labels

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_MAX_LISTED_LANGUAGES = 20


@lru_cache(1024)
def _places(code: str, tags: tuple[str, ...]) -> list[int]:
    best = best_labels(code, tags)
    return [place for place, tag in enumerate(tags) if tag in best]


def read_tmx(request: PairRequest) -> Iterator[Pair]:
    """Yield each unit's text in the two languages. A language that a unit lacks gives empty text."""
    path, codes = request.path, request.labels
    languages: set[str] = set()
    unseen = set(codes)
    for unit in elements(request.text, ("tu",), request.warn):
        variants = unit.findall("{*}tuv")
        tags = tuple(variant.get(_XML_LANG) or variant.get("lang") or "" for variant in variants)
        if len(languages) < _MAX_LISTED_LANGUAGES:
            languages.update(tags)
        sides = []
        for code in codes:
            found = _places(code, tags)
            if len(found) > 1:
                raise UserError(
                    f"{path}, line {unit.sourceline}: {code} could be {' or '.join(tags[n] for n in found)}; "
                    f"keep one, or choose language tags with {COLUMNS_SETTING}"
                )
            sides.append(plain_text(variants[found[0]].find("{*}seg")) if found else "")
            if found:
                unseen.discard(code)
        yield Pair(sides[0], sides[1])
    if languages and unseen:
        raise UserError(
            f"{path} has no text in {' or '.join(sorted(unseen))}, only in "
            f"{', '.join(sorted(languages))}; choose language tags with {COLUMNS_SETTING}"
        )
