"""Find training pairs that would give held-out sentences away."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from taiyaku.data.corpus import Pair, read_pairs
from taiyaku.data.wording import wording_key


class HeldOut:
    """The sentences, in either language, of some data sets."""

    def __init__(self, folders: Iterable[Path], languages: Sequence[str]) -> None:
        pairs = (pair for folder in folders for pair in read_pairs(folder, languages))
        self._keys = {wording_key(side) for pair in pairs for side in (pair.first, pair.second)} - {""}

    def shares_a_side(self, pair: Pair) -> bool:
        return bool(self._keys) and not self._keys.isdisjoint(map(wording_key, (pair.first, pair.second)))
