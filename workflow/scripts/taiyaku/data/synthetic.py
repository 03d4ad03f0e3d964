"""The demo's data: sentences from a phrase grammar, with faults planted for the filter to find."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Literal

from taiyaku.data.corpus import Pair
from taiyaku.data.phrase_grammar import draw_sentence

Part = Literal["corpus", "finetune", "dev", "test"]

LANGUAGES = ("en", "ja")
SEED = 0
# Drawn in this order, so that a change to the corpus leaves the held-out parts as they are.
SIZES: dict[Part, int] = {"test": 200, "dev": 100, "finetune": 200, "corpus": 6000}
PLANTED_SHARE = 0.02


def _distinct_pairs(random: Random) -> Iterator[Pair]:
    seen = set()
    while True:
        sentence = draw_sentence(random)
        if sentence not in seen:
            seen.add(sentence)
            yield Pair(sentence.en, sentence.ja)


def _faulty_corpus(fresh: Iterator[Pair], size: int, random: Random) -> list[Pair]:
    each = round(size * PLANTED_SHARE)
    pairs = list(islice(fresh, size - 3 * each))
    repeated = random.sample(pairs, each)
    for _ in range(each):
        pairs.append(Pair(next(fresh).first, next(fresh).second, planted="misaligned"))
        pair = next(fresh)
        text = random.choice([pair.first, pair.second])
        pairs.append(Pair(text, text, planted="copied"))
    random.shuffle(pairs)
    for pair in repeated:
        pairs.insert(random.randint(pairs.index(pair) + 1, len(pairs)), pair._replace(planted="duplicate"))
    return pairs


def synthetic_pairs(part: Part) -> list[Pair]:
    """Return one part, English first. No sentence is in two parts, and every call gives the same pairs."""
    random = Random(SEED)
    fresh = _distinct_pairs(random)
    for name, size in SIZES.items():
        pairs = _faulty_corpus(fresh, size, random) if name == "corpus" else list(islice(fresh, size))
        if name == part:
            return pairs
    raise ValueError(f"the synthetic data has no part {part!r}; choose from {', '.join(SIZES)}")
