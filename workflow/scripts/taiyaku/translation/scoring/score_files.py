"""What `taiyaku score` does: read lines or a study's segments, and test each system against the first."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import PLAIN_TEXT
from taiyaku.data.formats.lines import format_suffix, read_lines
from taiyaku.data.formats.readers import SUFFIXES
from taiyaku.translation.scoring.comet import CometScorer
from taiyaku.translation.scoring.compare import Contest, Row, score_rows
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.metrics.table import (
    Scorer,
)
from taiyaku.translation.scoring.runs import Runs
from taiyaku.translation.systems.segments import SEGMENTS

Side = Literal["source", "reference", "hypothesis"]

# A study's segments are JSON Lines, and a .tsv without tabs is plain text.
_STRUCTURED = (SUFFIXES - {".jsonl", ".tsv"}) | {".sgm", ".sgml", ".xlf", ".xliff", ".xlsx", ".xml"}
_LITTER = ("Thumbs.db", "desktop.ini")
_MARKUP = re.compile(r"\s*<(\?xml|!DOCTYPE|(tmx|xliff|mteval|dataset|doc|seg|(src|ref|tst)set)[\s>])", re.I)


class Segment(BaseModel):
    source: str
    reference: str
    hypothesis: str
    document: str | None = None
    truncated: bool | None = None


class ScoredText(NamedTuple):
    path: Path
    lines: list[str]
    segments: Sequence[Segment] = ()
    """What the study noted about each line, if the file is a study's."""
    names_its_test_set: bool = False
    """The file itself holds sources and references, and so can be scored against no others."""


def same_text(one: str, other: str) -> bool:
    """A segment's own line breaks are spaces in a file of lines."""
    return one.split() == other.split()


def _holds_records(text: str) -> bool:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    # A sentence can be "12" or "[1]".
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(each, str | list | dict) for each in value)
    )


def _not_plain(path: Path, structure: str) -> UserError:
    return UserError(
        f"{path} is {structure}, which would be scored as if all of it were text; "
        f"give a plain file with a line for each segment, or a study's {SEGMENTS}"
    )


