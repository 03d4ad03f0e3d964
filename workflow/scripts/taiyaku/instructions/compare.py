"""Stage: clean and score every model's answers, and test the conditions against each other."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.instructions import metrics
from taiyaku.instructions.records import ANSWERS, INSTANCES, Condition, read_records
from taiyaku.instructions.score_rows import (
    COMPARISON_COLUMNS,
    CONDITION_COLUMNS,
    SCORE_COLUMNS,
    Contest,
    Key,
    Row,
    score_rows,
)
from taiyaku.stats.resampling import Measured
from taiyaku.stats.tables import write_table

STAGE = Stage(
    "compare_instructions",
    version=3,
    change="Tests hold on few passages and wordings, and off_target only where the "
    "identifier knows the language.",
)

TABLES = {
    "scores": SCORE_COLUMNS,
    "comparisons": COMPARISON_COLUMNS,
    "wordings": (*CONDITION_COLUMNS, "wording", "metric", "score", "n"),
    "label_shares": (*CONDITION_COLUMNS, "label", "predicted", "gold", "n"),
    "not_found": (*CONDITION_COLUMNS, "wording", "id", "answer"),
}


class InstanceSet(Settings):
    task: str
    language: str
    labels: list[str]
    not_found: list[str]


class StageSettings(Settings):
    models: list[str]
    """In the order of --answers."""
    sets: list[InstanceSet]
    """In the order of --instances."""
    conditions: list[Condition]
    clean_gold: bool = True
    statistics: Statistics = Statistics()


def answers_by_wording(folder: Path, instances: Sequence[Row]) -> list[list[Row]]:
    wordings = defaultdict(list)
    for record in read_records(folder / ANSWERS):
        wordings[record["wording"]].append(record)
    ids = [instance["id"] for instance in instances]
    if not wordings or any([record["id"] for record in records] != ids for records in wordings.values()):
        raise UserError(f"{folder} holds the answers to other instances")
    return list(wordings.values())


def output_of(record: Row, labels: Sequence[str]) -> str:
    """A reply that names no label gives none, and so is wrong."""
    if not labels:
        return metrics.clean(record["raw"])
    known = [
        (score, label) for score, label in zip(record["scores"], labels, strict=True) if score is not None
    ]
    return max(known, key=lambda each: each[0])[1] if known else ""


def answered_by_all(columns: Sequence[Sequence[Row]]) -> list[int]:
    """Return the places of the instances that have an answer under every condition and wording."""
    return [
        place
        for place, records in enumerate(zip(*columns, strict=True))
        if not any(record["too_long"] or "unanswered" in record for record in records)
    ]


def _served_counts(columns: Sequence[Sequence[Row]], kept: Sequence[int], labels: Sequence[str]) -> Facts:
    """Count what a server left unanswered, and how its labels were found. A local model has neither."""
    counts = Counter(
        "by_probability" if not record["matched"] else "by_name" if output_of(record, labels) else "no_label"
        for record in (records[place] for records in columns for place in kept)
        if "matched" in record
    )
    reasons = Counter(
        record["unanswered"] for records in columns for record in records if "unanswered" in record
    )
    return dict(counts) | ({"unanswered": dict(reasons)} if reasons else {})


class _Scoring:
    """Gathers the rows of every table, and what the page of tables should mention."""

    def __init__(self, settings: StageSettings) -> None:
        self._settings = settings
        self.rows: dict[str, list[Row]] = {name: [] for name in TABLES}
        self.counts: list[Facts] = []

    def _measure(
        self, head: Row, data: InstanceSet, instances: Sequence[Row], outputs: Sequence[str]
    ) -> dict[str, Measured]:
        """Measure the outputs under one wording."""
        if data.labels:
            return metrics.measure_labels(outputs, instances, data.labels)
        flags = metrics.judge_answers(
            outputs, instances, data.language, data.not_found, self._settings.clean_gold
        )
        self.rows["not_found"] += [
            head | {"id": instance["id"], "answer": output}
            for instance, output, flag in zip(instances, outputs, flags.get("not_found", []), strict=False)
            if flag
        ]
        return {metric: metrics.rate(values) for metric, values in flags.items()}

    def _condition(
        self, head: Row, data: InstanceSet, instances: Sequence[Row], outputs: Sequence[Sequence[str]]
    ) -> dict[str, list[Measured]]:
        """Return, by metric, the measurement under each wording."""
        wordings = defaultdict(list)
        for number, written in enumerate(outputs, start=1):
            for metric, measured in self._measure(
                head | {"wording": number}, data, instances, written
            ).items():
                wordings[metric].append(measured)
                score = float(measured.formula(measured.statistics.sum(axis=0, keepdims=True))[0])
                cells = {"wording": number, "metric": metric, "score": score, "n": len(instances)}
                self.rows["wordings"].append(head | cells)
        for label in data.labels:
            predicted = 100 * float(np.mean([[each == label for each in written] for written in outputs]))
            gold = 100 * float(np.mean([label in instance["gold"] for instance in instances]))
            cells = {"label": label, "predicted": predicted, "gold": gold, "n": len(instances)}
            self.rows["label_shares"].append(head | cells)
        return wordings

    def contest(
        self, model: str, folder: Path, data: InstanceSet, instances: Sequence[Row]
    ) -> Contest | None:
        """Measure every condition on the instances that fit the model under all of them, if any does."""
        answers = {
            condition: answers_by_wording(folder / condition.name, instances)
            for condition in self._settings.conditions
            if (condition.task, condition.language) == (data.task, data.language)
        }
        columns = [records for wordings in answers.values() for records in wordings]
        kept = answered_by_all(columns)
        self.counts.append(
            {
                "model": model,
                "task": data.task,
                "language": data.language,
                "instances": len(instances),
                "too_long": sum(any(each["too_long"] for each in row) for row in zip(*columns, strict=True)),
                "answers": len(kept) * len(columns),
                "truncated": sum(records[i].get("truncated", False) for records in columns for i in kept),
                "left_out": len(instances) - len(kept),
                **_served_counts(columns, kept, data.labels),
            }
        )
        if not kept:
            return None
        instances = [instances[i] for i in kept]
        outputs = {
            condition: [[output_of(records[i], data.labels) for i in kept] for records in wordings]
            for condition, wordings in answers.items()
        }
        measured: dict[Key, list[Measured]] = {}
        for condition, written in outputs.items():
            by_metric = self._condition({"model": model, **condition._asdict()}, data, instances, written)
            if condition.instruction != "en":
                by_metric["same_output"] = [
                    metrics.same_output(written, outputs[condition._replace(instruction="en")])
                ]
            measured |= {(condition, metric): each for metric, each in by_metric.items()}
        return Contest(measured, [instance["fields"].get(metrics.PASSAGE) for instance in instances])


def _folders(job: Job, flag: str, count: int) -> Sequence[Path]:
    if len(folders := job.inputs.get(flag, [])) != count:
        raise UserError(f"--{flag} needs {count} folders, not {len(folders)}")
    return folders


def _how_it_ran(folder: Path, conditions: Sequence[Condition]) -> Facts:
    # Only a condition that generates its answers records the decoding.
    condition = min(conditions, key=lambda each: each.labels is not None)
    facts = read_record(folder / condition.name)["facts"]
    warnings = (
        each for own in conditions for each in read_record(folder / own.name)["facts"].get("warnings", [])
    )
    ran = {key: facts.get(key) for key in ("chat_template", "decode", "endpoint")}
    return ran | {"warnings": list(dict.fromkeys(warnings))}


def run(settings: StageSettings, job: Job) -> Facts:
    sets = list(zip(settings.sets, _folders(job, "instances", len(settings.sets)), strict=True))
    instances = [read_records(folder / INSTANCES) for _, folder in sets]
    scoring, resamples, models = _Scoring(settings), 0, {}
    for model, folder in zip(settings.models, _folders(job, "answers", len(settings.models)), strict=True):
        models[model] = _how_it_ran(folder, settings.conditions)
        tasks: Mapping[str, dict[str, Contest]] = defaultdict(dict)
        for data, rows in zip(settings.sets, instances, strict=True):
            if contest := scoring.contest(model, folder, data, rows):
                tasks[data.task][data.language] = contest
        for task, contests in tasks.items():
            languages = [data.language for data in settings.sets if data.task == task]
            scores, comparisons, drawn = score_rows(model, languages, contests, settings.statistics)
            scoring.rows["scores"] += scores
            scoring.rows["comparisons"] += comparisons
            resamples = max(resamples, drawn)
    if not scoring.rows["scores"]:
        if any("unanswered" in counts for counts in scoring.counts):
            raise UserError("no instance has an answer under every instruction; see `unanswered` in answers/")
        raise UserError("every prompt is too long for every model; choose a model with a longer context")
    for name, columns in TABLES.items():
        write_table(job.out / f"{name}.tsv", columns, scoring.rows[name])
    return {
        "resamples": resamples,
        "models": models,
        "sets": [
            {"task": data.task, "language": data.language, **read_record(folder)["facts"]}
            for data, folder in sets
        ],
        "counts": scoring.counts,
    }
