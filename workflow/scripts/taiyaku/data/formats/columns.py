"""What a reader is asked for and hands out, and which column of a table holds which field."""

import datetime
import decimal
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import langcodes

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text

HEAD_ROWS = 30
"""How far into a file its header is looked for."""
COLUMNS_SETTING = "`columns` (--columns)"

Warn = Callable[[str], None]
OnEmptyRow = Callable[[], None]
"""Called once for each row that is skipped because it holds nothing."""

_TEXT_WORDS = "text|sentences?|sent|segment|seg|translation|source|src|target|tgt|original|reference|ref"
_ROLE_NAMES = (
    "(source|src|original)(_(text|sentence|segment))?|input|text|sentence(_?1)?|原文",
    "(target|tgt|trg|translat(ion|ed)|reference)(_(text|sentence|segment))?|output|sentence_?2|訳文",
)
# Country codes and short forms that people write for a language.
_INFORMAL_NAMES = {"ja": ["jp", "和文"], "en": ["英文"], "zh": ["cn"], "ko": ["kr"]}
_SURROGATE = re.compile("[\ud800-\udfff]")


def uncounted() -> None:
    """Let an empty row pass."""


class Field(NamedTuple):
    """Something wanted from each row."""

    column: Column
    """A column's name, or its number from 1."""
    aliases: tuple[str, ...] = ()
    """Patterns for other names, best first, to match against `plain_name`. With a number, they serve only
    to tell a header from data."""


class Row(NamedTuple):
    place: str
    """For messages: `line 7`, or `row 7` where a format has no lines."""
    values: tuple[Any, ...]
    """One for each field: text, None where the row has none, or another JSON or Parquet value."""


class TableRequest(NamedTuple):
    """Asks for a `Row` for each row that holds anything."""

    path: Path
    fields: Sequence[Field]
    encoding: str = "utf-8"
    by_position: bool = False
    """A file without a header, and with one column for each field, has them in that order."""
    complete: bool = True
    """A row that lacks a field is an error. Otherwise that value is None."""
    warn: Warn = warnings.warn
    on_empty_row: OnEmptyRow = uncounted


class PairRequest(NamedTuple):
    """Asks for every `Pair`, with its sides in the order of `languages`."""

    texts: Sequence[Text]
    """One that holds both languages, or one for each."""
    languages: Sequence[str]
    columns: Sequence[Column] | None
    """What the file calls each language, if the user has said."""
    complete: bool
    """A row that lacks a side is an error. Otherwise that side is empty."""
    warn: Warn
    on_empty_row: OnEmptyRow
    cells: Sequence[str]
    """What each column holds, where the catalogue says it in place of a header."""
    separator: str
    """What stands between those."""

    def as_table(self) -> TableRequest:
        text, by_position = self.texts[0], self.columns is None
        fields = [
            Field(column) if self.columns and isinstance(column, str) else Field(column, self._aliases(side))
            for side, column in enumerate(self.columns or self.languages)
        ]
        return TableRequest(
            text.path, fields, text.encoding, by_position, self.complete, self.warn, self.on_empty_row
        )

    def _aliases(self, side: int) -> tuple[str, ...]:
        names = f"({_language_names(self.languages[side], self.languages)})"
        return (
            names,
            f"({_TEXT_WORDS})_{names}|{names}_({_TEXT_WORDS})",
            # A region or a script, as in en-US and jpn_Jpan; en_id and en_note are something else.
            f"{names}_(?!id$|no$)([a-z]{{2}}|latn|jpan|han[gst]|kore|cyrl|arab|deva)",
            _ROLE_NAMES[side],
        )


def _language_names(code: str, languages: Sequence[str]) -> str:
    """Return a pattern for a language's codes, and for its names in English and in the pair's languages."""
    base = code.split("_")[0]
    names = {code, base, *_INFORMAL_NAMES.get(base, [])}
    with suppress(LookupError, ValueError):
        language = langcodes.Language.get(base)
        names |= {language.to_alpha3(), language.to_alpha3(variant="B")}
        names |= {language.display_name(other) for other in ("en", *languages)}
    return "|".join(sorted(re.escape(plain_name(name)) for name in names))


def plain_name(name: str) -> str:
    """Ignore case, character width and punctuation: ` Text (EN)` becomes `text_en`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def candidates(field: Field, names: Sequence[str]) -> list[int]:
    """Return the positions of the names that fit the field best."""
    patterns = list(field.aliases)
    if isinstance(field.column, str):
        if exact := [position for position, name in enumerate(names) if name == field.column]:
            return exact
        patterns.insert(0, re.escape(plain_name(field.column)))
    plain = [plain_name(name) for name in names]
    for pattern in patterns:
        if found := [position for position, name in enumerate(plain) if name and re.fullmatch(pattern, name)]:
            return found
    return []


def is_header(fields: Sequence[Field], names: Sequence[str]) -> bool:
    """Say whether the names hold every field that can be known by name."""
    named = [field for field in fields if isinstance(field.column, str)] or fields
    return all(candidates(field, names) for field in named)


def positions(fields: Sequence[Field], names: Sequence[str], where: str) -> list[int]:
    """Return each field's position among the names. `where` starts any error."""
    chosen = []
    for field in fields:
        if isinstance(field.column, int):
            found = [field.column - 1] if field.column <= len(names) else []
        else:
            found = candidates(field, names)
        if not found:
            raise UserError(
                f"{where}: no column {field.column!r} among {show(names)}; choose with {COLUMNS_SETTING}"
            )
        if len(found) > 1:
            rivals = " or ".join(f"{position + 1} ({names[position]})" for position in found)
            raise UserError(
                f"{where}: {field.column!r} could be column {rivals}; choose with {COLUMNS_SETTING}"
            )
        if found[0] in chosen:
            raise UserError(f"{where}: column {found[0] + 1} is wanted twice; choose with {COLUMNS_SETTING}")
        chosen.append(found[0])
    return chosen


def show(cells: Sequence[str]) -> str:
    """Quote the start of a row on one short line."""
    shown = [repr(cell if len(cell) <= 24 else f"{cell[:21]}...") for cell in cells[:12]]
    return ", ".join(shown + ["..."] * (len(cells) > 12)) or "nothing"


def as_text(value: object, path: Path, place: str) -> str:
    """Return a table's value as text, which is empty where there is none."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise UserError(f"{path}, {place}: half of a surrogate pair, which is no character; remove it")
        return value
    # Tables that passed through pandas have NaN, which equals nothing, in their empty cells.
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | decimal.Decimal | datetime.date):
        return str(value)
    raise UserError(f"{path}, {place}: expected text, and found a {type(value).__name__} value")