def _parse_segments(path: Path, lines: Sequence[str]) -> list[Segment]:
    segments: list[Segment] = []
    for number, line in enumerate(lines, start=1):
        try:
            segments += [Segment.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            if not segments:
                raise _not_plain(path, "JSON without `source`, `reference` and `hypothesis`") from None
            raise UserError(
                f"{path}, line {number}: this is no segment; the file is damaged or cut"
            ) from None
    return segments


def _check_record(path: Path, count: int, direction: str) -> None:
    if not (path.parent / RECORD).exists():
        return
    record = read_record(path.parent)
    if (made := record["settings"].get("direction", direction)) != direction:
        raise UserError(f"{path} holds translations for {made}, but --pair is {direction}")
    if (written := record["facts"].get("segments", count)) != count:
        raise UserError(f"{path} has {count} segments, but the study wrote {written}; it was cut or edited")


def _segments_beside(path: Path, lines: Sequence[str]) -> list[Segment]:
    """Return the segments of the output folder whose plain text this is."""
    beside = path.with_name(SEGMENTS)
    if path.name != PLAIN_TEXT or not beside.is_file():
        return []
    segments = _parse_segments(beside, list(read_lines(beside)))
    same = len(segments) == len(lines) and all(map(same_text, lines, (each.hypothesis for each in segments)))
    return segments if same else []


def read_scored_text(path: Path, side: Side, direction: str, encoding: str) -> ScoredText:
    """Read a file once, since it may be a pipe. Of a study's segments, take the given side."""
    suffix = format_suffix(path)
    if suffix in _STRUCTURED:
        raise _not_plain(path, f"a {suffix} file")
    lines = list(read_lines(path, "utf-8" if suffix == ".jsonl" else encoding))
    if segments := _segments_beside(path, lines):
        _check_record(path, len(segments), direction)
        return ScoredText(path, lines, segments)
    filled = [line for line in lines if line.strip()]
    # One output may well be JSON, or hold a tab. Only the last line of a cut file may break the pattern.
    if filled and (suffix == ".jsonl" or all(map(_holds_records, filled[:-1] or filled))):
        segments = _parse_segments(path, lines)
        if path.name == SEGMENTS:
            _check_record(path, len(segments), direction)
        return ScoredText(path, [getattr(each, side) for each in segments], segments, True)
    if _holds_records("\n".join(lines)):
        raise _not_plain(path, "JSON")
    if filled and _MARKUP.match(filled[0]):
        raise _not_plain(path, "XML or SGML")
    if filled and all("\t" in line for line in filled) and (len(filled) > 1 or suffix == ".tsv"):
        raise _not_plain(path, "a table with tabs")
    return ScoredText(path, lines)


def _check_aligned(text: ScoredText, reference: ScoredText) -> None:
    if len(text.lines) == len(reference.lines):
        return
    # Blank lines are not dropped: one can be an empty translation, with a surplus line further up.
    longer = max(text, reference, key=lambda each: len(each.lines))
    raise UserError(
        f"{text.path} has {len(text.lines)} lines, but {reference.path} has {len(reference.lines)}; "
        "each needs one per segment"
        + ("" if longer.lines[-1].strip() else f", and the blank lines at the end of {longer.path} count")
    )


def _check_test_set(text: ScoredText, side: str, given: ScoredText) -> None:
    for number, (segment, line) in enumerate(zip(text.segments, given.lines, strict=True), start=1):
        if not same_text(own := getattr(segment, side), line):
            raise UserError(
                f"{text.path} is of another test set or direction: its {side} {number} is {own!r:.60}, "
                f"but --{side} {given.path} has {line!r:.60}"
            )


def _documents(texts: Sequence[ScoredText]) -> list[str | None] | None:
    """Return the test set's documents, which a study's file knows for all the systems."""
    named = {
        tuple(segment.document for segment in text.segments): text.path
        for text in texts
        if any(segment.document for segment in text.segments)
    }
    if len(named) > 1:
        raise UserError(f"{' and '.join(map(str, named.values()))} put the segments in different documents")
    return list(next(iter(named))) if named else None


def _truncated(text: ScoredText) -> list[bool] | None:
    flags = [segment.truncated for segment in text.segments if segment.truncated is not None]
    return flags if len(flags) == len(text.lines) else None


def seed_files(system: Path) -> list[Path]:
    """Return a system's file, or a folder's file for each seed."""
    if not system.is_dir():
        return [system]
    # A study's output folder holds one run in several forms.
    if (system / SEGMENTS).is_file() and (system / RECORD).is_file():
        return [system / SEGMENTS]
    files = sorted(
        path for path in system.iterdir() if not path.name.startswith(".") and path.name not in _LITTER
    )
    if not files:
        raise UserError(f"{system} is an empty folder; put a file of translations in it for each seed")
    if inner := next(filter(Path.is_dir, files), None):
        raise UserError(f"{inner} is a folder; a system's folder holds a file of translations for each seed")
    return files


def _read_runs(system: Path, test_set: Sequence[Path], direction: str, encoding: str) -> list[ScoredText]:
    texts = [read_scored_text(path, "hypothesis", direction, encoding) for path in seed_files(system)]
    for text in texts if system.is_dir() else []:
        if not text.names_its_test_set and any(map(text.path.samefile, test_set)):
            raise UserError(
                f"{text.path} is the source or the reference, and would count as a seed of {system}; move it"
                " out"
            )
    return texts


def score_files(
    source: Path,
    reference: Path,
    systems: Sequence[str],
    *,
    direction: str,
    metrics: Sequence[str],
    bleu_tokenizer: str | None,
    statistics: Statistics,
    encoding: str,
    models: Mapping[str, Callable[[], CometScorer]],
) -> list[Row]:
    """Return the rows of scores.tsv, in which a system is named by its path as given.

    `models` starts the model of each metric that has one. That takes long, so the files are checked first.
    """
    _, target = language_pair(direction)
    reference_text = read_scored_text(reference, "reference", direction, encoding)
    if not any(line.strip() for line in reference_text.lines):
        raise UserError(f"{reference} holds no text to score against")
    source_text = read_scored_text(source, "source", direction, encoding)
    outputs = [_read_runs(Path(path), (source, reference), direction, encoding) for path in systems]
    texts = [source_text, reference_text, *(text for runs in outputs for text in runs)]
    for text in texts:
        _check_aligned(text, reference_text)
    for text in texts:
        if text.names_its_test_set:
            _check_test_set(text, "source", source_text)
            # Its sources alone may serve with a second reference.
            if text is not source_text:
                _check_test_set(text, "reference", reference_text)
    sources, references, documents = source_text.lines, reference_text.lines, _documents(texts)
    scorer = Scorer(sources, references, target, metrics, bleu_tokenizer)
    # Systems go by position until the end, because one file may be given twice.
    paths = {str(position): path for position, path in enumerate(systems)}
    started = {name: start() for name, start in models.items() if name in metrics}

    def measure(text: ScoredText) -> Measurement:
        scores = {
            name: model.score(sources, text.lines, references, label=str(text.path))
            for name, model in started.items()
        }
        return scorer.measure(text.lines, documents, _truncated(text), scores)

    # Nothing says which seeds of two folders belong together, so each is a lineage of its own.
    measured = {
        position: Runs(list(map(measure, runs)), position)
        for position, runs in zip(paths, outputs, strict=True)
    }
    baseline, *others = paths
    contest = Contest(reference.name, direction, measured, dict.fromkeys(others, baseline))
    return [
        row | {"system": paths[row["system"]], "versus": paths.get(row.get("versus", ""))}
        for row in score_rows([contest], statistics).scores
    ]
