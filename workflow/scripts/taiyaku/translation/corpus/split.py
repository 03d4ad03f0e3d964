"""Stage: hold one part out of the corpus, for testing, for development or for fine-tuning."""

import heapq
from collections.abc import Iterable, Mapping

from taiyaku.config.base import Language, Settings
from taiyaku.config.datasets import Split, SplitPart
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Row, write_corpus
from taiyaku.data.languages.scripts import wording_key
from taiyaku.translation.corpus.repeats import hash_row
from taiyaku.translation.corpus.select_pairs import (
    describe_range,
    read_similarities,
    rows_in_band,
    select_band,
)

STAGE = Stage(
    "split",
    version=2,
    change="SFT pairs now come from inside the band, and the parts share no sentence up to punctuation.",
)

# A part depends on the sizes of those before it, and never on those after it.
DRAW_ORDER: tuple[SplitPart, ...] = ("test", "dev", "finetune")

_MONOLINGUAL_PARTS = 10
"""Monolingual text gives at most one of so many parts, as nobody asked for its split."""


class StageSettings(Settings):
    languages: tuple[Language, ...]
    split: Split
    part: SplitPart
    band: Band | None = None
    """For the SFT pairs. The similarities are then an input."""
    name: str | None = None
    """The corpus's, in a study of several."""


def draw_parts(
    shuffled: Iterable[tuple[Row, Row | None]], sizes: Mapping[SplitPart, int]
) -> dict[SplitPart, list[Row]]:
    """Fill the parts in turn, passing over rows that share a sentence with another part.

    Test and dev also take each sentence once only. A part comes out short if the rows run out.
    Each row comes with what of it may serve for SFT.
    """
    remaining = iter(shuffled)
    taken: set[str] = set()
    parts: dict[SplitPart, list[Row]] = {}
    for part, size in sizes.items():
        drawn = parts[part] = []
        while len(drawn) < size and (entry := next(remaining, None)):
            keys = list(map(wording_key, entry[0].texts))
            if taken.isdisjoint(keys) and (row := entry[part == "finetune"]):
                drawn.append(row)
                if part != "finetune":
                    taken.update(keys)
    return parts


def run(settings: StageSettings, job: Job) -> Facts:
    corpus, part = Corpus(job.input("corpus")), settings.part
    sizes = {name: getattr(settings.split, name) for name in DRAW_ORDER[: DRAW_ORDER.index(part) + 1]}
    if not sizes[part]:
        raise UserError(f"a data set asks for `split: {part}`, but split.{part} is 0; give it a size")
    total = len(corpus)
    if len(corpus.languages) == 1:
        sizes[part] = min(sizes[part], total // _MONOLINGUAL_PARTS)
    # The order of `languages` must not change the draw.
    languages = sorted(corpus.languages)
    places = list(map(corpus.languages.index, languages))

    def in_order(row: Row) -> Row:
        return row._replace(sides=tuple(row.sides[place] for place in places))

    inside = select_band(read_similarities(job), settings.band, corpus.links())[0] if settings.band else None
    # The rows with the lowest hashes are the start of a shuffle, and only that start is held in memory.
    reach = 2 * sum(sizes.values())
    while True:
        sound = ((in_order(row), kept) for row, kept in rows_in_band(corpus, inside) if not row.planted)
        lowest = heapq.nsmallest(reach, sound, key=lambda each: hash_row(each[0], settings.split.seed))
        shuffled = [(row, kept and in_order(kept)) for row, kept in lowest]
        parts = draw_parts(shuffled, sizes)
        if len(parts[part]) == sizes[part] or len(languages) == 1:
            break
        if len(shuffled) < reach:
            short = next(name for name in sizes if len(parts[name]) < sizes[name])
            where, advice = "", "lower it"
            if settings.name:
                advice += f", or leave {settings.name} out of split.corpora"
            if settings.band and short == "finetune":
                where = " in the band"
                advice += f", or widen the band: {describe_range(read_similarities(job))}"
            raise UserError(
                f"split.{short} asks for {sizes[short]} pairs, but the corpus of {total} has only "
                f"{len(parts[short])} left{where} that share no sentence with other held-out pairs; {advice}"
            )
        reach *= 4
    return {"corpus": total, "kept": write_corpus(parts[part], job.out, languages), "part": part}
