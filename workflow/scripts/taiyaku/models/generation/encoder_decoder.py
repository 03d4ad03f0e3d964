"""The Generator over an encoder-decoder, in Hugging Face's format or in CTranslate2's."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.batching import in_batches
from taiyaku.models.files.weights import load_weights
from taiyaku.models.generation.generator import Generated, Generator, Manner, Shot, Translating, Use
from taiyaku.models.generation.target_language import Target, choose_target
from taiyaku.models.products import check_int8, pack_weights
from taiyaku.models.progress import progress_bar

_MAX_TOKENS = 512
_USUAL_GROWTH = 2
_BEAM_TOKENS_PER_BATCH = 8192
_TOKEN_IDS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "bad_words_ids")


def _load_tokenizer(folder: Path) -> Any:
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"cannot load the model's tokenizer: {str(error).splitlines()[0]}") from error
    # Without these files, the library makes a tokenizer to which every word is unknown.
    names = list(tokenizer.vocab_files_names.values())
    if names and not any((folder / name).exists() for name in [*names, "tokenizer.json"]):
        raise UserError(f"the model has none of its tokenizer's files: {', '.join(names)}")
    return tokenizer


def _encode(tokenizer: Any, text: str, limit: int) -> tuple[list[int], bool]:
    """Return at most `limit` ids, the special ones included, and whether that lost any."""
    longer, ids = (tokenizer.encode(text, truncation=True, max_length=most) for most in (limit + 1, limit))
    return ids, longer != ids


class _HuggingFaceModel:
    def __init__(self, folder: Path, precision: str) -> None:
        try:
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load the model in {folder}: {str(error).splitlines()[0]}") from error
        if not config.is_encoder_decoder:
            raise UserError(f"{folder.name} is no encoder-decoder, such as Marian or NLLB")
        check_int8(precision)
        self._model = pack_weights(
            load_weights(transformers.AutoModelForSeq2SeqLM, folder, torch.float32), precision
        )
        # A checkpoint's own penalties and sampling would otherwise fill in whatever is left unset.
        shipped = self._model.generation_config
        self._model.generation_config = transformers.GenerationConfig(
            **{name: getattr(shipped, name) for name in _TOKEN_IDS}
        )
        self.tokenizer = _load_tokenizer(folder)
        self.tasks = getattr(config, "task_specific_params", None) or {}
        self.positions = getattr(config, "max_position_embeddings", None) or _MAX_TOKENS

    def encode(self, text: str, limit: int) -> tuple[list[Any], bool]:
        return _encode(self.tokenizer, text, limit)

    def search(self, sources: list[Any], first_token: str | None, beams: int, limit: int) -> list[Generated]:
        """The library decodes every row until the last has ended, so those that run on start again apart."""
        usual = _USUAL_GROWTH * max(map(len, sources))
        # A beam search would rank differently under another limit.
        if beams > 1 or usual >= limit:
            return self._search(sources, first_token, beams, limit)
        outputs = self._search(sources, first_token, beams, usual)
        if places := [place for place, output in enumerate(outputs) if output.truncated]:
            longer = self._search([sources[place] for place in places], first_token, beams, limit)
            for place, output in zip(places, longer, strict=True):
                outputs[place] = output
        return outputs

    def _search(self, sources: list[Any], first_token: str | None, beams: int, limit: int) -> list[Generated]:
        first = self.tokenizer.convert_tokens_to_ids(first_token) if first_token else None
        inputs = self.tokenizer.pad({"input_ids": sources}, padding_side="right", return_tensors="pt")
        rows = self._model.generate(
            **inputs.to(self._model.device), num_beams=beams, max_new_tokens=limit, forced_bos_token_id=first
        )
        outputs = []
        # Not every tokenizer counts its language codes as special.
        for row in rows[:, 2 if first_token else 1 :].tolist():
            ended = self.tokenizer.eos_token_id in row
            written = row[: row.index(self.tokenizer.eos_token_id)] if ended else row
            outputs.append(Generated(self.tokenizer.decode(written, skip_special_tokens=True), not ended))
        return outputs


class _CTranslate2Model:
    """Its tokenizer is Hugging Face's, or else a sentencepiece model for each side."""

    positions = _MAX_TOKENS

    def __init__(self, folder: Path, precision: str) -> None:
        import ctranslate2

        self.tasks: dict[str, Any] = {}
        self.tokenizer: Any = None
        subwords = [folder / "source.spm", folder / "target.spm"]
        if (folder / "tokenizer_config.json").exists():
            self.tokenizer = _load_tokenizer(folder)
        elif all(path.exists() for path in subwords) and _adds_source_eos(folder):
            self._source, self._target = (sentencepiece.SentencePieceProcessor(str(p)) for p in subwords)
        else:
            raise UserError(
                "a CTranslate2 model needs tokenizer_config.json and its tokenizer's other files in its "
                "folder, or, if it came from fairseq or Marian, source.spm and target.spm"
            )
        try:
            # Its wheels need the cuBLAS of CUDA 12, and torch brings that of CUDA 13.
            self._model = ctranslate2.Translator(
                str(folder), device="cpu", compute_type=precision, intra_threads=torch.get_num_threads()
            )
        except (RuntimeError, ValueError) as error:
            raise UserError(f"cannot load the CTranslate2 model in {folder}: {error}") from error

    def encode(self, text: str, limit: int) -> tuple[list[Any], bool]:
        if self.tokenizer is None:
            pieces = self._source.encode(text, out_type=str)
            return pieces[: limit - 1], len(pieces) >= limit
        ids, cut = _encode(self.tokenizer, text, limit)
        return self.tokenizer.convert_ids_to_tokens(ids), cut

    def _decode(self, tokens: list[str]) -> str:
        if self.tokenizer is None:
            return self._target.decode(tokens)
        return self.tokenizer.decode(self.tokenizer.convert_tokens_to_ids(tokens), skip_special_tokens=True)

    def search(self, sources: list[Any], first_token: str | None, beams: int, limit: int) -> list[Generated]:
        prefixes = [[first_token]] * len(sources) if first_token else None
        results = self._model.translate_batch(sources, prefixes, beam_size=beams, max_decoding_length=limit)
        return [
            Generated(self._decode(tokens[1:] if first_token else tokens), len(tokens) >= limit)
            for tokens in (result.hypotheses[0] for result in results)
        ]


