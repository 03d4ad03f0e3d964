"""Sentence encoders, each with its own pooling."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Pooling
from taiyaku.models.batching import in_batches
from taiyaku.models.files.weights import NO_HUB_KERNELS, best_device, load_weights

_TOKENS_PER_BATCH = {"cuda": 32_768, "mps": 8192, "cpu": 1024}


class Encoder:
    def __init__(self, folder: Path, pooling: Pooling) -> None:
        self._pooling = pooling
        if pooling == "auto":
            # Without this file, sentence-transformers would take the mean and say nothing.
            if not (folder / "modules.json").exists():
                raise UserError(
                    "the encoder does not say how it pools; set filter.pooling to pooler, cls or mean"
                )
            from sentence_transformers import SentenceTransformer

            try:
                self._model = SentenceTransformer(
                    str(folder),
                    device=best_device().type,
                    local_files_only=True,
                    trust_remote_code=False,
                    model_kwargs=dict(NO_HUB_KERNELS),
                ).float()
            except (OSError, ValueError, ImportError) as error:
                raise UserError(
                    f"cannot load the encoder in {folder}: {str(error).splitlines()[0]}"
                ) from error
            self._tokenizer, self._limit = self._model.tokenizer, self._model.max_seq_length
        else:
            unused = () if pooling == "pooler" else ("pooler.",)
            self._model = load_weights(transformers.AutoModel, folder, torch.float32, optional=unused)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            # RoBERTa's positions start at 2.
            self._limit = min(
                self._tokenizer.model_max_length, self._model.config.max_position_embeddings - 2
            )

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        """Return unit vectors in the order of the texts: [texts, dimensions]."""
        encoded = self._tokenizer(list(texts), truncation=True, max_length=self._limit)["input_ids"]

        def embed_batch(batch: list[int]) -> torch.Tensor:
            # A view of the first tokens' states would keep those of all tokens in memory.
            return self._embed_batch([texts[index] for index in batch]).contiguous()

        lengths, tokens = [len(row) for row in encoded], _TOKENS_PER_BATCH[best_device().type]
        batches, parts = zip(*in_batches(embed_batch, lengths, batch_size, tokens), strict=True)
        vectors = torch.nn.functional.normalize(torch.cat(parts), dim=-1)
        return vectors.cpu().numpy()[np.argsort(np.concatenate(batches))]

    def _embed_batch(self, texts: list[str]) -> torch.Tensor:
        if self._pooling == "auto":
            return self._model.encode(
                texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
            )
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=self._limit, return_tensors="pt"
        )
        result = self._model(**inputs.to(self._model.device))
        if self._pooling == "cls":
            return result.last_hidden_state[:, 0]
        if self._pooling == "mean":
            mask = inputs["attention_mask"][..., None]
            return (result.last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
        if getattr(result, "pooler_output", None) is None:
            raise UserError("the encoder has no pooler; set filter.pooling to cls or mean")
        return result.pooler_output

    def similarities(
        self, first: Sequence[str], second: Sequence[str], batch_size: int | None = None
    ) -> np.ndarray:
        """Return the cosine of each pair: [pairs]."""
        rows = {text: row for row, text in enumerate(dict.fromkeys([*first, *second]))}
        vectors = self.embed(list(rows), batch_size)
        return (vectors[[rows[text] for text in first]] * vectors[[rows[text] for text in second]]).sum(
            axis=1
        )
