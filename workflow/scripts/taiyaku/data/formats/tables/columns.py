"""What a reader of tables is asked for and hands out, and which column holds which field."""

import datetime
import decimal
import re
import unicodedata
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from langcodes import Language

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError
from taiyaku.data.formats.request import COLUMNS_SETTING, Skip, Warn, uncounted
from taiyaku.data.languages.codes import agrees, base_of, check_variety, is_same_language, parse

HEAD_ROWS = 30
"""How far into a file its header is looked for."""

NumberedCells = tuple[int, list[str]]

_SURROGATE = re.compile("[\ud800-\udfff]")


class Field(NamedTuple):
    """Something wanted from each row."""

    column: Column
    """A column's name, or its number from 1."""
    aliases: tuple[str, ...] = ()
    """Patterns for other names, best first, to match against `plain_name`. With a number, they serve only
    to tell a header from data."""
    language: str | None = None
    """Of its text. A column for another variety of it is refused."""
    beside: str = ".*"
    """A pattern for the other columns that there may be, unless its name fits the first alias."""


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
    skip: Skip = uncounted
    extras: Sequence[Field] = ()
    """Taken if just one column has the name. Their values follow those of the fields."""
    sheet: str | None = None

    def positions(self, names: Sequence[str], where: str) -> list[int | None]:
        extras = (candidates(field, names) for field in self.extras)
        return [
            *positions(self.fields, names, where),
            *(found[0] if len(found) == 1 else None for found in extras),
        ]


def plain_name(name: str) -> str:
    """Ignore case, character width and punctuation: ` Text (EN)` becomes `text_en`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


@cache
def variety_names() -> dict[str, str]:
    """Return the subtag for each name that may follow a language's, as in `Portuguese (Brazil)`."""
    regions = (Language.make(territory=code) for code in map("".join, product(ascii_uppercase, repeat=2)))
    names = {plain_name(each.territory_name()): str(each.territory) for each in regions if each.is_valid()}
    return names | {"simplified": "Hans", "traditional": "Hant", "latin": "Latn", "cyrillic": "Cyrl"}


def _label(name: str, language: str) -> str | None:
    """Return the language's tag in a column's name: pt_pt of `Text (pt-PT)`."""
    if named := next(
        (tag for words, tag in variety_names().items() if plain_name(name).endswith(f"_{words}")), None
    ):
        return f"{base_of(language)}-{named}"
    words = [
        word
        for word in plain_name(name).split("_")
        if len(word) <= 4 and word not in ("text", "ref", "src", "tgt")
    ]
    start = next((place for place, word in enumerate(words) if is_same_language(language, word)), None)
    return None if start is None else str(parse("-".join(words[start:])) or "")


def _of_the_variety(field: Field, found: list[int], names: Sequence[str]) -> list[int]:
    code = field.language
    return [each for each in found if not code or agrees(code, _label(names[each], code) or code)] or found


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
            return _of_the_variety(field, found, names)
    return []


def is_header(fields: Sequence[Field], names: Sequence[str]) -> bool:
    """Say whether the names hold every field that can be known by name."""
    named = [field for field in fields if isinstance(field.column, str)] or fields
    return all(candidates(field, names) for field in named)


def filled_width(cells: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def is_partial_header(fields: Sequence[Field], cells: Sequence[str]) -> bool:
    """`en, de` is a header that lacks a wanted column, but `English, 英語` and `Hi., नमस्ते` are pairs."""
    names = [cell for cell in cells if not cell.rstrip().endswith((".", "!", "?", "。"))]
    return any(
        0 < len(candidates(Field(field.column, field.aliases[:1]), names)) < filled_width(cells)
        for field in fields
    )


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
        if field.language and isinstance(field.column, str):
            check_variety(
                field.language, _label(names[found[0]], field.language), f"{where}: column {found[0] + 1}"
            )
        if len(found) > 1:
            rivals = " or ".join(f"{position + 1} ({names[position]})" for position in found)
            raise UserError(
                f"{where}: {field.column!r} could be column {rivals}; choose with {COLUMNS_SETTING}"
            )
        others = [name for place, name in enumerate(names) if place != found[0] and name.strip()]
        rivals = show([name for name in others if not re.fullmatch(field.beside, plain_name(name))])
        if rivals != show([]) and not candidates(Field(field.column, field.aliases[:1]), [names[found[0]]]):
            raise UserError(
                f"{where}: the outputs could be in {names[found[0]]!r} or {rivals}; choose with "
                "--system, or call their column `hypothesis`"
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
