"""Which columns of a table hold which language, and the pairs that its rows give."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import langcodes

from taiyaku.config.datasets import Column
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.request import OTHER_LANGUAGES, PairRequest, Segment
from taiyaku.data.formats.tables.columns import Field, Row, TableRequest, as_text, plain_name, variety_names
from taiyaku.data.languages.codes import parse

ReadTable = Callable[[TableRequest], Iterator[Row]]

_TEXT_WORDS = "text|sentences?|sent|segment|seg|translation|source|src|target|tgt|original|reference|ref"
_ROLE_NAMES = (
    "(source|src|original)(_(text|sentence|segment))?|input|text|sentence(_?1)?|原文",
    "(target|tgt|trg|translat(ion|ed)|references?|refs?)(_(text|sentence|segment))?|output|sentence_?2|訳文",
)
OUTPUT_NAMES = (
    "(hyp(othes[ie]s)?s?|mt|pred(ict(ion|ed)?)?s?|generat(ed|ion)|candidate|(model_)?response"
    "|(mt|model|system|machine)_(output|translation))(_text)?"
)
HOLDS_NO_OUTPUT = (
    r"(.*_)?(id|no|number|index|lang(uage)?|score)|doc(ument|id)?|domain|line|lp|notes?"
    r"|comments?|ref(erence)?s?(_?.)?|"
)
# Country codes and short forms that people write for a language.
_INFORMAL_NAMES = {"ja": ["jp", "和文"], "en": ["英文"], "zh": ["cn"], "ko": ["kr"]}
_SCRIPTS = "latn|jpan|han[gst]|kore|cyrl|arab|deva|guru|mong|beng|tfng"

_PAIR = re.compile(r"([a-z]{2,3}(?:[-_][A-Z][A-Za-z]+)*)[-_2>]+([a-z]{2,3}(?:[-_][A-Z][A-Za-z]+)*)")

_DOCUMENT = Field("document", ("doc(ument)?_?id",))
_REFERENCES = Field("references", ("refs",))
# A table of several pairs has a column of sources, one of targets, and each row's languages.
_ROW_LANGUAGES = (
    Field("src_lang", ("(src|source)_?lang(uage)?(_code)?",)),
    Field("tgt_lang", ("(tgt|trg|target)_?lang(uage)?(_code)?",)),
    Field("lp", ("lang(uage)?_?pair",)),
)


@cache
def _language_names(code: str, languages: tuple[str, ...]) -> str:
    """Return a pattern for a language's codes, and for its names in English and in the pair's languages."""
    base = code.split("_")[0]
    names = {code, base, *_INFORMAL_NAMES.get(base, [])}
    with suppress(LookupError, ValueError):
        language = langcodes.Language.get(base)
        names |= {str(language), language.to_alpha3(), language.to_alpha3(variant="B")}
        names |= {language.display_name(other) for other in ("en", *languages)}
    return "|".join(sorted(re.escape(plain_name(name)) for name in names))


def _field(request: PairRequest, side: int, column: Column | None) -> Field:
    if isinstance(column, str):
        return Field(column)
    code = request.languages[side]
    names = f"({_language_names(code, tuple(request.languages))})"
    # A region or a script, as in en-US and jpn_Jpan; en_id and en_note are something else.
    variety = rf"{names}_((?!id$|no$)[a-z]{{2}}|\d{{3}}|({_SCRIPTS})(_[a-z]{{2}})?)"
    aliases = (
        names,
        f"({_TEXT_WORDS})_{names}|{names}_({_TEXT_WORDS})",
        f"(({_TEXT_WORDS})_)?{variety}(_({_TEXT_WORDS}))?",
        f"{names}_({'|'.join(variety_names())})",
        _ROLE_NAMES[side],
    )
    if request.role == "hypothesis" and side:
        # A column that is named by the language, or as the target, may as well be the reference.
        likely = (OUTPUT_NAMES, "output", "translation", *aliases[:-1], "(target|tgt|trg)(_text)?|訳文|text")
        beside = "|".join([HOLDS_NO_OUTPUT, *_field(request, 0, None).aliases])
        return Field(request.system) if request.system else Field("hypothesis", likely, code, beside)
    return Field(
        column or code, (*aliases, "text") if request.role == "reference" and side else aliases, code
    )


def document_field(request: PairRequest) -> Field:
    """The column of monolingual text. In a dump of the web, `source` names the site, and is not taken."""
    field = _field(request, 0, request.columns[0][0] if request.columns else None)
    likely = ("text", "content|raw_content|body|document|sentence")
    if request.columns:
        # Beside a numbered column, a cell that names the language is more often a label than a header.
        return field._replace(aliases=likely if field.aliases else ())
    return field._replace(aliases=(*field.aliases[:-1], *likely))


def _fields(request: PairRequest, side: int) -> list[Field]:
    columns: Sequence[Column | None] = request.columns[side] if request.columns else [None]
    return [_field(request, side, column) for column in columns]


def _table(request: PairRequest, fields: Sequence[Field], source: Field) -> TableRequest:
    return TableRequest(
        request.path,
        fields,
        request.text.encoding,
        by_position=request.columns is None,
        complete=request.complete,
        warn=request.warn,
        skip=request.skip,
        extras=[*_ROW_LANGUAGES, source, _REFERENCES, _DOCUMENT],
        sheet=request.sheet,
    )


def _texts(values: Sequence[Any], references: Any, path: Path, place: str) -> list[str]:
    """Under any other name than `references`, a list may as well hold the words of one text."""
    if isinstance(references, list) and values[0] == references:
        values = references or [""]
    return [as_text(each, path, place) for each in values]


def _document(value: Any, request: PairRequest) -> str | None:
    return (str(value).strip() or None) if request.documents and isinstance(value, str | int) else None


@lru_cache(1024)
def labelled_code(label: str) -> str | None:
    """A label that is neither a language's code nor its name says nothing."""
    if not label or parse(label):
        return label
    try:
        return str(langcodes.find(label))
    except LookupError:
        return None


