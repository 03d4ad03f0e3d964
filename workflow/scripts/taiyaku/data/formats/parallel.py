"""Parallel text in any layout, as a stream of pairs."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import starmap, zip_longest
from pathlib import Path
from typing import TypeVar

import langcodes

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.columns import Field, OnEmptyRow, Warn, plain_name, uncounted
from taiyaku.data.formats.lines import format_suffix, read_start
from taiyaku.data.formats.published import Text, read_fields, read_wmt_xml, sgml_segments
from taiyaku.data.formats.records import json_records, pick_values
from taiyaku.data.formats.table import as_text, read_table
from taiyaku.data.formats.tmx import read_tmx
from taiyaku.data.sources import Part, Source, check_counts, path_of

Item = TypeVar("Item")

_TEXT_WORDS = "text|sentences?|sent|segment|seg|translation|source|src|target|tgt|original|reference|ref"
_ROLE_NAMES = (
    "(source|src|original)(_(text|sentence|segment))?|input|text|sentence(_?1)?|原文",
    "(target|tgt|trg|translat(ion|ed)|reference)(_(text|sentence|segment))?|output|sentence_?2|訳文",
)
# Country codes and short forms that people write for a language.
_INFORMAL_NAMES = {"ja": ["jp", "和文"], "en": ["英文"], "zh": ["cn"], "ko": ["kr"]}


def _language_names(code: str, languages: Sequence[str]) -> str:
    """Return a pattern for a language's codes, and for its names in English and in the pair's languages."""
    base = code.split("_")[0]
    names = {code, base, *_INFORMAL_NAMES.get(base, [])}
    with suppress(LookupError, ValueError):
        language = langcodes.Language.get(base)
        names |= {language.to_alpha3(), language.to_alpha3(variant="B")}
        names |= {language.display_name(other) for other in ("en", *languages)}
    return "|".join(sorted(re.escape(plain_name(name)) for name in names))


def _fields(source: Source) -> list[Field]:
    if source.columns and all(isinstance(column, str) for column in source.columns):
        return [Field(column) for column in source.columns]
    fields = []
    for side, code in enumerate(source.languages):
        names = f"({_language_names(code, source.languages)})"
        aliases = (
            names,
            f"({_TEXT_WORDS})_{names}|{names}_({_TEXT_WORDS})",
            # A region or a script, as in en-US and jpn_Jpan; en_id and en_note are something else.
            f"{names}_(?!id$|no$)([a-z]{{2}}|latn|jpan|han[gst]|kore|cyrl|arab|deva)",
            _ROLE_NAMES[side],
        )
        column = source.columns[side] if source.columns else code
        fields.append(Field(column) if source.columns and isinstance(column, str) else Field(column, aliases))
    return fields


def _aligned(
    texts: Sequence[Text], read: Callable[[Text], Iterator[Item]], unit: str
) -> Iterator[tuple[Item, Item]]:
    rows = zip_longest(read(texts[0]), read(texts[1]))
    for shared, (first, second) in enumerate(rows):
        if first is None or second is None:
            longer = shared + 1 + sum(1 for _ in rows)
            counts = (shared, longer) if first is None else (longer, shared)
            raise UserError(
                f"{texts[0]} has {counts[0]} {unit} and {texts[1]} has {counts[1]}; "
                f"aligned files need the same number, empty {unit} included"
            )
        yield first, second


def _dialogues(path: Path, source: Source, complete: bool) -> Iterator[Pair]:
    """Read the layout of the Business Scene Dialogue corpus."""
    fields = _fields(source)
    for place, dialogue in json_records(path, source.encoding):
        if not isinstance(dialogue, dict) or not isinstance(dialogue.get("conversation"), list):
            raise UserError(f"{path}, {place}: expected a dialogue, with a list named `conversation`")
        document = as_text(dialogue.get("id"), path, place) or place
        turns = ((f"{place}, turn {n}", turn) for n, turn in enumerate(dialogue["conversation"], start=1))
        for turn, (first, second) in pick_values(path, turns, fields, complete=complete):
            yield Pair(as_text(first, path, turn), as_text(second, path, turn), document)


def _holds_dialogues(path: Path, encoding: str) -> bool:
    return format_suffix(path) == ".json" and bool(
        re.search(r'"conversation"\s*:\s*\[', read_start(path, 4096, encoding))
    )


def _read_part(
    part: Part, source: Source, complete: bool, warn: Warn, on_empty_row: OnEmptyRow
) -> Iterator[Pair]:
    paths = [path_of(file) for file in part.files]
    texts = [Text(path, member, source.encoding) for path in paths for member in part.members or [None]]
    if part.generated:
        yield from synthetic_pairs(part.generated)
    elif part.layout == "aligned":
        yield from starmap(Pair, _aligned(texts, Text.lines, "lines"))
    elif part.layout == "sgml":
        for (one, document), (other, _) in _aligned(texts, sgml_segments, "segments"):
            yield Pair(one, other, document)
    elif part.layout == "wmt-xml":
        yield from read_wmt_xml(texts[0], source.languages)
    elif part.layout == "fields":
        yield from read_fields(texts[0], part, source.languages, complete, warn)
    elif part.layout == "tmx":
        yield from (
            Pair(*sides) for sides in read_tmx(paths[0], source.columns or source.languages, source.encoding)
        )
    elif part.layout == "dialogues" or _holds_dialogues(paths[0], source.encoding):
        yield from _dialogues(paths[0], source, complete)
    else:
        rows = read_table(
            paths[0],
            _fields(source),
            encoding=source.encoding,
            by_position=source.columns is None,
            complete=complete,
            warn=warn,
            on_empty_row=on_empty_row,
        )
        for place, (first, second) in rows:
            yield Pair(as_text(first, paths[0], place), as_text(second, paths[0], place))


def read_source(
    source: Source,
    languages: Sequence[str],
    *,
    complete: bool,
    warn: Warn,
    on_empty_row: OnEmptyRow = uncounted,
) -> Iterator[Pair]:
    """Stream every pair as it is written, with its sides in the order of `languages`.

    With `complete`, a row that lacks a side is an error; otherwise that side is empty.
    A catalogue set's size is checked after its last pair.
    """
    if set(languages) != set(source.languages):
        raise UserError(
            f"{source.label} holds {' and '.join(source.languages)}, not {' and '.join(languages)}"
        )
    swap = languages[0] != source.languages[0]
    for warning in source.warnings:
        warn(warning)
    counts = [0] * len(source.parts)
    for index, part in enumerate(source.parts):
        for pair in _read_part(part, source, complete, warn, on_empty_row):
            counts[index] += 1
            if swap:
                pair = pair._replace(first=pair.second, second=pair.first)
            yield pair._replace(direction=part.direction) if part.direction else pair
    check_counts(source, counts, warn)
