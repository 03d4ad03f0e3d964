"""Which instruction is best on each task and language, or which cannot be told apart."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taiyaku.instructions.records import MEAN
from taiyaku.report.findings.pooling import Row, grouped, is_main, large_enough
from taiyaku.stats.comparisons import ALPHA, holm


class Standing(NamedTuple):
    model: str
    task: str
    labels: str
    language: str
    unbeaten: list[str]
    """The instruction with the highest score, then those that it is not shown to beat."""
    too_few: bool
    one_wording: bool
    """Some instruction has a single wording, so the standing is that of texts and not of languages."""


def _standings(scores: Sequence[Row], pairs: Sequence[Row], small: set[str]) -> Iterator[Standing]:
    """The winner is read off the test set, so the Holm family is every pair that could have held it."""
    adjusted = holm([float(row["p_value"]) for row in pairs])
    apart = {
        (row["labels"], row["language"], frozenset((row["instruction"], row["versus"])))
        for row, p_value in zip(pairs, adjusted, strict=True)
        if p_value < ALPHA and row["language"] not in small
    }
    for (model, task, labels, language), rows in grouped(
        scores, "model", "task", "labels", "language"
    ).items():
        best, *others = (row["instruction"] for row in sorted(rows, key=lambda row: -float(row["score"])))
        if others:
            close = [other for other in others if (labels, language, frozenset((best, other))) not in apart]
            lone = any(row["wordings"] == "1" for row in rows)
            yield Standing(model, task, labels, language, [best, *close], language in small, lone)


def best_instructions(scores: Sequence[Row], comparisons: Sequence[Row]) -> list[Standing]:
    """Take the rows of instructions/scores.tsv and comparisons.tsv."""
    scores = [row for row in scores if is_main(row)]
    same_labels = [row for row in comparisons if is_main(row) and row["versus_labels"] == row["labels"]]
    pairs = grouped([row for row in scores if row["versus"]] + same_labels, "model", "task")
    standings: list[Standing] = []
    for key, rows in grouped(scores, "model", "task").items():
        small = {row["language"] for row in rows if not large_enough(row)}
        small |= {MEAN} if small - {"en"} else set()
        # The means repeat the languages' evidence, so they are corrected apart from them.
        for means in (True, False):
            own, tests = (
                [row for row in each if (row["language"] == MEAN) == means]
                for each in (rows, pairs.get(key, []))
            )
            standings += _standings(own, tests, small)
    return standings
