"""Stage: make one dev, test or SFT set of several, which may each hold other languages."""

from collections.abc import Iterator

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Row, write_corpus
from taiyaku.translation.corpus.repeats import hash_row

STAGE = Stage("unite", version=1)


class StageSettings(Settings):
    languages: tuple[str, ...]


def run(settings: StageSettings, job: Job) -> Facts:
    def rows() -> Iterator[Row]:
        earlier: set[int] = set()
        for number, folder in enumerate(job.inputs["sets"], start=1):
            for row in Corpus(folder).rows(settings.languages):
                if hash_row(row) not in earlier:
                    # Two sets may each call a document d1.
                    yield row._replace(document=row.document and f"{number}/{row.document}")
            earlier.update(map(hash_row, Corpus(folder).rows(settings.languages)))

    return {"kept": write_corpus(rows(), job.out, settings.languages)}
