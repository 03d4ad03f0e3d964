"""Translate the English sentences of an instruction, where a bad translation must stop the run."""

from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.models import translator

_BEAMS = 4
_MAX_TOKENS = 200


class Translator:
    def __init__(self, folder: Path, language: str) -> None:
        self._key = f"instructions.translators.{language}"
        try:
            self._translator = translator.Translator(folder, "en", language)
        except UserError as error:
            raise UserError(f"{self._key}: {error}") from None

    def __call__(self, sentence: str) -> str:
        ((text, truncated),) = self._translator.translate([sentence], _BEAMS, _MAX_TOKENS)
        if truncated or not text.strip():
            raise UserError(
                f"{self._key}: the model gave {'an endless' if truncated else 'no'} "
                f"translation of {sentence!r}; choose another model, or put a translation under `prompts`"
            )
        return text.strip()
