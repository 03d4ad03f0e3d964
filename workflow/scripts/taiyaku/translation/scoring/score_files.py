"""What `taiyaku score` does: check a test set and some systems, and test each against the first."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import language_pair
from taiyaku.config.scoring import Statistics
from taiyaku.data.languages.sides import find_swap
from taiyaku.translation.corpus.inspection import Objections
from taiyaku.translation.scoring.comet import CometScorer
from taiyaku.translation.scoring.compare import Contest, Row, score_rows
from taiyaku.translation.scoring.given_files import TestSet
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.metrics.metric import References
from taiyaku.translation.scoring.metrics.table import Scorer
from taiyaku.translation.scoring.runs import Runs
from taiyaku.translation.systems.scored_files import ScoredText, documents_of
from taiyaku.translation.systems.segments import translates_backwards


def _swap(test: TestSet, outputs: Sequence[ScoredText], languages: tuple[str, str]) -> str | None:
    (source, target), reference = languages, test.references[0]
    swap = find_swap(test.source.lines, reference.lines, languages)
    if swap and not swap.throughout:
        return f"{test.source.name} and {reference.name} look swapped from line {swap.start + 1}"
    if not swap:
        if translates_backwards(
            test.source.lines, reference.lines, [each.lines for each in outputs], languages
        ):
            return (
                "--source and --reference look swapped, as the outputs are close to the "
                "source, and not to the reference"
            )
        return None
    found = f"{test.source.name} is in {target} and {reference.name} in {source}"
    advice = f"write --pair {target}-{source}"
    # The outputs tell which it is, except those that only copy.
    translations = (each.lines for each in outputs if each.lines not in (test.source.lines, reference.lines))
    in_target = {
        bool((its := find_swap(each, reference.lines, languages)) and its.throughout) for each in translations
    }
    if len(in_target) != 1:
        return f"{found}; swap --source and --reference, or {advice}"
    return (
        f"--source and --reference are swapped: {found}"
        if all(in_target)
        else f"--pair is the wrong way round: {found}, so {advice}"
    )


def check_files(
    test: TestSet, outputs: Sequence[ScoredText], languages: tuple[str, str], objections: Objections
) -> None:
    """Outputs in the wrong language are no error, but a fault that is counted."""
    if swap := _swap(test, outputs, languages):
        objections.raise_to("languages", swap)
    else:
        objections.check_language(test.source.lines, languages[0], test.source.name)
        for text in test.references:
            objections.check_language(text.lines, languages[1], text.name)
    first = test.references[0]
    for ours, theirs in [
        *((test.source, each) for each in test.references),
        *((first, each) for each in outputs),
    ]:
        objections.check_shift((ours.lines, theirs.lines), (ours.name, theirs.name))
    if blank := sum(
        not any(map(str.strip, texts))
        for texts in zip(*(each.lines for each in test.references), strict=True)
    ):
        objections.warn(
            f"{blank:,} segments have a blank reference, which any output for them counts against"
        )
    for text in outputs:
        if text.lines == first.lines:
            objections.warn(f"{text.name} is scored as a system, and has the very text of the reference")
        elif re.search(r"(?<![a-z])ref(erence)?(?![a-z])", Path(text.name).name):
            objections.warn(
                f"{text.name} is scored as a system; a further reference needs its own --reference"
            )


class ScoredFiles(NamedTuple):
    rows: list[Row]
    """Those of scores.tsv."""
    test: References
    outputs: Mapping[str, tuple[Sequence[str], Measurement]]
    """By system, of its first seed."""


def score_files(
    test: TestSet,
    systems: Sequence[tuple[str, Sequence[ScoredText]]],
    *,
    direction: str,
    metrics: Sequence[str],
    bleu_tokenizer: str | None,
    statistics: Statistics,
    objections: Objections,
    models: Mapping[str, Callable[[], CometScorer]],
) -> ScoredFiles:
    """Each system has its name, and a text for each seed.

    `models` starts the model of each metric that has one. That takes long, so the files are checked first.
    """
    outputs = [text for _, runs in systems for text in runs]
    check_files(test, outputs, language_pair(direction), objections)
    documents = documents_of([*test.references, test.source, *outputs])
    sources, references = test.source.lines, list(zip(*(text.lines for text in test.references), strict=True))
    scorer = Scorer(sources, references, direction, metrics, bleu_tokenizer)
    started = {name: start() for name, start in models.items() if name in metrics}

    def measure(text: ScoredText) -> Measurement:
        scores = {
            name: model.score(sources, text.lines, references, label=text.name)
            for name, model in started.items()
        }
        return scorer.measure(text.lines, documents, text.truncated, scores)

    # Systems go by position until the end, because one file may be given twice.
    names = {str(position): name for position, (name, _) in enumerate(systems)}
    # Nothing says which seeds of two folders belong together, so each is a lineage of its own.
    measurements = [list(map(measure, runs)) for _, runs in systems]
    measured = {position: Runs(own, position) for position, own in zip(names, measurements, strict=True)}
    baseline, *others = names
    contest = Contest(
        Path(test.references[0].name).name, direction, measured, dict.fromkeys(others, baseline)
    )
    rows = [
        row | {"system": names[row["system"]], "versus": names.get(row.get("versus", ""))}
        for row in score_rows([contest], statistics).scores
    ]
    first_seeds = {
        name: (runs[0].lines, own[0]) for (name, runs), own in zip(systems, measurements, strict=True)
    }
    return ScoredFiles(
        rows, References(sources, references, language_pair(direction), bleu_tokenizer), first_seeds
    )
