"""Stage: translate one test set, in one direction, with a tuned model, an untuned one or the baseline's."""

import heapq
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.models.files.folder import tuned_prompt
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Continuing, Generator, Manner, Translating
from taiyaku.translation.corpus.repeats import HeldOut
from taiyaku.translation.systems.segments import Translation, read_test_set, write_segments, wrong_direction
from taiyaku.translation.systems.segments import complete as complete
from taiyaku.translation.training.prompts import extract_answer, one_line, render_prompt, split_template

STAGE = Stage(
    "translate",
    version=1,
    stored=True,
    completes=True,
    other_rules=("translate_untuned", "translate_baseline"),
)


class Prompted(Settings):
    """A model that was not tuned, and so has no prompt of its own."""

    prompt: str
    shots: int
    seed: int


class Dedicated(Settings):
    """A model that only translates, and takes the source as it is."""

    beam_size: int
    prefix: str | None = None
    both_ways: bool = False
    """The same model also serves the other direction."""


class StageSettings(Settings):
    direction: str
    decode: Decode = Decode()
    dev: bool = False
    zero_shot: str | None = None
    """The prompt, in a direction that the tuned model has none for."""
    prompted: Prompted | None = None
    dedicated: Dedicated | None = None


class Translator:
    """A Generator, with what turns a source into its input, and its output into a hypothesis."""

    def __init__(self, generator: Generator, ask: Callable[[str], str], read: Callable[[str], str]) -> None:
        self.facts, self._generator, self._ask, self._read = generator.facts, generator, ask, read

    def __call__(self, sources: Sequence[str]) -> list[Translation]:
        """Return one translation for each source, in order. That of an empty source is empty."""
        filled = [index for index, source in enumerate(sources) if source.strip()]
        outputs = self._generator.generate([self._ask(one_line(sources[index])) for index in filled])
        translations = [Translation("", "", False)] * len(sources)
        for index, output in zip(filled, outputs, strict=True):
            translations[index] = Translation(output.text, self._read(output.text), output.truncated)
        return translations


def tuned_translator(model: Path, direction: str, manner: Manner, prompt: str | None = None) -> Translator:
    prompt = prompt or tuned_prompt(model, direction)
    generator = open_generator(model, Continuing(), manner)
    template = generator.bare(prompt)
    return Translator(generator, lambda source: render_prompt(template, source), extract_answer)


def draw_shots(pairs: Iterable[Pair], tested: HeldOut, count: int, seed: int) -> list[Pair]:
    """Draw pairs that give no tested sentence away. Fewer shots are the start of more."""
    draw = random.Random(seed)
    ranked = ((draw.random(), pair) for pair in pairs)
    allowed = (entry for entry in ranked if not tested.shares_a_side(entry[1]))
    shots = [pair for _, pair in heapq.nsmallest(count, allowed)]
    if len(shots) < count:
        raise UserError(
            f"translation.untuned.shots: the SFT data has too few pairs outside this set for {count} examples"
        )
    return shots


def _solved_examples(template: str, shots: Sequence[Pair]) -> str:
    gap = split_template(template)[1]
    return "".join(
        f"{render_prompt(template, one_line(pair.first))}{gap}{one_line(pair.second)}\n\n" for pair in shots
    )


def _prompted_translator(job: Job, direction: str, prompted: Prompted, manner: Manner) -> Translator:
    languages, shots = language_pair(direction), []
    if prompted.shots:
        offered = Corpus(job.input("pairs") / "train").pairs(languages)
        shots = draw_shots(offered, HeldOut([job.input("set")]), prompted.shots, prompted.seed)
    generator = open_generator(job.input("model"), Continuing(one_line=True), manner)
    template = generator.bare(prompted.prompt)
    examples = _solved_examples(template, shots)
    taken, context = generator.context_taken(examples) or (0, 0)
    # Outputs that the examples crowd out would score as if the model could not translate.
    if shots and taken > context // 2:
        raise UserError(
            f"translation.untuned.shots: {len(shots)} examples take {taken} tokens, "
            f"over half of the model's context of {context}; ask for fewer"
        )
    generator.facts["shots"] = [pair[:2] for pair in shots]
    return Translator(generator, lambda source: examples + render_prompt(template, source), extract_answer)


def source_translator(
    model: Path, direction: str, prefix: str | None, manner: Manner, *, both_ways: bool = False
) -> Translator:
    """Open a model that takes the source as it is."""
    generator = open_generator(model, Translating(*language_pair(direction), prefix), manner)
    generator.check_direction(both_ways=both_ways)
    return Translator(generator, str, lambda output: one_line(output).strip())


def _dedicated_translator(model: Path, direction: str, dedicated: Dedicated, manner: Manner) -> Translator:
    # Not validated, as `baseline.beam_size` has no upper bound.
    manner = replace(manner, decode=manner.decode.model_copy(update={"beams": dedicated.beam_size}))
    try:
        return source_translator(model, direction, dedicated.prefix, manner, both_ways=dedicated.both_ways)
    except UserError as error:
        advice = "; give `model` by direction, as in {en-de: A}" if dedicated.both_ways else ""
        raise UserError(f"translation.baseline, {direction}: {error}{advice}") from None


def _translator(settings: StageSettings, job: Job) -> Translator:
    direction, manner = settings.direction, Manner(settings.decode, job.micro_batch, job.label)
    if settings.dedicated:
        return _dedicated_translator(job.input("model"), direction, settings.dedicated, manner)
    if settings.prompted:
        return _prompted_translator(job, direction, settings.prompted, manner)
    return tuned_translator(job.input("model"), direction, manner, settings.zero_shot)


def run(settings: StageSettings, job: Job) -> Facts:
    pairs = read_test_set(job.input("set"), settings.direction, settings.dev)
    translator = _translator(settings, job)
    translations = translator([pair.first for pair in pairs])
    hypotheses = [each.hypothesis for each in translations]
    if settings.dedicated and (
        fault := wrong_direction(pairs, hypotheses, *language_pair(settings.direction))
    ):
        raise UserError(
            f"translation.baseline.model: the model for {settings.direction} translates another way: "
            f"{fault}; give one for that direction, or leave the direction out"
        )
    return write_segments(pairs, translations, job.out) | translator.facts
