"""Stage: one model's raw answers, or its label scores, under one condition."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.instructions.records import ANSWERS, PROMPTS, SHOTS, read_records, write_records
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import (
    Answering,
    Generated,
    Generator,
    Judged,
    LabelScoring,
    Manner,
    Shot,
)

STAGE = Stage(
    "answer",
    version=2,
    change="A chat template's own system prompt is now left out, and its date is fixed.",
    stored=True,
    served_rule="answer_served",
)

Record = dict[str, Any]


class StageSettings(Settings):
    chat_template: bool
    precision: str = "auto"
    decode: Decode = Decode()
    model_defaults: bool = False
    labels: list[str] = Field([])
    """The words to score. Without any, answers are generated."""
    scoring: LabelScoring = "whole"


def _record(answer: Generated | Judged) -> Record:
    if answer.too_long:
        return {}
    if answer.unanswered:
        return {"unanswered": answer.unanswered}
    if isinstance(answer, Generated):
        return {"raw": answer.text, "truncated": answer.truncated}
    return {"scores": answer.scores} | (
        {} if answer.raw is None else {"raw": answer.raw, "matched": answer.matched}
    )


def _answers(
    generator: Generator, prompts: Sequence[Record], shots: Sequence[Shot], settings: StageSettings
) -> list[Record]:
    """The answer to a prompt that is too long is empty."""
    texts = [prompt["prompt"] for prompt in prompts]
    if settings.labels:
        return list(map(_record, generator.score(texts, settings.labels, settings.scoring, shots)))
    return list(map(_record, generator.generate(texts, shots, [prompt["id"] for prompt in prompts])))


def _by_shots(folder: Path, prompts: Sequence[Record]) -> dict[tuple[Shot, ...], list[int]]:
    """Group the prompts' places by the examples that come before them, which are in the same wording."""
    shots: dict[int, tuple[Shot, ...]] = defaultdict(tuple)
    for record in read_records(folder / SHOTS) if (folder / SHOTS).exists() else ():
        shots[record["wording"]] += (Shot(record["prompt"], record["answer"]),)
    groups = defaultdict(list)
    for index, prompt in enumerate(prompts):
        groups[shots[prompt["wording"]]].append(index)
    return groups


def run(settings: StageSettings, job: Job) -> Facts:
    decode = Decode.model_validate(settings.decode.model_dump() | {"precision": settings.precision})
    generator = open_generator(
        job.input("model"),
        Answering(settings.chat_template, settings.model_defaults),
        Manner(decode, job.micro_batch, job.label, job.replies),
    )
    prompts = read_records(job.input("prompts") / PROMPTS)
    answers: dict[int, Record] = {}
    for shots, places in _by_shots(job.input("prompts"), prompts).items():
        found = _answers(generator, [prompts[index] for index in places], shots, settings)
        answers.update(zip(places, found, strict=True))
    records = (
        {"wording": prompt["wording"], "id": prompt["id"], "too_long": not answers[index]} | answers[index]
        for index, prompt in enumerate(prompts)
    )
    write_records(job.out / ANSWERS, records)
    return generator.facts | {
        "prompts": len(prompts),
        "too_long": sum(not answer for answer in answers.values()),
        "truncated": sum(answer.get("truncated", False) for answer in answers.values()),
    }
