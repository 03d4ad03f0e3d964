"""Which column of a table holds which field, and what a table reader hands out."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError

HEAD_ROWS = 30
"""How far into a file its header is looked for."""
COLUMNS_SETTING = "`columns` (--columns)"

Warn = Callable[[str], None]
OnEmptyRow = Callable[[], None]
"""Called once for each row that is skipped because it holds nothing."""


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
