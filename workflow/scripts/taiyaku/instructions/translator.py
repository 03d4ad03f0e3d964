"""Translate English sentences with an encoder-decoder, telling each family its target in its own way."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import langcodes
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.loading import load_weights

_BEAMS = 4
_MAX_TOKENS = 200
# The distance that langcodes gives to regional variants, and to a language and its macrolanguage.
_SAME_LANGUAGE = 10

_CODE = r"([a-z]{2,3}(?:_[A-Za-z]{2,4})?)"
# Multilingual Marian and MADLAD-400 read the target from the start of the input.
_PREFIX_TOKENS = (rf">>{_CODE}<<", rf"<2{_CODE}>")
# M2M-100, NLLB and mBART-50 mark the input's language, and start the output with the target.
_START_TOKENS = (rf"__{_CODE}__", r"([a-z]{3}_[A-Z][a-z]{3})", r"([a-z]{2}_[A-Z]{2})")


class _Target(NamedTuple):
    prefix: str = ""
    first_token: int | None = None


def _closest(language: str, names: dict[str, str]) -> str:
    """Return the name whose code is that language's."""
    tags = {code.removesuffix("_XX").replace("_", "-"): name for code, name in names.items()}
    tag, _ = langcodes.closest_match(language, list(tags), max_distance=_SAME_LANGUAGE)
    if tag not in tags:
        known = ", ".join(sorted(names)[:12]) + (", ..." if len(names) > 12 else "")
        raise UserError(f"instructions.translators.{language}: this model translates into {known} only")
    return tags[tag]


def _by_code(patterns: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    pattern = re.compile("|".join(patterns))
    return {match[match.lastindex or 0]: name for name in names if (match := pattern.fullmatch(name))}


def _target(tokenizer: Any, config: Any, language: str) -> _Target:
    vocabulary = tokenizer.get_vocab()
    if config.model_type in ("m2m_100", "nllb-moe", "mbart"):
        tokens = _by_code(_START_TOKENS, vocabulary)
        tokenizer.src_lang = _closest("en", tokens).strip("_")
        return _Target(first_token=tokenizer.convert_tokens_to_ids(_closest(language, tokens)))
    if tokens := _by_code(_PREFIX_TOKENS, sorted(vocabulary)):
        return _Target(prefix=_closest(language, tokens) + " ")
    tasks = getattr(config, "task_specific_params", None) or {}
    if names := _by_code([rf"translation_en_to_{_CODE}"], tasks):
        return _Target(prefix=tasks[_closest(language, names)]["prefix"])
    # What is left is a model for one pair. Marian's tokenizer names the target, at times with no valid code.
    declared = getattr(tokenizer, "target_lang", None)
    if declared and langcodes.tag_is_valid(declared):
        _closest(language, {declared: declared})
    return _Target()


@lru_cache(maxsize=1)
def _load(folder: Path) -> tuple[Any, Any]:
    if not transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).is_encoder_decoder:
        raise UserError(
            f"instructions.translators: {folder.name} is no encoder-decoder, such as Marian or NLLB"
        )
    model = load_weights(transformers.AutoModelForSeq2SeqLM, folder, torch.float32)
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


class Translator:
    def __init__(self, folder: Path, language: str) -> None:
        self._model, self._tokenizer = _load(folder)
        self._target = _target(self._tokenizer, self._model.config, language)

    def __call__(self, sentence: str) -> str:
        inputs = self._tokenizer(self._target.prefix + sentence, return_tensors="pt").to(self._model.device)
        (tokens,) = self._model.generate(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            do_sample=False,
            num_beams=_BEAMS,
            max_new_tokens=_MAX_TOKENS,
            forced_bos_token_id=self._target.first_token,
        )
        # Not every tokenizer counts its language codes as special.
        written = [token for token in tokens.tolist() if token != self._target.first_token]
        translation = self._tokenizer.decode(written, skip_special_tokens=True).strip()
        if not translation or len(tokens) > _MAX_TOKENS:
            raise UserError(
                f"instructions.translators: the model gave {'an endless' if translation else 'no'} "
                f"translation of {sentence!r}; choose another model, or put a translation under `prompts`"
            )
        return translation
