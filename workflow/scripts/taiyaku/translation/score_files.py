"""Score files of translations, and test each against the first."""

from collections.abc import Callable, Sequence
from pathlib import Path

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Metric
from taiyaku.config.statistics import Statistics
from taiyaku.translation.comet_scorer import CometScorer
from taiyaku.translation.metrics import Scorer
from taiyaku.translation.score_rows import Contest, Row, score_rows
from taiyaku.translation.scored_text import ScoredText, read_scored_text, same_text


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


def score_files(
    source: Path,
    reference: Path,
    systems: Sequence[str],
    *,
    direction: str,
    metrics: Sequence[Metric],
    bleu_tokenizer: str | None,
    statistics: Statistics,
    encoding: str,
    start_comet: Callable[[], CometScorer],
) -> list[Row]:
    """Return the rows of scores.tsv, in which a system is named by its path as given.

    COMET takes long to start, so that waits until the files have passed their checks.
    """
    _, target = language_pair(direction)
    reference_text = read_scored_text(reference, "reference", direction, encoding)
    if not any(line.strip() for line in reference_text.lines):
        raise UserError(f"{reference} holds no text to score against")
    source_text = read_scored_text(source, "source", direction, encoding)
    outputs = [read_scored_text(Path(path), "hypothesis", direction, encoding) for path in systems]
    texts = [source_text, reference_text, *outputs]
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
    comet = start_comet() if "comet" in metrics else None
    measured = {}
    for position, text in zip(paths, outputs, strict=True):
        scores = comet.score(sources, text.lines, references, label=paths[position]) if comet else None
        measured[position] = scorer.measure(text.lines, documents, _truncated(text), scores)
    baseline, *others = paths
    contest = Contest(reference.name, direction, measured, dict.fromkeys(others, baseline))
    return [
        row | {"system": paths[row["system"]], "versus": paths.get(row.get("versus", ""))}
        for row in score_rows([contest], statistics).scores
    ]
