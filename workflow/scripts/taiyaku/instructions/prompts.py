"""Stage: write out the prompts of one condition. They hold no scored answer and suit any model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field

from taiyaku.config.base import Settings, fill
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.instructions.records import INSTANCES, PROMPTS, SHOTS, WORDINGS, read_records, write_records

STAGE = Stage("prompts", version=1)


class StageSettings(Settings):
    wordings: list[str] | None = None
    """The templates, or None to take the machine-translated ones."""
    translated: str | None = None
    """The subfolder of --translations that holds those."""
    values: dict[str, str] = Field({})
    """What the names that are no columns stand for."""
    label_words: dict[str, str] = Field({})
    """Each label's word, where solved examples show it."""


def _prompts(
    wordings: Sequence[str], values: Mapping[str, str], instances: Sequence[Mapping[str, Any]]
) -> Iterator[dict[str, Any]]:
    for number, wording in enumerate(wordings, start=1):
        for each in instances:
            yield {"wording": number, "id": each["id"], "prompt": fill(wording, {**values, **each["fields"]})}


def run(settings: StageSettings, job: Job) -> Facts:
    wordings = settings.wordings or [
        record["wording"]
        for record in read_records(job.input("translations") / str(settings.translated) / WORDINGS)
    ]
    instances = read_records(job.input("instances") / INSTANCES)
    write_records(job.out / PROMPTS, _prompts(wordings, settings.values, instances))
    if (job.input("instances") / SHOTS).exists():
        shots = read_records(job.input("instances") / SHOTS)
        answers = {each["id"]: settings.label_words.get(each["answer"], each["answer"]) for each in shots}
        solved = (
            each | {"answer": answers[each["id"]]} for each in _prompts(wordings, settings.values, shots)
        )
        write_records(job.out / SHOTS, solved)
    return {"instances": len(instances), "wordings": wordings}
