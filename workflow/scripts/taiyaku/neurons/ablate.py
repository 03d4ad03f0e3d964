"""Stage: one model's loss on one language's held-out text, with each set of neurons switched off in turn."""

from collections.abc import Sequence

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.models.loading import load_for_inference
from taiyaku.models.progress import progress_bar
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.neurons.ablation import Sentences, random_like, switched_off
from taiyaku.neurons.files import (
    HELD_OUT,
    RANDOM,
    SPECIFIC,
    Losses,
    read_neurons,
    read_sentences,
    write_losses,
)

VERSION = 1


class StageSettings(Settings):
    sentences: int
    precision: str


def _draw(held_out: Sequence[str], count: int) -> list[str]:
    """Draw by position, so that aligned texts stay aligned. A repeat would count as fresh evidence."""
    order = np.random.default_rng(0).permutation(len(held_out))
    return list(dict.fromkeys(held_out[index] for index in order))[:count]


def run(settings: StageSettings, job: Job) -> Facts:
    folder = job.input("model")
    masks = {}
    for language, mask in read_neurons(job.input("neurons")).items():
        if mask.any():
            masks[SPECIFIC, language], masks[RANDOM, language] = mask, random_like(mask, language)
    model = load_for_inference(folder, settings.precision)
    texts = _draw(read_sentences(job.input("text"), HELD_OUT), settings.sentences)
    sentences = Sentences(model, Tokenizer(folder), texts)
    tokens = int(sentences.tokens.sum())
    with progress_bar(job.label, (1 + len(masks)) * tokens, "token") as bar:
        intact, ablated = sentences.losses(job.micro_batch, bar.update), {}
        for key, mask in masks.items():
            with switched_off(model, mask):
                ablated[key] = sentences.losses(job.micro_batch, bar.update)
    write_losses(job.out, Losses(sentences.tokens, intact, ablated))
    return {
        "sentences": len(sentences.tokens),
        "tokens": tokens,
        "passes": 1 + len(masks),
        "precision": str(model.dtype).removeprefix("torch."),
    }
