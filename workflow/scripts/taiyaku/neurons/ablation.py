"""Switch neurons off, and measure how well the model then predicts each sentence."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from taiyaku.config.errors import UserError
from taiyaku.models.examples import Examples
from taiyaku.models.loading import context_length
from taiyaku.models.loss import token_losses
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.models.weights import Model
from taiyaku.neurons.activations import batches, pieces
from taiyaku.neurons.hooks import hooked
from taiyaku.stats.bootstrap import Array


def random_like(mask: Array, language: str) -> Array:
    """Draw as many of each layer's neurons as the mask [layers, width] has there, the same on every call."""
    random = np.random.default_rng(zlib.crc32(language.encode()))
    return np.stack([random.permutation(len(layer)) < layer.sum() for layer in mask])


def switched_off(model: Model, mask: Array) -> AbstractContextManager[None]:
    """Set the neurons of the mask [layers, width] to 0, at every token."""
    off = torch.from_numpy(mask).to(model.device)
    return hooked(model, lambda layer, neurons: neurons.masked_fill(off[layer], 0))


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
