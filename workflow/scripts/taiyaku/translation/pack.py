"""Stage: write the filtered corpus in one format, as tokens."""

from functools import partial
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.formats import Share
from taiyaku.config.job import Facts, Job
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.translation.packing import Encoding, encoded_documents, pack_pairs
from taiyaku.translation.sentence_tokens import SENTENCES, joinable_templates, joined_documents

VERSION = 1


class StageSettings(Settings):
    languages: tuple[str, str]
    documents: list[Share]
    block_size: int
    seed: int


def _quickest_encoding(settings: StageSettings, job: Job) -> Encoding:
    templates = {template for share in settings.documents for template in share.templates}
    if job.inputs.get("sentences") and templates <= joinable_templates(settings.languages).keys():
        path = job.input("sentences") / SENTENCES
        if path.exists():
            return partial(joined_documents, path)
    return encoded_documents


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))

    def pack(corpus: Path, part: str, encoding: Encoding) -> Facts:
        return pack_pairs(
            corpus,
            settings.languages,
            settings.documents,
            tokenizer,
            settings.block_size,
            settings.seed,
            job.out / part,
            encoding,
        )

    facts = {"train": pack(job.input("corpus"), "train", _quickest_encoding(settings, job))}
    if job.inputs.get("dev"):
        facts["dev"] = pack(job.input("dev"), "dev", encoded_documents)
    return facts
