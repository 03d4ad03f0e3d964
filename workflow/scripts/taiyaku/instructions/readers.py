"""The layouts of instance files. Each reader yields a row's place and its values by field."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from taiyaku.config.errors import UserError
from taiyaku.data.cells import split_on_tabs
from taiyaku.data.columns import Field, Warn
from taiyaku.data.lines import format_suffix, read_ended_lines, read_lines, read_start
from taiyaku.data.records import MAX_JSON_CHARACTERS
from taiyaku.data.table import read_table
from taiyaku.instructions.sources import Source

PlacedValues = tuple[str, dict[str, Any]]

# Other headers that a field is found under when no column has its own name.
_ALIASES = {
    "answer": ("answers", "answers_text"),
    "label": ("labels", "class", "category"),
    "passage": ("context",),
    "sentence": ("context",),
    "text": ("review", "message", "sentence", "document"),
    "word": ("target",),
}


def _table(path: Path, source: Source, fields: Sequence[str], warn: Warn) -> Iterator[PlacedValues]:
    wanted = [
        Field(source.columns.get(name, name), (name, *_ALIASES.get(name, ())))
        if not isinstance(source.columns.get(name), str)
        else Field(source.columns[name])
        for name in fields
    ]
    # A header that is taken for data shows itself as an unknown label, but would pass for an answer.
    by_position = "label" in fields and not source.columns
    for row in read_table(path, wanted, encoding=source.encoding, by_position=by_position, warn=warn):
        yield row.place, dict(zip(fields, row.values, strict=True))


def _squad(path: Path, encoding: str) -> Iterator[PlacedValues]:
    text = read_start(path, MAX_JSON_CHARACTERS + 2, encoding)
    if len(text) > MAX_JSON_CHARACTERS:
        raise UserError(f"{path} is over the limit of {MAX_JSON_CHARACTERS:,} characters; use JSON Lines")
    try:
        # An answer such as 1.50 keeps its spelling.
        articles = json.loads(text, parse_int=str, parse_float=str)["data"]
        questions = [
            {"question": asked["question"], "passage": paragraph["context"], "answer": asked["answers"]}
            for article in articles
            for paragraph in article["paragraphs"]
            for asked in paragraph["qas"]
        ]
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise UserError(f"{path}: the JSON is nested too deeply") from None
    except (KeyError, TypeError) as error:
        raise UserError(
            f"{path} is not in SQuAD's layout, data[].paragraphs[].qas[] ({type(error).__name__}: {error})"
        ) from None
    return ((f"question {number}", values) for number, values in enumerate(questions, start=1))


def _multils(path: Path, warn: Warn) -> Iterator[PlacedValues]:
    substitutes = re.findall(r"\bsubstitution_\d+", next(read_lines(path), "")) or ["substitution_1"]
    for row in read_table(path, ["context", "target", *substitutes], complete=False, warn=warn):
        sentence, word, *answers = row.values
        yield row.place, {"sentence": sentence, "word": word, "answer": answers}


def _unquoted(cell: str) -> str:
    if not cell.startswith('"'):
        return cell
    # One sentence lacks its closing quote, so a final quote may be half of a doubled one.
    return re.sub(r'""|"$', lambda quotes: quotes[0][1:], cell[1:])


def _chinese_ls(path: Path, *, as_csv: bool) -> Iterator[PlacedValues]:
    """With `as_csv`, read as the authors do: the unclosed quote then merges lines 23 to 40 into one row."""
    lines = read_ended_lines(path)
    rows = enumerate(csv.reader(lines, delimiter="\t"), start=1) if as_csv else split_on_tabs(lines)
    for number, cells in rows:
        if len(cells) != 5:
            raise UserError(f"{path}, row {number}: {len(cells)} columns where Chinese-LS has 5")
        sentence = cells[0] if as_csv else _unquoted(cells[0])
        yield f"row {number}", {"sentence": sentence, "word": cells[1], "answer": cells[4].split()}


def _is_squad(path: Path, encoding: str) -> bool:
    return format_suffix(path) == ".json" and bool(
        re.search(r'"paragraphs"\s*:\s*\[', read_start(path, 4096, encoding))
    )


def read_rows(source: Source, fields: Sequence[str], warn: Warn) -> Iterator[PlacedValues]:
    path = source.path()
    if source.layout == "squad" or (source.layout is None and _is_squad(path, source.encoding)):
        if set(fields) - {"question", "passage", "answer"}:
            raise UserError(f"{path} has question, passage and answer; this task needs {', '.join(fields)}")
        return _squad(path, source.encoding)
    if source.layout == "multils":
        return _multils(path, warn)
    if source.layout in ("chinese-ls", "chinese-ls-as-csv"):
        return _chinese_ls(path, as_csv=source.layout == "chinese-ls-as-csv")
    return _table(path, source, fields, warn)
