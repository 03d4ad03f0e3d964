"""The segments on which two systems, or two instruction languages, differ most."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from statistics import fmean
from typing import NamedTuple

import numpy as np

from taiyaku.config.base import language_pair
from taiyaku.instructions.examples import Example, ExampleSet, read_examples
from taiyaku.report.blocks import Block, Cell, Paragraph, Section, Table, file_name, quoted
from taiyaku.report.records import FinishedRun
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.translation.scoring.failed_training import failed_training
from taiyaku.translation.scoring.measurement import read_json_lines, read_measurement
from taiyaku.translation.scoring.metrics.metric import present
from taiyaku.translation.scoring.metrics.table import (
    METRICS,
    quality_metrics,
)
from taiyaku.translation.systems.segments import SEGMENTS, references_of

EACH_WAY = 3

Case = tuple[ExampleSet, Example]


class Segment(NamedTuple):
    place: str
    source: str
    references: list[str]
    outputs: tuple[str, ...]
    scores: tuple[float, ...]

    @property
    def lead(self) -> float:
        return self.scores[0] - self.scores[1]


def contrasted_systems(rows: Sequence[Row]) -> tuple[str, str] | None:
    """Choose the tested system that gains most on average, and what it was tested against."""
    gains, scores = defaultdict(list), defaultdict(list)
    for row in rows:
        scores[row["system"]].append(float(row["score"]))
        if row["versus"]:
            gains[row["system"], row["versus"]].append(float(row["delta"]))
    if gains:
        return max(gains, key=lambda pair: (len(gains[pair]), fmean(gains[pair])))
    ranked = sorted(scores, key=lambda system: -fmean(scores[system]))
    return (ranked[0], ranked[-1]) if len(ranked) > 1 else None


def _segments(
    run: FinishedRun, systems: Sequence[str], test_set: str, direction: str, metric: str
) -> Iterator[Segment]:
    folder, part = run.results / "translation", f"{test_set}.{direction}"
    outputs = [read_json_lines(folder / "outputs" / system / part / SEGMENTS) for system in systems]
    scores = [
        METRICS[metric].formula(
            np.array(read_measurement(folder / "measured" / system / part).statistics[metric])
        )
        for system in systems
    ]
    for index, both in enumerate(zip(*outputs, strict=True)):
        yield Segment(
            f"{test_set} #{index + 1}",
            both[0]["source"],
            present(references_of(both[0])),
            tuple(each["hypothesis"] for each in both),
            tuple(float(each[index]) for each in scores),
        )


def _furthest(segments: Iterable[Segment], sign: int) -> list[Segment]:
    """Take those with the largest lead one way, each source once. The longer wins a tie."""
    ahead = (each for each in segments if sign * each.lead > 0)
    chosen: dict[str, Segment] = {}
    for each in sorted(ahead, key=lambda each: (-sign * each.lead, -len(each.references[0]))):
        chosen.setdefault(each.source, each)
    return list(chosen.values())[:EACH_WAY]


def _translation_blocks(run: FinishedRun, rows: Sequence[Row], direction: str) -> Iterator[Block]:
    if not (measured := quality_metrics(row["metric"] for row in rows)):
        return
    metric = max(measured, key=lambda each: each.sentence_rank).name
    rows = [row for row in rows if row["metric"] == metric]
    if not (systems := contrasted_systems(rows)):
        return
    covered = [[row["test_set"] for row in rows if row["system"] == system] for system in systems]
    shared = [name for name in covered[0] if name in covered[1]]
    segments = [each for name in shared for each in _segments(run, systems, name, direction, metric)]
    source, target = language_pair(direction)
    # Rounding alone can set COMET's scores of one output apart.
    differing = [each for each in segments if each.outputs[0] != each.outputs[1]]
    wins = [sum(sign * each.lead > 0 for each in differing) for sign in (1, -1)]
    yield Paragraph(
        f"By {METRICS[metric].label}, {systems[0]} is ahead on {wins[0]:,} of {len(segments):,} segments,"
        f" and {systems[1]} on {wins[1]:,}.",
        lead=f"{source} to {target}.",
    )
    for ahead, sign in enumerate((1, -1)):
        lines: list[list[Cell | str]] = []
        for each in _furthest(differing, sign):
            lines.append([each.place, "source", Cell(quoted(each.source), language=source), ""])
            lines += (
                [each.place, "reference", Cell(quoted(text), language=target), ""] for text in each.references
            )
            lines += (
                [each.place, system, Cell(quoted(output), language=target), Cell(f"{score:.0f}", score)]
                for system, output, score in zip(systems, each.outputs, each.scores, strict=True)
            )
        if lines:
            yield Table(
                file_name("examples", direction, "losses" if ahead else "wins"),
                f"Where {systems[ahead]} is furthest ahead of {systems[1 - ahead]}, {source} to {target}.",
                ["Segment", "From", "Text", METRICS[metric].label],
                lines,
                text_columns=3,
                folded=bool(ahead),
            )


def _translation(run: FinishedRun) -> list[Block]:
    if not (config := run.study.translation):
        return []
    rows = [row for row in read_table(run.results / "translation/scores.tsv") if not failed_training(row)]
    tested = grouped([row for row in rows if row["test_set"] in config.test_sets], "direction")
    directions = [
        way for way in dict.fromkeys([*config.directions, *chain(*tested)]) if way not in config.means
    ]
    found = [
        own for way in directions if (own := list(_translation_blocks(run, tested.get((way,), []), way)))
    ]
    blocks = list(chain(*found[:2]))
    blocks += [Section("Other directions", list(chain(*found[2:])), folded=True)] if found[2:] else []
    text = (
        "For each direction: the system with the largest mean gain on the test sets, beside the one that it"
        " was tested against (or without tests, the best and the worst). These are extremes, not typical"
        " outputs, and short sentences reach extreme scores most easily."
    ) + " They are the first seed's." * (len(config.seed) > 1)
    return [Section("Translations", [Paragraph(text), *blocks])] if blocks else []


def _lead(example: Example) -> float:
    """Return how much more often the English instruction's wordings get it right."""
    english, target = (fmean(answer.correct for answer in example.answers[name]) for name in ("en", "tgt"))
    return english - target


