"""Stage: measure how alike the two sides of each pair are, for one shard of the corpus."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.filtering import EncoderPrecision, Pooling
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.models.encoder import Encoder
from taiyaku.models.progress import progress_bar

STAGE = Stage("embed", version=1, stored=True, trains=True, disposable=True)

_PAIRS_AT_ONCE = 10_000


class StageSettings(Settings):
    languages: tuple[str, ...]
    pooling: Pooling
    shard: int
    shards: int
    precision: EncoderPrecision = "float32"


def score_pairs(
    encoder: Encoder, pairs: Iterator[Pair], total: int, batch_size: int | None, label: str
) -> np.ndarray:
    scores = [np.zeros(0, dtype=np.float32)]
    with progress_bar(label, total, "pair") as bar:
        while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
            sides = [pair.first for pair in batch], [pair.second for pair in batch]
            scores.append(encoder.similarities(*sides, batch_size))
            bar.update(len(batch))
    return np.concatenate(scores)


def run(settings: StageSettings, job: Job) -> Facts:
    corpus = Corpus(job.input("corpus"))
    start, stop = (len(corpus) * shard // settings.shards for shard in (settings.shard, settings.shard + 1))
    encoder = Encoder(job.input("encoder"), settings.pooling, settings.precision)
    pairs = sum(len(row.links) for row in corpus.rows(None, start, stop))
    scores = score_pairs(encoder, corpus.links(start, stop), pairs, job.micro_batch, job.label)
    np.save(job.out / "similarity.npy", scores)
    return {"first_pair": start, "pairs": pairs}