def _adds_source_eos(folder: Path) -> bool:
    """A model converted from Hugging Face leaves that to its tokenizer, and rambles without it."""
    return bool(json.loads((folder / "config.json").read_bytes()).get("add_source_eos"))


_Model = _HuggingFaceModel | _CTranslate2Model


# A job alternates between the models of two directions.
@lru_cache(maxsize=2)
def load_shared(kind: Callable[[Path, str], _Model], folder: Path, precision: str) -> _Model:
    return kind(folder, precision)


class EncoderDecoder(Generator):
    """Of the decoding settings it takes `beams`, int8, and `max_new_tokens`, which also bounds the source."""

    _kind: Callable[[Path, str], _Model] = _HuggingFaceModel

    def __init__(self, model: Path, use: Translating, manner: Manner) -> None:
        super().__init__(model, use, manner)
        self._model = load_shared(
            self._kind, model, "int8" if manner.decode.precision == "int8" else "float32"
        )
        # None for a model that is told nothing.
        self._target = None if use.prefix is None else Target(use.prefix)
        if (tokenizer := self._model.tokenizer) is not None:
            self._target = choose_target(tokenizer, self._model.tasks, use.source, use.target, use.prefix)
        self.facts["target"] = self._target

    @classmethod
    def opens(cls, model: Path, use: Use) -> bool:
        return isinstance(use, Translating)

    def check_direction(self, *, both_ways: bool) -> None:
        if self._target is None and "T5" in type(self._model.tokenizer).__name__:
            raise UserError(
                "this T5 model does not list its prefixes; give the one it was trained with in `prefix`, "
                'such as "translate English to German: ", or "" for none'
            )
        if self._target is None and both_ways:
            raise UserError("this model cannot be told its target language, so it translates one way only")

    def generate(
        self, texts: Sequence[str], shots: Sequence[Shot] = (), seeds: Sequence[int] | None = None
    ) -> list[Generated]:
        model, target, manner = self._model, self._target or Target(), self.manner
        beams, limit = manner.decode.beams, min(manner.decode.max_new_tokens, model.positions)
        if target.source_code:
            model.tokenizer.src_lang = target.source_code
        encoded = [model.encode(target.prefix + text, limit) for text in texts]
        lengths = [len(tokens) for tokens, _ in encoded]
        translations = [Generated("", False)] * len(texts)

        def search(batch: list[int]) -> list[Generated]:
            return model.search([encoded[row][0] for row in batch], target.first_token, beams, limit)

        budget = _BEAM_TOKENS_PER_BATCH // beams
        with progress_bar(manner.label, len(texts), "segment") as bar:
            for batch, outputs in in_batches(search, lengths, manner.batch_size, budget):
                for row, output in zip(batch, outputs, strict=True):
                    translations[row] = Generated(output.text, output.truncated or encoded[row][1])
                bar.update(len(batch))
        return translations


class CTranslate2(EncoderDecoder):
    _kind = _CTranslate2Model

    @classmethod
    def opens(cls, model: Path, use: Use) -> bool:
        # What `ctranslate2.contains_model` looks for. Its import would slow every other job down.
        return super().opens(model, use) and (model / "model.bin").exists()
