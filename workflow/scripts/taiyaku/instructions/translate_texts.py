"""Stage: machine-translate a task's English wordings for `tgt-mt`, keeping placeholders and layout."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import Language, Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.instructions.records import WORDINGS, write_records
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Manner, Translating

STAGE = Stage("translate_instructions", version=1, stored=True)

Translate = Callable[[str], str]

# A placeholder with the quotes around it, or a label that is spelt out in backticks.
_KEPT = re.compile(r"""(`[^`\n]+`|"\{\w+\}"|'\{\w+\}'|\{\w+\})""")
# Line breaks, gaps between sentences, and the colon after a field's name or the answer cue. Models are
# trained on single sentences, and often drop all but the first of several.
_LAYOUT = re.compile(r"(\s*\n\s*|(?<=[.?!])[ \t]+(?=[A-Z{`])|:[ \t]*(?:\{\w+\})?[ \t]*(?=\n|$))")
# Names that translators tend to copy. The next series is tried when one does not come through.
_STAND_INS = ("X{}", "QZ{}", "70{}")

_MANNER = Manner(Decode(beams=4, max_new_tokens=200))


class Translated(NamedTuple):
    wording: str
    in_pieces: int
    """Sentences whose stand-ins were lost, so that the text between the placeholders was translated apart."""


def _around_spaces(text: str, translate: Translate) -> str:
    core = text.strip()
    return text.replace(core, translate(core)) if any(map(str.isalpha, core)) else text


def _as_a_whole(sentence: str, translate: Translate) -> str | None:
    """Translate with stand-ins for what is to be kept, or return None if they never all come through."""
    pieces = _KEPT.split(sentence)
    if len(pieces) == 1 or not any(map(str.isalpha, "".join(pieces[::2]))):
        return _around_spaces(sentence, translate) if len(pieces) == 1 else sentence
    for series in _STAND_INS:
        if series.format("") in sentence:
            continue
        kept = {series.format(number): piece for number, piece in enumerate(pieces[1::2], start=1)}
        masked = list(pieces)
        masked[1::2] = kept
        translated = re.split(f"({series.format('[0-9]+')})", _around_spaces("".join(masked), translate))
        if sorted(translated[1::2]) == sorted(kept):
            translated[1::2] = [kept[name] for name in translated[1::2]]
            return "".join(translated)
    return None


def translate_template(template: str, translate: Translate) -> Translated:
    parts, in_pieces = _LAYOUT.split(template), 0
    for place in range(0, len(parts), 2):
        whole = _as_a_whole(parts[place], translate)
        if whole is None:
            pieces = _KEPT.split(parts[place])
            pieces[::2] = [_around_spaces(piece, translate) for piece in pieces[::2]]
            whole, in_pieces = "".join(pieces), in_pieces + 1
        parts[place] = whole
    return Translated("".join(parts), in_pieces)


class Translator:
    def __init__(self, folder: Path, language: str) -> None:
        self._key = f"instructions.translators.{language}"
        try:
            self._generator = open_generator(folder, Translating("en", language), _MANNER)
        except UserError as error:
            raise UserError(f"{self._key}: {error}") from None

    def __call__(self, sentence: str) -> str:
        [(text, truncated, _)] = self._generator.generate([sentence])
        if truncated or not text.strip():
            raise UserError(
                f"{self._key}: the model gave {'an endless' if truncated else 'no'} "
                f"translation of {sentence!r}; choose another model, or put a translation under `prompts`"
            )
        return text.strip()


class StageSettings(Settings):
    language: Language
    wordings: list[str]


def run(settings: StageSettings, job: Job) -> Facts:
    translate = cache(Translator(job.input("model"), settings.language))
    translated = [translate_template(english, translate) for english in settings.wordings]
    records = [
        {"english": english, **each._asdict()}
        for english, each in zip(settings.wordings, translated, strict=True)
    ]
    if any(record["wording"] == record["english"] for record in records):
        raise UserError(
            f"instructions.translators.{settings.language}: the model gave the English text back unchanged"
        )
    write_records(job.out / WORDINGS, records)
    return {"wordings": len(records), "in_pieces": sum(each.in_pieces for each in translated)}
