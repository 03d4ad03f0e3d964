"""Each scored instance of a finished study, with what the model answered under each instruction."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.data.digests import digest_path
from taiyaku.instructions.compare import (
    InstanceSet,
    StageSettings,
    answered_by_all,
    answers_by_wording,
    output_of,
)
from taiyaku.instructions.metrics import is_correct
from taiyaku.instructions.records import INSTANCES, Instruction, LabelSet, read_records


class Answer(NamedTuple):
    text: str
    """The cleaned answer, or the chosen label as `labels` names it, whatever the language of its word."""
    correct: bool


class Example(NamedTuple):
    id: int
    fields: Mapping[str, str]
    """The input, by column."""
    gold: Sequence[str]
    """The accepted answers, or the one right label."""
    answers: Mapping[Instruction, Sequence[Answer]]
    """Under each instruction that ran, one for each wording."""


class ExampleSet(NamedTuple):
    model: str
    task: str
    language: str
    labels: LabelSet | None
    """The language of the label words, or None where answers are generated."""
    examples: list[Example]


def _example_sets(
    settings: StageSettings, model: str, folder: Path, data: InstanceSet, instances: Path
) -> Iterator[ExampleSet]:
    rows = read_records(instances / INSTANCES)
    answers = {
        condition: answers_by_wording(folder / condition.name, rows)
        for condition in settings.conditions
        if (condition.task, condition.language) == (data.task, data.language)
    }
    kept = answered_by_all([records for wordings in answers.values() for records in wordings])
    clean_gold = settings.clean_gold and not data.labels

    def example(index: int, labels: LabelSet | None) -> Example:
        row = rows[index]
        texts = {
            condition.instruction: [output_of(records[index], data.labels) for records in wordings]
            for condition, wordings in answers.items()
            if condition.labels == labels
        }
        judged = {
            instruction: [Answer(text, is_correct(text, row, clean_gold)) for text in written]
            for instruction, written in texts.items()
        }
        return Example(row["id"], row["fields"], row["gold"], judged)

    for labels in dict.fromkeys(condition.labels for condition in answers) if kept else ():
        yield ExampleSet(model, data.task, data.language, labels, [example(i, labels) for i in kept])


def read_examples(results: Path) -> Iterator[ExampleSet]:
    """Yield exactly the instances behind scores.tsv, in its order. `results` is `results/<name>`."""
    study = results / "instructions"
    record = read_record(study / "compared")
    settings = StageSettings.model_validate(record["settings"])
    # Folders of models that have left the config stay behind, so the scored ones are known by their content.
    folders = {digest_path(path): path for path in sorted((study / "answers").iterdir()) if path.is_dir()}
    for model, digest in zip(settings.models, record["inputs"]["answers"], strict=True):
        if digest not in folders:
            raise UserError(f"the answers of {model} have changed since they were scored; run the workflow")
        for data in settings.sets:
            instances = study / "instances" / f"{data.task}.{data.language}"
            yield from _example_sets(settings, model, folders[digest], data, instances)
