"""Stage: write what the filter did as Markdown, for choosing a band before any training."""

import json

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job, read_record
from taiyaku.data.digests import SIMILARITIES
from taiyaku.report.filter_summary import filter_summary, similarity_summary

VERSION = 1


class StageSettings(Settings):
    languages: tuple[str, str]


def run(settings: StageSettings, job: Job) -> Facts:
    corpus = job.input("corpus")
    blocks = ["# Corpus filter", *filter_summary(read_record(corpus)["facts"])]
    if (corpus / SIMILARITIES).exists():
        blocks += similarity_summary(json.loads((corpus / SIMILARITIES).read_bytes()), settings.languages)
    (job.out / "filter.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return {}
