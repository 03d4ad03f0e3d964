"""Stage: write out the prompts of one condition. They hold no gold answer and suit any model."""

from pydantic import Field

from taiyaku.config.base import Settings, fill
from taiyaku.config.job import Facts, Job
from taiyaku.instructions.records import INSTANCES, PROMPTS, WORDINGS, read_records, write_records


class StageSettings(Settings):
    wordings: list[str] | None = None
    """The templates, or None to take the machine-translated ones."""
    translated: str | None = None
    """The subfolder of --translations that holds those."""
    values: dict[str, str] = Field({})
    """What the names that are no columns stand for."""


def run(settings: StageSettings, job: Job) -> Facts:
    wordings = settings.wordings or [
        record["wording"]
        for record in read_records(job.input("translations") / str(settings.translated) / WORDINGS)
    ]
    instances = read_records(job.input("instances") / INSTANCES)
    prompts = (
        {"wording": number, "id": each["id"], "prompt": fill(wording, settings.values | each["fields"])}
        for number, wording in enumerate(wordings, start=1)
        for each in instances
    )
    write_records(job.out / PROMPTS, prompts)
    return {"instances": len(instances), "wordings": wordings}
