"""Score plain files of translations, a line for a line, and test each against the first."""

from collections.abc import Callable, Sequence
from pathlib import Path

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Metric
from taiyaku.config.statistics import Statistics
from taiyaku.data.lines import read_lines
from taiyaku.translation.comet_scorer import CometScorer
from taiyaku.translation.metrics import Scorer
from taiyaku.translation.score_rows import Contest, Row, score_rows


def _read_aligned(path: Path, encoding: str, reference: Path, references: Sequence[str]) -> list[str]:
    lines = list(read_lines(path, encoding))
    if len(lines) == len(references):
        return lines
    # Blank lines are not dropped: one can be an empty translation, with a surplus line further up.
    longer, last = (path, lines[-1]) if len(lines) > len(references) else (reference, references[-1])
    raise UserError(
        f"{path} has {len(lines)} lines, but {reference} has {len(references)}; each needs one per segment"
        + ("" if last.strip() else f", and the blank lines at the end of {longer} count")
    )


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
    references = list(read_lines(reference, encoding))
    if not any(line.strip() for line in references):
        raise UserError(f"{reference} holds no text to score against")
    sources, *outputs = (
        _read_aligned(path, encoding, reference, references) for path in (source, *map(Path, systems))
    )
    scorer = Scorer(sources, references, target, metrics, bleu_tokenizer)
    # Systems go by position until the end, because one file may be given twice.
    paths = {str(position): path for position, path in enumerate(systems)}
    comet = start_comet() if "comet" in metrics else None
    measured = {}
    for position, lines in zip(paths, outputs, strict=True):
        scores = comet.score(sources, lines, references, label=paths[position]) if comet else None
        measured[position] = scorer.measure(lines, comet=scores)
    baseline, *others = paths
    contest = Contest(reference.name, direction, measured, dict.fromkeys(others, baseline))
    return [
        row | {"system": paths[row["system"]], "versus": paths.get(row.get("versus", ""))}
        for row in score_rows([contest], statistics).scores
    ]
