"""The named sets of text by language, as catalogue.yaml lists them, and the user's own files."""

import difflib
import json
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from taiyaku.config.base import Settings
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.overrides import apply_overrides
from taiyaku.data.download import RemoteFile
from taiyaku.data.formats.lines import format_suffix, read_lines
from taiyaku.data.sources import LocalFile, local_file, path_of

Layout = Literal["lines", "concept"]


class Entry(Settings):
    licence: str
    credit: str
    layout: Layout = "lines"
    files: dict[str, RemoteFile] = {}  # noqa: RUF012
    sentences: dict[str, list[str]] = {}  # noqa: RUF012


class TextSource(Settings):
    """One language's text, described fully enough that equal sources give equal sentences."""

    label: str
    layout: Layout = "lines"
    file: LocalFile | RemoteFile | None = None
    encoding: str = "utf-8"
    sentences: list[str] | None = None
    """The text itself, in place of a file, for a set that ships with the package."""


@cache
def catalogue() -> dict[str, Entry]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {name: Entry.model_validate(fields) for name, fields in listed.items()}


def _named_set(name: str, language: str, data: DataSet) -> TextSource:
    entry = catalogue()[name]
    files, _ = apply_overrides(entry.files.values(), data)
    if language in entry.sentences:
        return TextSource(label=name, sentences=entry.sentences[language])
    if language not in entry.files:
        raise UserError(
            f"the set {name} has no {language}, only {', '.join(entry.files or entry.sentences)}; "
            f"give each language a set or a file, as in {{en: {name}, {language}: data/{language}.txt}}"
        )
    published = entry.files[language]
    file = files[published.name]
    label = name if published.checksum in (None, file.checksum) else f"another version of {name}"
    return TextSource(label=label, layout=entry.layout, file=file)


def resolve_text(data: DataSet, language: str) -> TextSource:
    """Check one language's text, without the network."""
    typed = str(data.name or data.path)
    if data.name in catalogue():
        return _named_set(typed, language, data)
    if data.name and (data.overrides_catalogue or not Path(typed).exists()):
        close = difflib.get_close_matches(typed.lower(), catalogue(), n=1)
        hint = f"did you mean {close[0]}?" if close else f"the catalogue has {', '.join(catalogue())}"
        raise UserError(f"{typed!r} is neither a set of language text in the catalogue nor a file; {hint}")
    if (suffix := format_suffix(Path(typed))) in (".tsv", ".csv", ".jsonl", ".json", ".parquet", ".tmx"):
        raise UserError(
            f"language text is plain text with a sentence on each line, but {typed} is a {suffix} file; "
            "rename it to .txt if it is plain text"
        )
    return TextSource(label=typed, file=local_file(typed), encoding=data.encoding)


def _concept_sentences(path: Path) -> list[str]:
    try:
        sentences = json.loads(path.read_bytes())["sentences"]["positive"]
    except (ValueError, KeyError, TypeError):
        sentences = None
    if not isinstance(sentences, list) or not all(isinstance(sentence, str) for sentence in sentences):
        raise UserError(f"{path} is not the published file: it has no list of texts at sentences.positive")
    return sentences


def read_text(source: TextSource) -> list[str]:
    """Return every sentence, empty ones too, downloading the file if need be."""
    if source.file is None:
        return source.sentences or []
    path = path_of(source.file)
    return _concept_sentences(path) if source.layout == "concept" else list(read_lines(path, source.encoding))