def _instance_rows(data: ExampleSet, example: Example) -> Iterator[list[Cell | str]]:
    place = f"{data.language} #{example.id}" + (f", {data.labels} labels" if data.labels else "")
    language = None if data.labels else data.language
    for name, text in example.fields.items():
        yield [place, name, Cell(quoted(text), language=data.language), ""]
    yield [place, "gold", Cell(quoted(" / ".join(example.gold)), language=language), ""]
    for instruction, answers in example.answers.items():
        right = sum(answer.correct for answer in answers)
        texts = " / ".join(dict.fromkeys(quoted(answer.text) for answer in answers))
        verdict = f"{right} of {len(answers)}" if len(answers) > 1 else "yes" if right else "no"
        yield [place, f"under {instruction}", Cell(texts, language=language), verdict]


def _in_turn(sets: Sequence[ExampleSet], weight: Callable[[Example], float]) -> list[Case]:
    """List the cases with a weight above 0, from each language in turn, so that none fills a table."""
    ranked = [
        [(data, each) for each in sorted(data.examples, key=weight, reverse=True) if weight(each) > 0]
        for data in sets
    ]
    return [case for case in chain(*zip_longest(*ranked)) if case]


def _first_instances(cases: Iterable[Case]) -> list[Case]:
    """An instance is a case under each set of labels."""
    distinct: dict[tuple[str, int], Case] = {}
    for data, example in cases:
        distinct.setdefault((data.language, example.id), (data, example))
    return list(distinct.values())[:EACH_WAY]


def _worded_differently(example: Example) -> bool:
    english, target = ([answer.text for answer in example.answers[name]] for name in ("en", "tgt"))
    return english != target


def _instruction_block(name: str, sets: Sequence[ExampleSet]) -> Block:
    english, target = _in_turn(sets, _lead), _in_turn(sets, lambda example: -_lead(example))
    count = sum(len(data.examples) for data in sets)
    cases = f"{count:,} " + ("pairs of instance and label set" if sets[0].labels else "instances")
    title = f"{sets[0].model}, {sets[0].task}:"
    caption = f"{title} en does better on {len(english):,} of {cases}, and tgt on {len(target):,}."
    if not (shown := _first_instances(english) + _first_instances(target)):
        shown = _first_instances(_in_turn(sets, _worded_differently))
        caption = f"{title} en and tgt tie on all {cases}, but some answers differ."
    if not shown:
        return Paragraph(f"{title} en and tgt give the same answers on all {cases}.")
    rows = [row for case in shown for row in _instance_rows(*case)]
    return Table(name, caption, ["Instance", "Part", "Text", "Right"], rows, text_columns=3, folded=True)


def _instructions(run: FinishedRun) -> list[Block]:
    if not (config := run.study.instructions):
        return []
    groups = defaultdict(list)
    for data in read_examples(run.results):
        if {"en", "tgt"} <= data.examples[0].answers.keys():
            groups[data.model, data.task].append(data)
    blocks = [
        # The model's number keeps apart two whose names differ only in what a file name cannot hold.
        _instruction_block(file_name("examples", task, f"model{config.model_names.index(model) + 1}"), sets)
        for (model, task), sets in groups.items()
    ]
    text = (
        "Instances on which the English instruction (en) does better, then those on which the one in the"
        " text's language (tgt) does."
    )
    return [Section("Answers", [Paragraph(text), *blocks])] if blocks else []


def sections(run: FinishedRun) -> list[Section]:
    blocks = [*_translation(run), *_instructions(run)]
    return [Section("Examples", blocks)] if blocks else []
