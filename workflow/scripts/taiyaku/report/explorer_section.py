"""The report's explorers: of translations, of answers, and of the pairs at the edges of the filter's band."""

import json
import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from taiyaku.config.base import language_pair
from taiyaku.data.corpus import Corpus
from taiyaku.data.digests import SIMILARITIES
from taiyaku.instructions.examples import Answer, ExampleSet, read_examples
from taiyaku.report.blocks import Explorer, Section
from taiyaku.report.example_section import contrasted_systems
from taiyaku.report.explorer import Item, ItemSet, Output, Outputs, Text, sample
from taiyaku.report.records import FinishedRun, filtered_corpora
from taiyaku.report.translation.segment_sets import HOW_TO_READ, segment_set
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.translation.corpus.select_pairs import NEAR_EACH_SIDE
from taiyaku.translation.scoring.failed_training import failed_training
from taiyaku.translation.scoring.measurement import Measurement, read_json_lines, read_measurement
from taiyaku.translation.scoring.metrics.metric import References
from taiyaku.translation.scoring.metrics.table import quality_metrics
from taiyaku.translation.systems.segments import SEGMENTS, references_of


def _test_set(run: FinishedRun, rows: Sequence[Row], sets: int) -> ItemSet:
    name, direction = rows[0]["test_set"], rows[0]["direction"]
    folder, part = run.results / "translation", f"{name}.{direction}"
    metric = max(quality_metrics(row["metric"] for row in rows), key=lambda each: each.sentence_rank)
    rows = [row for row in rows if row["metric"] == metric.name]

    def translated(system: str) -> tuple[list[str], Measurement]:
        own = read_json_lines(folder / "outputs" / system / part / SEGMENTS)
        return [each["hypothesis"] for each in own], read_measurement(folder / "measured" / system / part)

    segments = read_json_lines(folder / "outputs" / rows[0]["system"] / part / SEGMENTS)
    sources, references = [each["source"] for each in segments], list(map(references_of, segments))
    return segment_set(
        f"{name}, {direction}",
        References(sources, references, language_pair(direction), None),
        metric,
        [row["system"] for row in rows],
        translated,
        contrasted=contrasted_systems([row for row in rows if not failed_training(row)]) or (),
        sets=sets,
    )


def _translations(run: FinishedRun) -> Iterator[Section]:
    if not (config := run.study.translation):
        return
    rows = [
        row
        for row in read_table(run.results / "translation/scores.tsv")
        if row["test_set"] in config.test_sets and row["direction"] not in config.means
        if quality_metrics([row["metric"]])
    ]
    if parts := grouped(rows, "test_set", "direction"):
        sets = [_test_set(run, own, len(parts)) for own in parts.values()]
        note = HOW_TO_READ + " Outputs are the first seed's." * (len(config.seed) > 1)
        yield Section("Translations", [Explorer("translations", "Test set", "System", sets, note)])


def _answer(answers: Sequence[Answer]) -> Output:
    text = " / ".join(dict.fromkeys(answer.text for answer in answers))
    right = fmean(answer.correct for answer in answers)
    faults = {"wrong": right < 1, "empty": not all(answer.text.strip() for answer in answers)}
    return Output(text, 100 * right, [name for name, has in faults.items() if has])


def _task(data: ExampleSet, sets: int) -> ItemSet:
    instructions, language = list(data.examples[0].answers), None if data.labels else data.language
    places, note = sample([" ".join(each.fields.values()) for each in data.examples], 0, sets)
    examples = [data.examples[place] for place in places]
    items = [
        Item(
            f"Instance {each.id}",
            [
                *(Text(name, data.language, text) for name, text in each.fields.items()),
                Text("gold", language, " / ".join(each.gold), expected=True),
            ],
        )
        for each in examples
    ]
    answers = [Outputs(name, [_answer(each.answers[name]) for each in examples]) for name in instructions]
    title = f"{data.task}, {data.language}{f', {data.labels} labels' * bool(data.labels)}: {data.model}"
    return ItemSet(title, "Score", items, answers, language, ("en", "tgt"), note, decimals=0)


def _answers(run: FinishedRun) -> Iterator[Section]:
    if found := list(read_examples(run.results)) if run.study.instructions else []:
        note = (
            "A score is the percentage of wordings that got it right. A slash parts their different answers."
        )
        sets = [_task(data, len(found)) for data in found]
        yield Section("Answers", [Explorer("answers", "Task", "Instruction", sets, note)])


def _band_edges(run: FinishedRun) -> Iterator[Section]:
    sets = []
    for folder in filtered_corpora(run).values():
        described = (
            json.loads((folder / SIMILARITIES).read_bytes()) if (folder / SIMILARITIES).exists() else {}
        )
        languages = Corpus(folder).languages
        items = [
            Item(
                f"Pair {pair['number'] + 1}",
                [
                    Text(code, code, pair[side])
                    for side, code in zip(("first", "second"), pair.get("languages", languages), strict=True)
                ],
                [place],
                # Rounded down, or a pair just under the band would seem to be on its edge.
                math.floor(pair["similarity"] * 1e4) / 1e4,
            )
            for place, pairs in described.get("near", {}).items()
            for pair in pairs
        ]
        if items:
            title = "{}: from {:g} to {:g}".format(folder.name, *described["band"])
            sets.append(ItemSet(title, "Similarity", items, decimals=4))
    if sets:
        note = (
            f"These are the {NEAR_EACH_SIDE} nearest pairs on each side of each edge. If those below the band"
            " are good translations, lower filter.min; if those just inside are not, raise it."
        )
        yield Section("Pairs at the edges of the band", [Explorer("band", "Corpus", "", sets, note)])


def sections(run: FinishedRun) -> list[Section]:
    inner = [*_translations(run), *_answers(run), *_band_edges(run)]
    return [Section("Explorer", inner)] if inner else []
