"""Stage: one model's loss on one language's held-out text, with each set of neurons switched off."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.progress import progress_bar
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loss import token_losses
from taiyaku.neurons.activations import batches, pieces
from taiyaku.neurons.files import (
    HELD_OUT,
    RANDOM,
    SPECIFIC,
    Losses,
    read_neurons,
    read_sentences,
    write_losses,
)
from taiyaku.neurons.hooks import hooked, layer_widths
from taiyaku.stats.resampling import Array

STAGE = Stage("ablate_neurons", version=1, stored=True)


def random_like(mask: Array, language: str, widths: Sequence[int]) -> Array:
    """Draw as many of each layer's neurons as the mask [layers, width] has there, the same on every call."""
    random = np.random.default_rng(zlib.crc32(language.encode()))
    drawn = np.zeros_like(mask)
    for layer, width in enumerate(widths):
        drawn[layer, :width] = random.permutation(width) < mask[layer].sum()
    return drawn


def switched_off(model: Model, mask: Array) -> AbstractContextManager[None]:
    """Set the neurons of the mask [layers, width] to 0, at every token."""
    off = torch.from_numpy(mask).to(model.device)
    return hooked(
        model, lambda block, neurons: neurons.masked_fill(off[block.layer, block.start : block.stop], 0)
    )


class Sentences:
    """Text that is read many times, each sentence alone. A sentence with no token to predict is left out."""

    def __init__(self, model: Model, tokenizer: Tokenizer, texts: Sequence[str]) -> None:
        self._model = model
        given = max(1, len(tokenizer.start))
        numbered = [
            (number, piece)
            for number, ids in enumerate(tokenizer.encode(texts))
            for piece in pieces(ids, tokenizer.start, context_length(model))
            if len(piece) > given
        ]
        lengths = np.array([len(piece) for _, piece in numbered], dtype=np.int64)
        self._pieces = Examples(
            np.array([token for _, piece in numbered for token in piece], dtype=np.int64),
            np.concatenate([[0], np.cumsum(lengths)]),
            np.full(len(numbered), given),
        )
        self._predicted = lengths - given
        _, self._sentence = np.unique([number for number, _ in numbered], return_inverse=True)
        self.tokens: Array = np.bincount(self._sentence, self._predicted).astype(np.int64)
        """How many tokens are predicted in each sentence."""

    def _token_losses(self, batch: list[int]) -> Array:
        return token_losses(self._model, self._pieces, batch, self._model.dtype).cpu().numpy()

    def losses(self, batch_size: int | None, advance: Callable[[int], object] = int) -> Array:
        """Return each sentence's summed loss in nats. `advance` hears of each batch's tokens."""
        sums = np.zeros(len(self.tokens))
        for batch, losses in batches(self._model, self._token_losses, self._predicted.tolist(), batch_size):
            np.add.at(sums, np.repeat(self._sentence[batch], self._predicted[batch]), losses)
            advance(len(losses))
        if not np.isfinite(sums).all():
            raise UserError("the model's loss is not a number; check its weights, or set precision: float32")
        return sums


class StageSettings(Settings):
    sentences: int
    precision: str


def _draw(held_out: Sequence[str], count: int) -> list[str]:
    """Draw by position, so that aligned texts stay aligned. A repeat would count as fresh evidence."""
    order = np.random.default_rng(0).permutation(len(held_out))
    return list(dict.fromkeys(held_out[index] for index in order))[:count]


def run(settings: StageSettings, job: Job) -> Facts:
    folder = job.input("model")
    masks, model = {}, load_for_inference(folder, settings.precision)
    for language, mask in read_neurons(job.input("neurons")).items():
        if mask.any():
            masks[SPECIFIC, language], masks[RANDOM, language] = (
                mask,
                random_like(mask, language, layer_widths(model)),
            )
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
