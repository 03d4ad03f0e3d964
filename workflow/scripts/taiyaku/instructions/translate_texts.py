"""Stage: machine-translate a task's English wordings for `tgt-mt`, keeping placeholders and layout."""

import re
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import Language, Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.instructions.records import WORDINGS, write_records
from taiyaku.models.generation.generator import Manner
from taiyaku.models.generation.protected import Kept, Translate, text_of, translate_around
from taiyaku.models.generation.translator import Asking, Translator, open_translator

STAGE = Stage(
    "translate_instructions",
    version=2,
    change="A placeholder that touches a word is shown to the translator as a word of its own.",
    stored=True,
    served_rule="translate_instructions_served",
)

MOST_TOKENS = 200

# A placeholder with the quotes around it, or a label that is spelt out in backticks.
_KEPT = re.compile(r"""(`[^`\n]+`|"\{\w+\}"|'\{\w+\}'|\{\w+\})""")
# Line breaks, gaps between sentences, and the colon after a field's name or the answer cue. Models are
# trained on single sentences, and often drop all but the first of several.
_LAYOUT = re.compile(r"(\s*\n\s*|(?<=[.?!])[ \t]+(?=[A-Z{`])|:[ \t]*(?:\{\w+\})?[ \t]*(?=\n|$))")


class Translated(NamedTuple):
    wording: str
    in_pieces: int
    """Sentences whose stand-ins were lost, so that the text between the placeholders was translated apart."""


def translate_template(template: str, translate: Translate) -> Translated:
    parts = _LAYOUT.split(template)
    sentences = [
        [Kept(piece) if place % 2 else piece for place, piece in enumerate(_KEPT.split(part))]
        for part in parts[::2]
    ]
    carried = translate_around(sentences, translate)
    for each in carried:
        if each.failure:
            raise UserError(
                f"the translation of {text_of(each.pieces)!r} {each.failure}; choose another model, or put a "
                "translation under `prompts`"
            )
    parts[::2] = (text_of(each.pieces) for each in carried)
    return Translated("".join(parts), sum(each.in_pieces for each in carried))


def from_english(model: Path, language: str, replies: Path | None = None) -> Translator:
    manner = Manner(Decode(beams=4, max_new_tokens=MOST_TOKENS), replies=replies)
    return open_translator(model, f"en-{language}", manner, Asking())


class StageSettings(Settings):
    language: Language
    wordings: list[str]


def run(settings: StageSettings, job: Job) -> Facts:
    try:
        translator = from_english(job.input("model"), settings.language, job.replies)
        translated = [translate_template(english, translator) for english in settings.wordings]
        if any(each.wording == english for each, english in zip(translated, settings.wordings, strict=True)):
            raise UserError("the model gave the English text back unchanged")
    except UserError as error:
        raise UserError(f"instructions.translators.{settings.language}: {error}") from None
    records = [
        {"english": english, **each._asdict()}
        for english, each in zip(settings.wordings, translated, strict=True)
    ]
    write_records(job.out / WORDINGS, records)
    return translator.facts | {
        "wordings": len(records),
        "in_pieces": sum(each.in_pieces for each in translated),
    }
