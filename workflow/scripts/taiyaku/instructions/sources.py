"""From a set of instances as the config names it to its rows, with labels and answers as people save them."""

import ast
import csv
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from taiyaku.config.base import Settings
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, locate
from taiyaku.data.formats.lines import read_ended_lines, read_lines
from taiyaku.data.formats.readers import read_table
from taiyaku.data.formats.request import Warn
from taiyaku.data.formats.tables.columns import Field, TableRequest, as_text
from taiyaku.data.formats.tables.delimited import split_on_tabs
from taiyaku.data.formats.tables.records import has_json_list, read_whole_json
from taiyaku.data.own_files import LocalFile, expanded, local_file, path_of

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


class ShippedFile(Settings):
    shipped: str
    digest: str


class Source(sets.Selection):
    """A set of instances, described fully enough that equal sources give equal instances."""

    name: str
    """The catalogue's name, or the path as the user typed it."""
    file: LocalFile | RemoteFile | ShippedFile
    layout: sets.InstanceLayout | None = None
    """None for a file of the user's, whose content shows its layout."""
    encoding: str = "utf-8"
    accepted_size: int | None = None
    """The number to expect in place of `size`."""
    warnings: tuple[str, ...] = ()
    licence: str | None = None
    sample: int | None = None
    seed: int = 0

    def path(self) -> Path:
        return sets.FOLDER / self.file.shipped if isinstance(self.file, ShippedFile) else path_of(self.file)


def _published(entry: sets.InstanceSet, name: str, data: DataSet) -> dict[str, object]:
    """Return the keys of a source that depend on which copy of the file this machine has."""
    if copy := sets.stand_in(name, entry.copies, data):
        file = RemoteFile(name=copy.name, sha256=copy.sha256, manual=f"this is {copy.note}")
        size = data.size or copy.size
        return {"file": file, "layout": copy.layout, "note": copy.note, "accepted_size": size}
    files, warnings = sets.files_to_read([name], data)
    locate(files[name])  # which refuses a supplied file that has the wrong checksum
    return {"file": files[name], "warnings": [f"it {each}" for each in warnings], "accepted_size": data.size}


def _named_set(
    data: DataSet, name: str, language: str, fields: Sequence[str], labels: Sequence[str]
) -> dict[str, object]:
    entry = sets.catalogue().instances[name]
    if entry.language != language.split("_")[0]:
        raise UserError(f"the set {name} is in {entry.language}, not in {language}")
    if set(fields) - set(entry.fields):
        raise UserError(f"the set {name} has {', '.join(entry.fields)}; this task needs {', '.join(fields)}")
    if missing := sorted(set(filter(None, entry.labels.values())) - set(labels)):
        raise UserError(f"the set {name} has the label {missing[0]}, which the task's `labels` lack")
    keys = entry.model_dump(include={"layout", "licence", *sets.Selection.model_fields})
    if entry.file:
        return keys | {"name": name} | _published(entry, entry.file, data)
    if data.overrides_catalogue:
        raise UserError(f"`urls`, `checksums` and `size` do not apply to {name}, which ships with Taiyaku")
    shipped = ShippedFile(shipped=str(entry.shipped), digest=digest_file(sets.FOLDER / str(entry.shipped)))
    return keys | {"name": name, "file": shipped}


def _own_file(data: DataSet, typed: str, fields: Sequence[str]) -> dict[str, object]:
    columns = data.columns if isinstance(data.columns, dict) else {}
    if unknown := [name for name in columns if name not in fields]:
        raise UserError(f"`columns` names {unknown[0]}, but this task's fields are {', '.join(fields)}")
    return {"name": typed, "file": local_file(typed), "encoding": data.encoding, "columns": columns}


def resolve(data: DataSet, language: str, fields: Sequence[str], labels: Sequence[str]) -> Source:
    """Check, without the network, that a set can give a task its fields, the gold one included."""
    name = str(data.name or data.path)
    if data.name in sets.catalogue().instances:
        keys = _named_set(data, name, language, fields, labels)
    elif data.path or (os.path.lexists(expanded(name)) and not data.overrides_catalogue):
        keys = _own_file(data, name, fields)
    else:
        raise sets.unknown_set(name, sets.catalogue().instances)
    return Source.model_validate(keys | {"sample": data.sample, "seed": data.seed if data.sample else 0})


def _table(path: Path, source: Source, fields: Sequence[str], warn: Warn) -> Iterator[PlacedValues]:
    wanted = [
        Field(source.columns.get(name, name), (name, *_ALIASES.get(name, ())))
        if not isinstance(source.columns.get(name), str)
        else Field(source.columns[name])
        for name in fields
    ]
    # A header that is taken for data shows itself as an unknown label, but would pass for an answer.
    by_position = "label" in fields and not source.columns
    for row in read_table(TableRequest(path, wanted, source.encoding, by_position, warn=warn)):
        yield row.place, dict(zip(fields, row.values, strict=True))


def _squad(path: Path, encoding: str) -> Iterator[PlacedValues]:
    text = read_whole_json(path, encoding)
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
    wanted = [Field(name) for name in ("context", "target", *substitutes)]
    for row in read_table(TableRequest(path, wanted, complete=False, warn=warn)):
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


def read_rows(source: Source, fields: Sequence[str], warn: Warn) -> Iterator[PlacedValues]:
    path = source.path()
    if source.layout == "squad" or (
        source.layout is None and has_json_list(path, source.encoding, "paragraphs")
    ):
        if set(fields) - {"question", "passage", "answer"}:
            raise UserError(f"{path} has question, passage and answer; this task needs {', '.join(fields)}")
        return _squad(path, source.encoding)
    if source.layout == "multils":
        return _multils(path, warn)
    if source.layout in ("chinese-ls", "chinese-ls-as-csv"):
        return _chinese_ls(path, as_csv=source.layout == "chinese-ls-as-csv")
    return _table(path, source, fields, warn)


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
