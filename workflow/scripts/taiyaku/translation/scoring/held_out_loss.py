"""Stage: measure one model's loss on each held-out text, language by language."""

import json
from collections.abc import Sequence
from itertools import chain, islice
from typing import Literal

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.models.batching import in_batches
from taiyaku.models.budgets import training_tokens
from taiyaku.models.files.loading import dtype_for, load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loss import token_losses
from taiyaku.translation.scoring.forgetting import LOSSES

STAGE = Stage("held_out_loss", version=1, stored=True)

_MOST_TEXTS = 1000


class StageSettings(Settings):
    block_size: int
    """A longer document is judged by its start."""
    precision: Literal["auto", "float32", "bfloat16"]


def _examples(texts: Sequence[str], tokenizer: Tokenizer, most_tokens: int) -> Examples:
    """As in packed text, a document follows a mark of its start, or else the end of the one before."""
    before = [] if tokenizer.start else [tokenizer.eos]
    rows = [[*before, *ids, tokenizer.eos][:most_tokens] for ids in tokenizer.encode(texts)]
    offsets = np.cumsum([0, *map(len, rows)])
    return Examples(np.fromiter(chain(*rows), np.int64), offsets, np.ones(len(rows), np.int64))


def _losses(model: Model, examples: Examples, precision: str, batch_size: int | None) -> list[list[float]]:
    """Return each example's summed loss, and its number of predicted tokens."""
    dtype, lengths = dtype_for(model, precision), examples.lengths(np.arange(len(examples))).tolist()

    def summed(batch: list[int]) -> list[float]:
        losses = token_losses(model, examples, batch, dtype).double().split([lengths[n] - 1 for n in batch])
        return [each.sum().item() for each in losses]

    batches = in_batches(summed, lengths, batch_size, training_tokens(model, dtype, sharded=False))
    found = {number: loss for batch, losses in batches for number, loss in zip(batch, losses, strict=True)}
    return [[found[number], length - 1] for number, length in enumerate(lengths)]


def run(settings: StageSettings, job: Job) -> Facts:
    folder, corpus = job.input("model"), Corpus(job.input("set"))
    model, tokenizer, found = load_for_inference(folder, settings.precision), Tokenizer(folder), {}
    for language in corpus.languages:
        rows = [row for row in corpus.rows([language]) if row.sides[0]]
        if rows := list(islice(rows, 0, None, -(-len(rows) // _MOST_TEXTS) or 1)):
            examples = _examples([row.texts[0] for row in rows], tokenizer, settings.block_size)
            losses = _losses(model, examples, settings.precision, job.micro_batch)
            found[language] = {"losses": losses, "documents": [row.document for row in rows]}
    (job.out / LOSSES).write_text(json.dumps(found))
    return {"languages": list(found)}
