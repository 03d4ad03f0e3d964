"""Stage: draw one language's sentences, those that identify its neurons and those held out to check them."""

from collections.abc import Sequence

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.neurons.catalogue import TextSource, read_text
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, write_sentences

STAGE = Stage("language_text", version=1)


class PairSide(Settings):
    """One side of the sentence pairs after --pairs."""

    label: str
    languages: tuple[str, str]
    """The side to read, and the other."""


class StageSettings(Settings):
    source: TextSource | PairSide
    sample: int | None
    held_out: int
    seed: int


def draw(lines: Sequence[str], sample: int | None, held_out: int, seed: int) -> dict[str, list[str]]:
    """Return the sentences of both parts, in the order of the file. The parts share none.

    The draw is by line number, so that texts aligned by line hold out the same sentences in every language.
    """
    order = [index for index in np.random.default_rng(seed).permutation(len(lines)) if lines[index].strip()]
    held = {lines[index].strip() for index in order[:held_out]}
    rest = [index for index in order[held_out:] if lines[index].strip() not in held]
    if not order:
        raise UserError("it holds no sentence")
    if len(rest) < (sample or 1):
        raise UserError(
            f"it has {len(rest):,} sentences left after {held_out:,} are held out, and {sample or 1:,} are "
            "needed; lower `neurons.held_out`, or the text's `sample`"
        )
    parts = {IDENTIFY: rest[:sample], HELD_OUT: order[:held_out]}
    return {part: [lines[index] for index in sorted(chosen)] for part, chosen in parts.items()}


def draw_parts(lines: Sequence[str], settings: StageSettings) -> dict[str, list[str]]:
    try:
        return draw(lines, settings.sample, settings.held_out, settings.seed)
    except UserError as error:
        raise UserError(f"{settings.source.label}: {error}") from None


def run(settings: StageSettings, job: Job) -> Facts:
    if isinstance(settings.source, PairSide):
        lines = [pair.first for pair in Corpus(job.input("pairs")).pairs(settings.source.languages)]
    else:
        lines = read_text(settings.source)
    parts = draw_parts(lines, settings)
    for part, sentences in parts.items():
        write_sentences(job.out, part, sentences)
    return {"lines": len(lines)} | {part: len(sentences) for part, sentences in parts.items()}
