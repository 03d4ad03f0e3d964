"""Stage: draw one language's sentences, those that identify its neurons and those held out to check them."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.catalogue.sets import TextLayout, catalogue, files_to_read, unknown_set
from taiyaku.data.corpus import Corpus
from taiyaku.data.download import RemoteFile
from taiyaku.data.formats.lines import format_suffix, read_lines
from taiyaku.data.formats.readers import SUFFIXES
from taiyaku.data.own_files import LocalFile, expanded, local_file, path_of
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, write_sentences

STAGE = Stage("language_text", version=1)


class TextSource(Settings):
    """One language's text, described fully enough that equal sources give equal sentences."""

    label: str
    layout: TextLayout = "lines"
    file: LocalFile | RemoteFile | None = None
    encoding: str = "utf-8"
    sentences: list[str] | None = None
    """The text itself, in place of a file, for a set that ships with the package."""


class PairSide(Settings):
    """One side of the sentence pairs after --pairs."""

    label: str
    languages: tuple[str, str]
    """The side to read, and the other."""


class StageSettings(Settings):
    source: TextSource | PairSide
    sample: int | None
    held_out: int
    seed: int


def _named_set(name: str, language: str, data: DataSet) -> TextSource:
    entry = catalogue().texts[name]
    files, _ = files_to_read(entry.files.values(), data)
    if language in entry.sentences:
        return TextSource(label=name, sentences=entry.sentences[language])
    if language not in entry.files:
        raise UserError(
            f"the set {name} has no {language}, only {', '.join(entry.files or entry.sentences)}; "
            f"give each language a set or a file, as in {{en: {name}, {language}: data/{language}.txt}}"
        )
    published = catalogue().files[entry.files[language]]
    file = files[published.name]
    label = name if published.checksum in (None, file.checksum) else f"another version of {name}"
    return TextSource(label=label, layout=entry.layout, file=file)


def resolve_text(data: DataSet, language: str) -> TextSource:
    """Check one language's text, without the network."""
    typed = str(data.name or data.path)
    if data.name in catalogue().texts:
        return _named_set(typed, language, data)
    if data.name and (data.overrides_catalogue or not expanded(typed).exists()):
        raise unknown_set(typed, catalogue().texts, "a set of language text")
    if (suffix := format_suffix(Path(typed))) in SUFFIXES:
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


def draw(lines: Sequence[str], sample: int | None, held_out: int, seed: int) -> dict[str, list[str]]:
    """Return the sentences of both parts, in the order of the file. The parts share none.

    The draw is by line number, so that texts aligned by line hold out the same sentences in every language.
    """
    order = [index for index in np.random.default_rng(seed).permutation(len(lines)) if lines[index].strip()]
    held = {lines[index].strip() for index in order[:held_out]}
    rest = [index for index in order[held_out:] if lines[index].strip() not in held]
    if not order:
        raise UserError("it holds no sentence")
    if len(rest) < (sample or 1):
        raise UserError(
            f"it has {len(rest):,} sentences left after {held_out:,} are held out, and {sample or 1:,} are "
            "needed; lower `neurons.held_out`, or the text's `sample`"
        )
    parts = {IDENTIFY: rest[:sample], HELD_OUT: order[:held_out]}
    return {part: [lines[index] for index in sorted(chosen)] for part, chosen in parts.items()}


def draw_parts(lines: Sequence[str], settings: StageSettings) -> dict[str, list[str]]:
    try:
        return draw(lines, settings.sample, settings.held_out, settings.seed)
    except UserError as error:
        raise UserError(f"{settings.source.label}: {error}") from None


def run(settings: StageSettings, job: Job) -> Facts:
    if isinstance(settings.source, PairSide):
        rows = Corpus(job.input("pairs")).rows(settings.source.languages[:1])
        lines = [text for row in rows if (text := row.sides[0]) is not None]
    else:
        lines = read_text(settings.source)
    parts = draw_parts(lines, settings)
    for part, sentences in parts.items():
        write_sentences(job.out, part, sentences)
    return {"lines": len(lines)} | {part: len(sentences) for part, sentences in parts.items()}
