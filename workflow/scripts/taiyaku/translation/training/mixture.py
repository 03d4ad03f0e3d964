"""How many tokens each corpus and language gives to pre-training, and which rows those are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

MIXTURE = "mixture.json"
"""Beside packed tokens: what each corpus and language holds, was asked for, and gave."""
BLOCK_SOURCES = "sources.npy"
"""Likewise, each block's tokens by corpus: [blocks, corpora]."""


class Stratum(NamedTuple):
    """The rows of one corpus that have the same languages."""

    corpus: int
    languages: tuple[str, ...]
    """In the study's order."""
    tokens: float

    def counted_languages(self, hub: str) -> tuple[str, ...]:
        """The hub stands beside every language, so it counts only where it is alone."""
        return tuple(code for code in self.languages if code != hub) or self.languages


def tokens_by_language(strata: Sequence[Stratum], hub: str) -> dict[str, float]:
    found: dict[str, float] = defaultdict(float)
    for stratum in strata:
        for code in (counted := stratum.counted_languages(hub)):
            found[code] += stratum.tokens / len(counted)
    return found


def _total(strata: Sequence[Stratum], shares: Sequence[float | None]) -> float:
    """Corpora without a share are seen once. If none of those is parallel, the parallel ones are, in sum.

    So the size of a large monolingual corpus never makes the pairs repeat.
    """
    parallel = {stratum.corpus for stratum in strata if len(stratum.languages) > 1}
    if any(shares[corpus] is None for corpus in parallel):
        free = sum(stratum.tokens for stratum in strata if shares[stratum.corpus] is None)
        return free / (1 - sum(filter(None, shares)))
    held = sum(stratum.tokens for stratum in strata if stratum.corpus in parallel)
    return held / sum(shares[corpus] or 0 for corpus in parallel)


def wanted_tokens(
    strata: Sequence[Stratum], shares: Sequence[float | None], temperature: float, hub: str
) -> list[float]:
    """Share the tokens out. Languages are evened out within each share, and among the corpora without one."""
    if temperature == 1 and not any(shares):
        return [stratum.tokens for stratum in strata]
    total, wanted = _total(strata, shares), [0.0] * len(strata)
    free = sum(stratum.tokens for stratum in strata if shares[stratum.corpus] is None)
    pools = defaultdict(list)
    for place, stratum in enumerate(strata):
        # Much monolingual text must not make a language's few pairs look plentiful.
        pools[None if shares[stratum.corpus] is None else stratum.corpus, len(stratum.languages) > 1].append(
            place
        )
    for (corpus, _), places in pools.items():
        pool = [strata[place] for place in places]
        share = None if corpus is None else shares[corpus]
        if share is None:
            share = (1 - sum(filter(None, shares))) * sum(each.tokens for each in pool) / free
        sizes = tokens_by_language(pool, hub)
        weights = [
            each.tokens * fmean(sizes[code] ** (1 / temperature - 1) for code in each.counted_languages(hub))
            for each in pool
        ]
        for place, weight in zip(places, weights, strict=True):
            wanted[place] = total * share * weight / sum(weights)
    return wanted


def draw_copies(lengths: np.ndarray, wanted: float, rng: np.random.Generator) -> np.ndarray:
    """Say how often each row is taken: all equally often, and a random part once more."""
    whole, rest = divmod(round(wanted), int(lengths.sum()))
    copies = np.full(len(lengths), whole, np.uint32)
    if rest:
        order = rng.permutation(len(lengths))
        middles = lengths[order].cumsum() - lengths[order] / 2
        copies[order[: np.searchsorted(middles, rest)]] += 1
    return copies


def by_corpus(strata: Sequence[Stratum], tokens: Sequence[float]) -> list[int]:
    sums = Counter[int]()
    for stratum, count in zip(strata, tokens, strict=True):
        sums[stratum.corpus] += round(count)
    return [sums[corpus] for corpus in sorted(sums)]
