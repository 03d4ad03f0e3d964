"""Stage: hold one part out of the corpus, for testing, for development or for fine-tuning."""

import heapq
from collections.abc import Iterable, Mapping

from taiyaku.config.base import Language, Settings
from taiyaku.config.datasets import Split, SplitPart
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.data.corpus import Pair, count_pairs, read_pairs, sentence_key, write_pairs
from taiyaku.data.duplicates import hash_pair

# A part depends on the sizes of those before it, and never on those after it.
DRAW_ORDER: tuple[SplitPart, ...] = ("test", "dev", "finetune")


class StageSettings(Settings):
    languages: tuple[Language, Language]
    split: Split
    part: SplitPart


def draw_parts(shuffled: Iterable[Pair], sizes: Mapping[SplitPart, int]) -> dict[SplitPart, list[Pair]]:
    """Fill the parts in turn, passing over pairs that share a sentence with another part.

    Test and dev also take each sentence once only. A part comes out short if the pairs run out.
    """
    remaining = iter(shuffled)
    taken: set[str] = set()
    parts: dict[SplitPart, list[Pair]] = {}
    for part, size in sizes.items():
        drawn = parts[part] = []
        while len(drawn) < size and (pair := next(remaining, None)):
            keys = sentence_key(pair.first), sentence_key(pair.second)
            if taken.isdisjoint(keys):
                drawn.append(pair)
                if part != "finetune":
                    taken.update(keys)
    return parts


def run(settings: StageSettings, job: Job) -> Facts:
    corpus, part = job.input("corpus"), settings.part
    sizes = {name: getattr(settings.split, name) for name in DRAW_ORDER[: DRAW_ORDER.index(part) + 1]}
    if not sizes[part]:
        raise UserError(f"a data set asks for `split: {part}`, but split.{part} is 0; give it a size")
    total = count_pairs(corpus)
    # The order of `languages` must not change the draw.
    languages = sorted(settings.languages)
    # The pairs with the lowest hashes are the start of a shuffle, and only that start is held in memory.
    reach = 2 * sum(sizes.values())
    while True:
        sound = (pair for pair in read_pairs(corpus, languages) if not pair.planted)
        shuffled = heapq.nsmallest(reach, sound, key=lambda pair: hash_pair(pair, settings.split.seed))
        parts = draw_parts(shuffled, sizes)
        if len(parts[part]) == sizes[part]:
            break
        if len(shuffled) < reach:
            short = next(name for name in sizes if len(parts[name]) < sizes[name])
            raise UserError(
                f"split.{short} asks for {sizes[short]} pairs, but the corpus of {total} has only "
                f"{len(parts[short])} left that share no sentence with other held-out pairs; lower it"
            )
        reach *= 4
    return {"corpus": total, "kept": write_pairs(parts[part], job.out, languages), "part": part}