def _is_reversed(request: PairRequest, labels: Sequence[Any], place: str) -> bool | None:
    """Place a row by the languages that it names. Return None for other languages."""
    source, target, both = (as_text(each, request.path, place) for each in labels)
    if not (source or target) and (found := _PAIR.fullmatch(both)):
        source, target = found.groups()
    return request._replace(columns=None).is_reversed(labelled_code(source), labelled_code(target))


def table_pairs(read: ReadTable, request: PairRequest) -> Iterator[Pair]:
    path, ours, theirs = request.path, _fields(request, 0), _fields(request, 1)
    others, has_ours = set(), False
    for place, values in read(_table(request, ours + theirs, Field("source", _ROLE_NAMES[:1]))):
        *texts, source, target, both, by_role, references, document = values
        # Nearly every row of a large corpus ends here.
        if len(texts) == 2 and not (source or target or both or references or document):
            has_ours = True
            yield Pair(as_text(texts[0], path, place), as_text(texts[1], path, place))
            continue
        first = _texts(texts[: len(ours)], references, path, place)
        second = _texts(texts[len(ours) :], references, path, place)
        pair = Pair(
            first[0], second[0], _document(document, request), None, None, (*first[1:],), (*second[1:],)
        )
        if (source or target or both) and by_role == first[0]:
            if (reverse := _is_reversed(request, (source, target, both), place)) is None:
                others.add(str(both or f"{source} to {target}"))
                request.skip(OTHER_LANGUAGES)
                continue
            pair = pair.turned() if reverse else pair
        has_ours = True
        yield pair
    if others and not has_ours:
        raise request.lacks_languages(sorted(others)[:20])


def table_segments(read: ReadTable, request: PairRequest) -> Iterator[Segment]:
    """Read the side that `request.role` names, in that one direction. The table need not have the other."""
    fields, original = _fields(request, int(request.role != "source")), _fields(request, 0)[0]
    for place, values in read(_table(request, fields, original)):
        *texts, source, target, both, named, references, document = values
        if (source or target or both) and _is_reversed(request, (source, target, both), place) is not False:
            request.skip(OTHER_LANGUAGES)
            continue
        first, *others = _texts(texts, references, request.path, place)
        translated = None if named is None or named == first else as_text(named, request.path, place)
        yield Segment(first, _document(document, request), tuple(others), translated)
