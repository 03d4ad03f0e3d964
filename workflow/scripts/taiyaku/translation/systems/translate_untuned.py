"""Stage: translate one test set, in one direction, by prompting a model that was not tuned."""

import heapq
import random
from collections.abc import Iterable, Sequence

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job
from taiyaku.data.corpus import Pair, read_pairs
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.search import LineEnds
from taiyaku.translation.corpus.repeats import HeldOut
from taiyaku.translation.systems import translate
from taiyaku.translation.systems.segments import Translation, read_test_set, write_segments
from taiyaku.translation.training.prompts import extract_answer, one_line, render_prompt, split_template

VERSION = 2
"""An example that differs from a test sentence only by punctuation is no longer shown."""


class StageSettings(translate.StageSettings):
    prompt: str
    shots: int
    seed: int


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


def solved_examples(template: str, shots: Sequence[Pair]) -> str:
    gap = split_template(template)[1]
    return "".join(
        f"{render_prompt(template, one_line(pair.first))}{gap}{one_line(pair.second)}\n\n" for pair in shots
    )


def line_ends(tokenizer: Tokenizer, vocabulary: int) -> LineEnds:
    """A model that was not tuned goes on to the next example, so a line break has to end its answer."""
    texts = {token: tokenizer.decode([token]) for token in range(vocabulary)}
    return LineEnds(
        [token for token, text in texts.items() if "\n" in text],
        [token for token, text in texts.items() if not text.strip()],
    )


def run(settings: StageSettings, job: Job) -> Facts:
    model, languages = job.input("model"), language_pair(settings.direction)
    pairs = read_test_set(job.input("set"), settings.direction, settings.dev)
    shots = []
    if settings.shots:
        offered = read_pairs(job.input("pairs") / "train", languages)
        shots = draw_shots(offered, HeldOut([job.input("set")], languages), settings.shots, settings.seed)
    tokenizer = Tokenizer(model)
    template = tokenizer.without_bos(settings.prompt)
    examples = solved_examples(template, shots)
    filled = [index for index, pair in enumerate(pairs) if pair.first.strip()]
    prompts = tokenizer.encode(
        [examples + render_prompt(template, one_line(pairs[index].first)) for index in filled]
    )
    network = load_for_inference(model, settings.decode.precision)
    context, taken = context_length(network), len(tokenizer.encode([examples])[0])
    # Outputs that the examples crowd out would score as if the model could not translate.
    if shots and context and taken > context // 2:
        raise UserError(
            f"translation.untuned.shots: {len(shots)} examples take {taken} tokens, "
            f"over half of the model's context of {context}; ask for fewer"
        )
    ends = line_ends(tokenizer, network.config.get_text_config().vocab_size)
    outputs = decode(
        network, prompts, tokenizer.stops, settings.decode, job.micro_batch, label=job.label, line_ends=ends
    )
    translations = [Translation("", "", False)] * len(pairs)
    for index, output in zip(filled, outputs, strict=True):
        raw = tokenizer.decode(output.tokens)
        translations[index] = Translation(raw, extract_answer(raw), output.truncated)
    return write_segments(pairs, translations, job.out) | {
        "shots": [pair[:2] for pair in shots],
        "precision": str(network.dtype).removeprefix("torch."),
    }
