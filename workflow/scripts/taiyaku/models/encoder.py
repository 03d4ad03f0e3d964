"""Sentence encoders, each with its own pooling."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import EncoderPrecision, Pooling
from taiyaku.models.batching import in_batches
from taiyaku.models.files.weights import NO_HUB_KERNELS, best_device, load_weights
from taiyaku.models.products import check_int8, pack_weights

_TOKENS_PER_BATCH = {"cuda": 32_768, "mps": 8192, "cpu": 512}
# These are padded to one length, so they are taken in order of their characters.
_TOKENISED_AT_ONCE = 4096


class Encoder:
    def __init__(self, folder: Path, pooling: Pooling, precision: EncoderPrecision = "float32") -> None:
        check_int8(precision)
        self._pooling, dtype = pooling, torch.bfloat16 if precision == "bfloat16" else torch.float32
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
                ).to(dtype)
            except (OSError, ValueError, ImportError) as error:
                raise UserError(
                    f"cannot load the encoder in {folder}: {str(error).splitlines()[0]}"
                ) from error
            prompt = self._model.prompts.get(self._model.default_prompt_name)
            self._tokenise = partial(self._model.preprocess, prompt=prompt)
        else:
            unused = () if pooling == "pooler" else ("pooler.",)
            self._model = load_weights(transformers.AutoModel, folder, dtype, optional=unused)
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            # RoBERTa's positions start at 2.
            limit = min(tokenizer.model_max_length, self._model.config.max_position_embeddings - 2)
            self._tokenise = partial(
                tokenizer, padding=True, truncation=True, max_length=limit, return_tensors="pt"
            )
        pack_weights(self._model, precision)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        """Return unit vectors in the order of the texts: [texts, dimensions]."""
        order = np.argsort([-len(text) for text in texts], kind="stable")
        places, parts, tokens = [], [], _TOKENS_PER_BATCH[best_device().type]
        for window in np.split(order, range(_TOKENISED_AT_ONCE, len(texts), _TOKENISED_AT_ONCE)):
            inputs = self._tokenise([texts[index] for index in window])
            lengths = inputs["attention_mask"].sum(dim=1).tolist()
            for batch, part in in_batches(partial(self._embed_batch, inputs), lengths, batch_size, tokens):
                places.append(window[batch])
                parts.append(part)
        vectors = torch.nn.functional.normalize(torch.cat(parts), dim=-1)
        return vectors.cpu().numpy()[np.argsort(np.concatenate(places))]

    def _embed_batch(self, window: Mapping[str, Any], batch: list[int]) -> torch.Tensor:
        rows, device = torch.tensor(batch), self._model.device
        columns = window["attention_mask"][rows].any(dim=0)
        inputs = {
            name: value[rows][:, columns].to(device) if getattr(value, "ndim", 0) == 2 else value
            for name, value in window.items()
        }
        # A view of the first tokens' states would keep those of all tokens in memory.
        return self._pooled(inputs).to(torch.float32, copy=True)

    def _pooled(self, inputs: dict[str, Any]) -> torch.Tensor:
        if self._pooling == "auto":
            return self._model(inputs)["sentence_embedding"][:, : self._model.truncate_dim]
        result = self._model(**inputs)
        if self._pooling == "cls":
            return result.last_hidden_state[:, 0]
        if self._pooling == "mean":
            mask = inputs["attention_mask"][..., None]
            return (result.last_hidden_state.float() * mask).sum(dim=1) / mask.sum(dim=1)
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
