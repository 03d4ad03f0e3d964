"""Stage: make one dev, test or SFT set of several, which may each hold other languages."""

from collections import Counter

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, write_corpus
from taiyaku.translation.corpus.repeats import Repeats

STAGE = Stage("unite", version=1)


class StageSettings(Settings):
    languages: tuple[str, ...]


def run(settings: StageSettings, job: Job) -> Facts:
    languages, dropped = settings.languages, Counter[str]()
    rows = (
        # Two sets may each call a document d1.
        row._replace(document=row.document and f"{number}/{row.document}")
        for number, folder in enumerate(job.inputs["sets"], start=1)
        for row in Corpus(folder).rows(languages)
    )
    kept = write_corpus(Repeats().without(rows, languages, dropped, "duplicate"), job.out, languages)
    return {"kept": kept, "dropped": dict(dropped)}
