"""What `taiyaku score` does: check a test set and some systems, and test them against each other."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Statistics
from taiyaku.data.languages.sides import find_swap
from taiyaku.stats.comparisons import Rank, is_marked, ranks
from taiyaku.translation.corpus.inspection import Objections
from taiyaku.translation.scoring.comet import CometScorer
from taiyaku.translation.scoring.compare import SCORE_COLUMNS, SCORES, Contest, Row, score_rows
from taiyaku.translation.scoring.given_files import System, TestSet
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.metrics.metric import References
from taiyaku.translation.scoring.metrics.table import Scorer, quality_metrics
from taiyaku.translation.scoring.runs import Runs
from taiyaku.translation.scoring.system_names import short_names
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


COLUMNS = (*SCORE_COLUMNS, "name")
ALL_COLUMNS = (*COLUMNS, *Rank._fields)


class ScoredFiles(NamedTuple):
    columns: Sequence[str]
    rows: list[Row]
    """Those of scores.tsv. With all pairs, a system has a row against each one before it."""
    test: References
    outputs: Mapping[str, tuple[Sequence[str], Measurement]]
    """By a system's name, of its first seed."""

    @property
    def first_rows(self) -> list[Row]:
        """One for each system and metric, with its test against the first system."""
        found: dict[tuple[str, str], Row] = {}
        for row in self.rows:
            found.setdefault((row["name"], row["metric"]), row)
        return list(found.values())


def _names(systems: Sequence[System]) -> list[str]:
    named = [each.label for each in systems if each.is_named]
    if twice := [name for name in named if named.count(name) > 1]:
        raise UserError(f"two systems are called {twice[0]}; the seeds of one system go into a folder")
    short = iter(short_names([each.label for each in systems if not each.is_named], named))
    return [each.label if each.is_named else next(short) for each in systems]


def _add_ranks(rows: Sequence[Row]) -> None:
    for metric in quality_metrics(row["metric"] for row in rows):
        own = [row for row in rows if row["metric"] == metric.name]
        scores = {row["system"]: row["score"] for row in own}
        shown = (row for row in own if is_marked(row.get("p_adjusted", "")))
        wins = {
            (row["system"], row["versus"]) if row["delta"] > 0 else (row["versus"], row["system"])
            for row in shown
        }
        ranked = ranks(sorted(scores, key=lambda name: -scores[name]), wins)
        for row in own:
            row.update(ranked[row["system"]]._asdict())


def score_files(
    test: TestSet,
    systems: Sequence[System],
    *,
    direction: str,
    metrics: Sequence[str],
    bleu_tokenizer: str | None,
    statistics: Statistics,
    objections: Objections,
    models: Mapping[str, Callable[[], CometScorer]],
    all_pairs: bool = False,
) -> ScoredFiles:
    """`models` starts each metric's model, if it has one. That takes long, so it follows the checks."""
    names, outputs = _names(systems), [text for system in systems for text in system.runs]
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

    # Nothing says which seeds of two folders belong together, so each is a lineage of its own.
    named = dict(zip(names, systems, strict=True))
    measured = {name: Runs(list(map(measure, system.runs)), name) for name, system in named.items()}
    baseline, *others = names
    # They join the family of the tests against the first.
    pairs = [(SCORES, later, earlier) for earlier, later in combinations(others, 2) if all_pairs]
    test_set = Path(test.references[0].name).name
    tables = score_rows(
        [Contest(test_set, direction, measured, dict.fromkeys(others, baseline), pairs)], statistics
    )
    rows = tables.scores + [{key: row[key] for key in row if key != "family"} for row in tables.comparisons]
    if all_pairs:
        _add_ranks(rows)
    for row in rows:
        # Programs know a system by its path as it was given, which may stand twice.
        versus = named[row["versus"]].label if "versus" in row else None
        row.update(name=row["system"], system=named[row["system"]].label, versus=versus)
    return ScoredFiles(
        ALL_COLUMNS if all_pairs else COLUMNS,
        rows,
        References(sources, references, language_pair(direction), bleu_tokenizer),
        {name: (system.runs[0].lines, measured[name].first) for name, system in named.items()},
    )
