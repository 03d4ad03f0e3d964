"""Stage: machine-translate one task's English wordings into one language, for `tgt-mt`."""

from functools import cache

from taiyaku.config.base import Language, Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.instructions.records import WORDINGS, write_records
from taiyaku.instructions.template_translation import translate_template
from taiyaku.instructions.translator import Translator

VERSION = 1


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
