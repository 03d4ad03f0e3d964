"""Stage: translate one test set, in one direction, with the baseline's encoder-decoder."""

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job
from taiyaku.models.generation.encoder_decoder import Translator
from taiyaku.translation.systems.segments import Translation, read_test_set, write_segments, wrong_direction
from taiyaku.translation.training.prompts import one_line

VERSION = 2
"""A model that translates the other way is now refused."""


class StageSettings(Settings):
    direction: str
    beam_size: int
    prefix: str | None = None
    both_ways: bool = False
    """The same model also serves the other direction."""


def _translator(settings: StageSettings, job: Job) -> Translator:
    source, target = language_pair(settings.direction)
    translator = Translator(job.input("model"), source, target, settings.prefix)
    if translator.target is None and translator.is_t5:
        raise UserError(
            "this T5 model does not list its prefixes; give the one it was trained with in `prefix`, "
            'such as "translate English to German: ", or "" for none'
        )
    if translator.target is None and settings.both_ways:
        raise UserError("this model cannot be told its target language, so it translates one way only")
    return translator


def run(settings: StageSettings, job: Job) -> Facts:
    pairs = read_test_set(job.input("set"), settings.direction)
    try:
        translator = _translator(settings, job)
    except UserError as error:
        advice = "; give `model` by direction, as in {en-de: A}" if settings.both_ways else ""
        raise UserError(f"translation.baseline, {settings.direction}: {error}{advice}") from None
    outputs = translator.translate(
        [one_line(pair.first) for pair in pairs],
        settings.beam_size,
        batch_size=job.micro_batch,
        label=job.label,
    )
    translations = [Translation(text, one_line(text).strip(), truncated) for text, truncated in outputs]
    hypotheses = [each.hypothesis for each in translations]
    if fault := wrong_direction(pairs, hypotheses, *language_pair(settings.direction)):
        raise UserError(
            f"translation.baseline.model: the model for {settings.direction} translates another way: "
            f"{fault}; give one for that direction, or leave the direction out"
        )
    return write_segments(pairs, translations, job.out) | {"target": translator.target}
