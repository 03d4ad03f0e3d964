"""Stage: write the filtered corpus in one format, as tokens."""

from taiyaku.config.base import Settings
from taiyaku.config.formats import Share
from taiyaku.config.job import Facts, Job
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.translation.packing import pack_pairs


class StageSettings(Settings):
    languages: tuple[str, str]
    documents: list[Share]
    block_size: int
    seed: int


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))
    corpora = {"train": job.input("corpus")} | ({"dev": job.input("dev")} if job.inputs.get("dev") else {})
    return {
        part: pack_pairs(
            corpus,
            settings.languages,
            settings.documents,
            tokenizer,
            settings.block_size,
            settings.seed,
            job.out / part,
        )
        for part, corpus in corpora.items()
    }
