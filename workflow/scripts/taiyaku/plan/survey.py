"""What a user's files hold, for `taiyaku init`: their two languages, and the sets of pairs that they make."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text, read_start
from taiyaku.data.formats.readers import READERS, PairReader, TableReader, read_table, reader_of
from taiyaku.data.formats.request import Warn
from taiyaku.data.formats.tables.columns import Field, TableRequest
from taiyaku.data.languages.codes import check_code, parse
from taiyaku.data.languages.identification import accepted_labels, guess
from taiyaku.data.languages.scripts import text_length, wording_key
from taiyaku.data.own_files import local_file, pair_by_name
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve
from taiyaku.translation.corpus.inspection import Objections

MOST_COUNTED = 100_000
_LOOKED_AT = 500
_MOST_COLUMNS = 30
_START = 200_000
_MARKUP = re.compile(r"<[^<>]*>|\\[nrt]|[\"\r\n]|^#.*|^msg\w+", re.MULTILINE)


class Found(NamedTuple):
    keys: dict[str, Any]
    """The set, as a config names it."""
    name: Path
    pairs: int
    """Those that share no side with an earlier one, among the first `MOST_COUNTED`."""
    longest: int
    """The bytes of a side that few exceed."""


def _tally(texts: Iterable[str]) -> Counter[str]:
    """Weigh each text by its length, so that ids and labels count for little."""
    weights = Counter[str]()
    for text in texts:
        label, sure = guess(text).rival("qaa")
        if sure >= 0.5 and (" " in text.strip() or not text.isascii()):
            weights[label] += min(text_length(text), 100)
    return weights


def _language(texts: Sequence[str]) -> str | None:
    whole = sum(min(text_length(text), 100) for text in texts)
    is_prose = 2 * len(set(texts)) > len(texts) or len(set(texts)) > 20
    return next(
        (label for label, weight in _tally(texts).most_common(1) if is_prose and 3 * weight > whole), None
    )


def _columns(path: Path, encoding: str) -> list[str | None]:
    """Return the language of each column of a table."""
    found: list[str | None] = []
    with suppress(UserError):
        for number in range(1, _MOST_COLUMNS + 1):
            request = TableRequest(path, [Field(number)], encoding, complete=False, warn=lambda _: None)
            cells = (row.values[0] for row in islice(read_table(request), _LOOKED_AT))
            found.append(_language([cell for cell in cells if isinstance(cell, str) and cell.strip()]))
    return found


def _named_language(path: Path, seen: str | None) -> str | None:
    """A name such as news.pt_BR says more than the text does, unless that is in another language."""
    labels = (
        re.fullmatch(r"[a-z]{2,3}([-_][A-Z][A-Za-z]{1,3})?", part)
        for part in reversed(path.name.split(".")[1:])
    )
    codes = (str(tag).replace("-", "_") for label in labels if label and (tag := parse(label[0])))
    return next(
        (
            code
            for code in codes
            if seen in accepted_labels(code) or (len(code) == 2 and not (seen and accepted_labels(code)))
        ),
        seen,
    )


class _File(NamedTuple):
    path: Path
    languages: list[str | None]
    """By column, or those that prevail in a format without columns."""
    kind: str
    """`side`, `table` or `pairs`."""


def _look_at(path: Path, encoding: str) -> _File:
    local_file(str(path))
    reader = reader_of(Text(path, encoding=encoding))
    if isinstance(reader, TableReader) and len(list(filter(None, columns := _columns(path, encoding)))) > 1:
        return _File(path, columns, "table")
    start = "" if reader in (READERS["workbook"], READERS["parquet"]) else read_start(path, _START, encoding)
    if not reader and 2 * start.count("\t") > start.count("\n"):
        return _File(path, _columns(path, encoding), "table")
    if isinstance(reader, TableReader | PairReader):
        weights = _tally(_MARKUP.split(start))
        return _File(
            path, [label for label, weight in weights.most_common() if 8 * weight > weights.total()], "pairs"
        )
    lines = _MARKUP.split(start) if reader else start.splitlines()
    return _File(
        path, [_named_language(path, _language(list(filter(str.strip, lines))[:_LOOKED_AT]))], "side"
    )


def _two_languages(files: Sequence[_File]) -> list[str]:
    found = list(dict.fromkeys(code for file in files for code in file.languages if code))
    if len(found) != 2:
        seen = "; ".join(f"{file.path}: {' '.join(filter(None, file.languages)) or 'none'}" for file in files)
        raise UserError(
            f"expected two languages, and found {len(found)} ({seen}). Name two, as in --languages en,de, or "
            "for more start from `taiyaku init multilingual`"
        )
    return sorted(found, key=lambda code: code != "en")


def _is_in(code: str, found: str | None) -> bool:
    return found == code or found in accepted_labels(code)


def _aligned(sides: Sequence[_File], languages: Sequence[str]) -> list[list[Path]]:
    pairs = [
        [text.path for text in pair]
        for pair in pair_by_name([Text(each.path) for each in sides], languages, "init")
    ]
    rest = [each for each in sides if not any(each.path in pair for pair in pairs)]
    if len(rest) == 2:
        is_turned = _is_in(languages[1], rest[0].languages[0]) or _is_in(languages[0], rest[1].languages[0])
        return [*pairs, [each.path for each in (rest[::-1] if is_turned else rest)]]
    if rest:
        raise UserError(
            f"{rest[0].path} holds one language, and has no partner; name aligned files alike, as in "
            f"a.{languages[0]} and a.{languages[1]}"
        )
    return pairs


def _read(keys: dict[str, Any], name: Path, languages: Sequence[str], warn: Warn) -> Found:
    source = resolve(DataSet.model_validate(keys), tuple(languages), "")
    read = read_source(source, languages, complete=False, warn=warn)
    pairs = [pair.sides for pair in islice(read, MOST_COUNTED) if all(map(str.strip, pair.sides))]
    if not pairs:
        raise UserError(f"{source.label} holds no pair in {' and '.join(languages)}")
    objections, sides = Objections((), warn), list(zip(*pairs[:2000], strict=True))
    names = [f"the {code} side of {source.label}" for code in languages]
    for texts, code, side in zip(sides, languages, names, strict=True):
        objections.check_language(texts, code, side)
    objections.check_shift(sides, names, "pair")
    lengths = sorted(len(text.encode()) for pair in pairs for text in pair)
    distinct = min(len({wording_key(pair[side]) for pair in pairs}) for side in (0, 1))
    return Found(keys, name, distinct, lengths[len(lengths) * 99 // 100])


def _both_sides(file: _File, reading: dict[str, str], languages: Sequence[str], warn: Warn) -> Found:
    """A header decides which column is which. Where there is none that helps, the text does."""
    keys: dict[str, Any] = {"path": str(file.path), **reading}
    places = {
        code: [n for n, found in enumerate(file.languages, 1) if _is_in(code, found)] for code in languages
    }
    try:
        return _read(keys, file.path, languages, warn)
    except UserError:
        if file.kind != "table" or any(len(numbers) != 1 for numbers in places.values()):
            raise
    return _read(
        keys | {"columns": {code: number for code, [number] in places.items()}}, file.path, languages, warn
    )


def survey(
    paths: Sequence[Path], languages: Sequence[str] | None, encoding: str | None, warn: Warn
) -> tuple[list[str], list[Found]]:
    reading = {"encoding": encoding} if encoding else {}
    files = [_look_at(path, encoding or "utf-8") for path in dict.fromkeys(paths)]
    codes = list(languages or _two_languages(files))
    for code in codes:
        check_code(code)
    sides = _aligned([file for file in files if file.kind == "side"], codes)
    found = [_read({"path": list(map(str, pair)), **reading}, pair[0], codes, warn) for pair in sides]
    return codes, found + [_both_sides(file, reading, codes, warn) for file in files if file.kind != "side"]
