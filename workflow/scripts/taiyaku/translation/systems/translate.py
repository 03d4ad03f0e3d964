"""Stage: translate one test set, in one direction, with a tuned, an untuned or an outside model."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.models.files.kinds import kind_of
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Continuing, Manner, Translation
from taiyaku.models.generation.translator import (
    Asking,
    Translator,
    continuing_translator,
    open_translator,
    tuned_translator,
)
from taiyaku.models.prompts import filled_lines, one_line, render_prompt, split_template
from taiyaku.translation.corpus.repeats import HeldOut
from taiyaku.translation.systems.segments import complete as complete
from taiyaku.translation.systems.segments import read_test_set, write_segments, wrong_direction

STAGE = Stage(
    "translate",
    version=1,
    stored=True,
    completes=True,
    other_rules=("translate_untuned", "translate_baseline", "translate_other"),
    served_rule="translate_served",
)


class Prompted(Settings):
    """A model that was not tuned, and so has no prompt of its own."""

    prompt: str
    shots: int
    seed: int


class StageSettings(Settings):
    direction: str
    decode: Decode = Decode()
    dev: bool = False
    zero_shot: str | None = None
    """The prompt, in a direction that the tuned model has none for."""
    prompted: Prompted | None = None
    outside: Asking | None = None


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
    examples = _solved_examples(generator.bare(prompted.prompt), shots)
    taken, context = generator.context_taken(examples) or (0, 0)
    # Outputs that the examples crowd out would score as if the model could not translate.
    if shots and taken > context // 2:
        raise UserError(
            f"translation.untuned.shots: {len(shots)} examples take {taken} tokens, "
            f"over half of the model's context of {context}; ask for fewer"
        )
    generator.facts["shots"] = [pair[:2] for pair in shots]
    return continuing_translator(generator, prompted.prompt, examples)


def _translator(settings: StageSettings, job: Job) -> Translator:
    direction, manner = settings.direction, Manner(settings.decode, job.micro_batch, job.label, job.replies)
    if asking := settings.outside:
        try:
            return open_translator(job.input("model"), direction, manner, asking)
        except UserError as error:
            one_way = asking.both_ways and kind_of(job.input("model")) != "endpoint"
            advice = "; give `model` by direction, as in {en-de: A}" * one_way
            raise UserError(f"{direction}: {error}{advice}") from None
    if settings.prompted:
        return _prompted_translator(job, direction, settings.prompted, manner)
    return tuned_translator(job.input("model"), direction, manner, settings.zero_shot)


def _remarks_on_replies(translations: Sequence[Translation]) -> Iterator[str]:
    """Say where a chat model's score is not that of its translations alone."""
    total, reasons = len(translations), Counter(each.unanswered for each in translations if each.unanswered)
    for reason, count in reasons.items():
        if 2 * reasons.total() > total:
            raise UserError(f"{count:,} of {total:,} segments {reason}, so a score would say nothing")
        first = next(number for number, each in enumerate(translations, 1) if each.unanswered == reason)
        yield (
            f"{count:,} of {total:,} segments {reason}, and are scored as empty; the first is number {first}."
        )
    if several := sum(len(filled_lines(each.raw)) > 1 for each in translations):
        yield (
            f"{several:,} of {total:,} replies have several lines, of which one is scored. See `raw` in its"
            " segments.jsonl; a `prompt` that asks for the translation alone may help."
        )


def run(settings: StageSettings, job: Job) -> Facts:
    pairs = read_test_set(job.input("set"), settings.direction, settings.dev)
    translator = _translator(settings, job)
    translations = translator([pair.first for pair in pairs])
    facts = write_segments(pairs, translations, job.out, asked=translator.chats) | translator.facts
    if not settings.outside:
        return facts
    remarks = list(_remarks_on_replies(translations)) if translator.chats else []
    hypotheses = [each.hypothesis for each in translations]
    if fault := wrong_direction(pairs, hypotheses, *language_pair(settings.direction)):
        # A prompted model that does so has failed at the task, which is a result.
        if kind_of(job.input("model")) == "encoder-decoder":
            raise UserError(
                f"the model for {settings.direction} translates another way: {fault}; give one for that "
                "direction, or leave the direction out"
            )
        remarks.append(f"{fault}; check its `prompt`.")
    remarks += facts.pop("warnings", [])
    return facts | {"remarks": remarks}
