"""Find pairs that repeat an earlier pair, or that would give a held-out sentence away."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import xxhash

from taiyaku.data.corpus import Corpus, Pair
from taiyaku.data.languages.scripts import wording_key

_BUCKET_BITS = 4


def hash_pair(pair: Pair, seed: int = 0) -> int:
    # The length marks where the first side ends, which no separator could: a side may hold any character.
    text = f"{pair.direction} {len(pair.first)} {pair.first}{pair.second}"
    return xxhash.xxh3_64_intdigest(text.encode(), seed)


class SeenHashes:
    """A set of 64-bit hashes in 8 bytes each.

    Among 25 million different pairs, the chance that any two share a hash is about 1 in 60,000.
    """

    def __init__(self) -> None:
        # Inserting copies an array, so several small ones keep the peak near the size of the set.
        self._buckets = [np.empty(0, np.uint64) for _ in range(1 << _BUCKET_BITS)]

    def add(self, hashes: Sequence[int]) -> list[bool]:
        """Remember the hashes, and flag the first occurrence of each that is new."""
        distinct, first_places = np.unique(np.array(hashes, np.uint64), return_index=True)
        bucket_numbers = distinct >> np.uint64(64 - _BUCKET_BITS)
        is_new = np.zeros(len(hashes), bool)
        for number, seen in enumerate(self._buckets):
            here = bucket_numbers == number
            values = distinct[here]
            slots = np.searchsorted(seen, values)
            absent = slots == np.searchsorted(seen, values, side="right")
            is_new[first_places[here][absent]] = True
            self._buckets[number] = np.insert(seen, slots[absent], values[absent])
        return is_new.tolist()


class HeldOut:
    """The sentences, in either language, of some data sets."""

    def __init__(self, folders: Iterable[Path], languages: Sequence[str]) -> None:
        pairs = (pair for folder in folders for pair in Corpus(folder).pairs(languages))
        self._keys = {wording_key(side) for pair in pairs for side in pair.texts} - {""}

    def shares_a_side(self, pair: Pair) -> bool:
        return bool(self._keys) and not self._keys.isdisjoint(map(wording_key, (pair.first, pair.second)))
