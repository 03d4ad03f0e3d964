"""Find pairs that repeat an earlier pair, or that would give a held-out sentence away."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash
from ahocorasick_rs import AhoCorasick, Implementation

from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.corpus import Corpus, Pair, Row, row_batches
from taiyaku.data.languages.scripts import text_length, wording_key

_BUCKET_BITS = 4


_SHORTEST_INSIDE = 20
"""A shorter sentence, such as "Thank you", stands in many documents by chance."""
_LONGEST_INSIDE = 2000
"""A longer text is a document itself. Searching for those would take some 100 bytes for each character."""
_ROWS_PER_LOOKUP = 100_000


def hash_row(row: Row | Pair, seed: int = 0) -> int:
    # A length marks where a side ends, which no separator could: a side may hold any character.
    *sides, last = (side or "" for side in row.sides)
    text = f"{row.direction} {''.join(f'{len(side)} {side}' for side in sides)}{last}"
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


class Repeats:
    """The pairs met so far, in whichever corpus or row they stood. Rows have their sides in one order."""

    def __init__(self) -> None:
        self._seen = SeenHashes()

    def without(
        self, rows: Iterable[Row], languages: Sequence[str], dropped: Counter[str], reason: str
    ) -> Iterator[Row]:
        """Yield the rows without the pairs that were met before, and count those."""
        for batch in row_batches(rows, languages, _ROWS_PER_LOOKUP // len(languages)):
            texts = (
                f"{languages[one]} {languages[other]} {row.direction} "
                f"{len(first := row.sides[one] or '')} {first}{row.sides[other]}"
                for row in batch
                for one, other in row.links
            )
            is_new = iter(self._seen.add([xxhash.xxh3_64_intdigest(text.encode()) for text in texts]))
            for row in batch:
                if kept := row.sifted([None if next(is_new) else reason for _ in row.links], dropped):
                    yield kept

    def meet(self, corpus: Corpus) -> None:
        deque(self.without(corpus.rows(), corpus.languages, Counter(), "met"), maxlen=0)


def is_prose(folder: Path) -> bool:
    """Monolingual text, and what was translated from it, may have a held-out sentence within a paragraph."""
    is_translated = (folder / RECORD).exists() and read_record(folder)["facts"].get("translated")
    return bool(is_translated) or len(Corpus(folder).languages) == 1


class HeldOut:
    """The sentences, in any language, of some data sets."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._keys: set[str] = set()
        self._lines: set[str] = set()
        """Those of monolingual documents. They count as sides only, since documents share boilerplate."""
        for row in (row for folder in folders for row in Corpus(folder).rows()):
            self._keys.update(filter(None, map(wording_key, row.texts)))
            lines = map(wording_key, row.texts[0].splitlines() if len(row.texts) == 1 else ())
            self._lines.update(key for key in lines if text_length(key) >= _SHORTEST_INSIDE)

    @cached_property
    def _long_sentences(self) -> AhoCorasick:
        keys = [key for key in self._keys if _SHORTEST_INSIDE <= text_length(key) <= _LONGEST_INSIDE]
        return AhoCorasick(keys, implementation=Implementation.ContiguousNFA)

    def found_in(self, row: Row | Pair, *, inside: bool = False) -> set[str]:
        """Return the wording keys that are a side of the row or, with `inside`, stand within one."""
        if not self._keys:
            return set()
        keys = [wording_key(side) for side in row.sides if side]
        found = {key for key in keys if key in self._keys or key in self._lines}
        if inside:
            found |= self._keys.intersection(
                wording_key(line) for side in row.sides if side and "\n" in side for line in side.splitlines()
            )
            for key in keys:
                found.update(self._long_sentences.find_matches_as_strings(key, overlapping=True))
        return found

    def shares_a_side(self, row: Row | Pair) -> bool:
        return bool(self.found_in(row))
