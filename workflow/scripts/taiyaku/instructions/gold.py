"""From a row's last cell to its label or its accepted answers, as people and their tools save them."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from taiyaku.data.table import as_text


def _printed_list(cell: str) -> list[str]:
    """Return the texts in a list as pandas writes it into a cell, or nothing for any other cell."""
    text = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
    # NumPy's arrays, which pandas gets from Parquet, are printed without commas.
    if not re.fullmatch(rf"\[{text}(?:[,\s]+{text})*\]", cell):
        return []
    try:
        return [ast.literal_eval(item) for item in re.findall(text, cell)]
    except (SyntaxError, ValueError):
        return []


def _parts(cell: str) -> list[str]:
    return _printed_list(cell) or [part.strip() for part in cell.split("|")]


def accepted_answers(value: object, path: Path, place: str) -> list[str]:
    """Take the accepted answers from a list, from SQuAD's objects, or from a cell that parts them with |."""
    if isinstance(value, list):
        answers = [
            as_text(item.get("text") if isinstance(item, dict) else item, path, place) for item in value
        ]
    else:
        cell = as_text(value, path, place).strip()
        # The whole cell counts too, since the bar may be part of the one answer.
        answers = [cell, *(as_text(part, path, place) for part in _parts(cell))]
    return [answer for answer in dict.fromkeys(answers) if answer.strip()]


def first_answer(accepted: Sequence[str]) -> str:
    """Return one answer to show as an example, and not the whole cell that lists them all."""
    parts = [part for part in _parts(accepted[0]) if part in accepted]
    return (parts or accepted)[0].strip()


def _loose(label: str) -> str | Decimal:
    """Undo what people, spreadsheets and data frames do to a label: case, width, spaces, 1.0 or 01 for 1."""
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("−", "-").split())
    is_number = re.fullmatch(r"[+-]?[0-9]+([.,][0-9]+)?(e[+-][0-9]{2})?", text)
    return Decimal(text.replace(",", ".")) if is_number else text


def known_label(cell: str, known: Sequence[str]) -> str | None:
    """Return the one label that the cell can stand for, if there is one."""
    fitting = [cell] if cell in known else [label for label in known if _loose(label) == _loose(cell)]
    return fitting[0] if len(fitting) == 1 else None
