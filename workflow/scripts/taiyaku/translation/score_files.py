"""Score plain files of translations, a line for a line, and test each against the first."""

from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Metric
from taiyaku.config.statistics import Statistics
from taiyaku.data.lines import read_lines
from taiyaku.translation.metrics import Scorer
from taiyaku.translation.score_rows import Contest, Row, score_rows


def _read_aligned(path: Path, encoding: str, reference: Path, expected: int) -> list[str]:
    lines = list(read_lines(path, encoding))
    if len(lines) != expected:
        raise UserError(
            f"{path} has {len(lines)} lines, but {reference} has {expected}; each file needs one per segment"
        )
    return lines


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
) -> list[Row]:
    """Return the rows of scores.tsv, in which a system is named by its path as given."""
    _, target = language_pair(direction)
    references = list(read_lines(reference, encoding))
    if not any(line.strip() for line in references):
        raise UserError(f"{reference} holds no text to score against")
    sources, *outputs = (
        _read_aligned(Path(path), encoding, reference, len(references)) for path in (source, *systems)
    )
    scorer = Scorer(sources, references, target, metrics, bleu_tokenizer)
    # Systems go by position until the end, because one file may be given twice.
    paths = {str(position): path for position, path in enumerate(systems)}
    measured = {position: scorer.measure(lines) for position, lines in zip(paths, outputs, strict=True)}
    baseline, *others = paths
    contest = Contest(reference.name, direction, measured, dict.fromkeys(others, baseline))
    return [
        row | {"system": paths[row["system"]], "versus": paths.get(row.get("versus", ""))}
        for row in score_rows([contest], statistics).scores
    ]
