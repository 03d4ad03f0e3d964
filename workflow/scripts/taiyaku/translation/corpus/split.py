"""Stage: hold one part out of the corpus, for testing, for development or for fine-tuning."""

import heapq
from collections.abc import Iterable, Mapping

import numpy as np

from taiyaku.config.base import Language, Settings
from taiyaku.config.datasets import Split, SplitPart
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.languages.scripts import wording_key
from taiyaku.translation.corpus.repeats import hash_pair
from taiyaku.translation.corpus.select_pairs import describe_range, read_similarities, select_band

STAGE = Stage(
    "split",
    version=2,
    change="SFT pairs now come from inside the band, and the parts share no sentence up to punctuation.",
)

# A part depends on the sizes of those before it, and never on those after it.
DRAW_ORDER: tuple[SplitPart, ...] = ("test", "dev", "finetune")


class StageSettings(Settings):
    languages: tuple[Language, Language]
    split: Split
    part: SplitPart
    band: Band | None = None
    """For the SFT pairs. The similarities are then an input."""


def draw_parts(
    shuffled: Iterable[tuple[Pair, bool]], sizes: Mapping[SplitPart, int]
) -> dict[SplitPart, list[Pair]]:
    """Fill the parts in turn, passing over pairs that share a sentence with another part.

    Test and dev also take each sentence once only. A part comes out short if the pairs run out.
    Each pair comes with whether it may serve for SFT.
    """
    remaining = iter(shuffled)
    taken: set[str] = set()
    parts: dict[SplitPart, list[Pair]] = {}
    for part, size in sizes.items():
        drawn = parts[part] = []
        while len(drawn) < size and (entry := next(remaining, None)):
            pair, for_sft = entry
            keys = wording_key(pair.first), wording_key(pair.second)
            if taken.isdisjoint(keys) and (for_sft or part != "finetune"):
                drawn.append(pair)
                if part != "finetune":
                    taken.update(keys)
    return parts


def run(settings: StageSettings, job: Job) -> Facts:
    corpus, part = Corpus(job.input("corpus")), settings.part
    sizes = {name: getattr(settings.split, name) for name in DRAW_ORDER[: DRAW_ORDER.index(part) + 1]}
    if not sizes[part]:
        raise UserError(f"a data set asks for `split: {part}`, but split.{part} is 0; give it a size")
    total = len(corpus)
    # The order of `languages` must not change the draw.
    languages = sorted(settings.languages)
    for_sft = np.ones(total, dtype=bool)
    if settings.band:
        for_sft, _ = select_band(read_similarities(job), settings.band, corpus.pairs(languages))
    # The pairs with the lowest hashes are the start of a shuffle, and only that start is held in memory.
    reach = 2 * sum(sizes.values())
    while True:
        sound = (
            each for each in zip(corpus.pairs(languages), for_sft.data, strict=True) if not each[0].planted
        )
        shuffled = heapq.nsmallest(reach, sound, key=lambda each: hash_pair(each[0], settings.split.seed))
        parts = draw_parts(shuffled, sizes)
        if len(parts[part]) == sizes[part]:
            break
        if len(shuffled) < reach:
            short = next(name for name in sizes if len(parts[name]) < sizes[name])
            where, advice = "", "lower it"
            if settings.band and short == "finetune":
                where = " in the band"
                advice += f", or widen the band: {describe_range(read_similarities(job))}"
            raise UserError(
                f"split.{short} asks for {sizes[short]} pairs, but the corpus of {total} has only "
                f"{len(parts[short])} left{where} that share no sentence with other held-out pairs; {advice}"
            )
        reach *= 4
    return {"corpus": total, "kept": write_corpus(parts[part], job.out, languages), "part": part}
