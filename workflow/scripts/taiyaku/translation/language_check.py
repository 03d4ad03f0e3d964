"""Find parallel text whose sides are swapped or in another language."""

from collections import Counter
from collections.abc import Sequence

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.language_id import identify, is_identifiable, off_target

_SAMPLE_SIZE = 256


class EvenSample:
    """A few hundred pairs spread over a stream of unknown length. Corpora are often sorted."""

    def __init__(self) -> None:
        self.pairs: list[Pair] = []
        self._seen = 0
        self._stride = 1

    def offer(self, pair: Pair) -> None:
        if self._seen % self._stride == 0:
            self.pairs.append(pair)
            if len(self.pairs) == 2 * _SAMPLE_SIZE:
                self.pairs = self.pairs[::2]
                self._stride *= 2
        self._seen += 1


def _mostly_foreign(texts: Sequence[str], language: str) -> bool:
    return is_identifiable(language) and sum(off_target(texts, language)) * 2 > len(texts)


def check_languages(pairs: Sequence[Pair], languages: Sequence[str], label: str) -> list[str]:
    """Refuse swapped sides. One foreign side only warns: a small language often passes for its neighbour."""
    sides = [[text for pair in pairs if (text := pair[side] or "").strip()] for side in (0, 1)]
    foreign = [side for side in (0, 1) if _mostly_foreign(sides[side], languages[side])]
    if len(foreign) == 2 and not any(_mostly_foreign(sides[side], languages[1 - side]) for side in foreign):
        raise UserError(
            f"{label}: the sides look swapped, with {languages[1]} text where {languages[0]} is expected; "
            "change the order of the files, or give `columns` (--columns)"
        )
    warnings = []
    for side in foreign:
        [(commonest, _)] = Counter(code for code, _ in identify(sides[side])).most_common(1)
        warnings.append(f"{label}: the {languages[side]} side looks like another language ({commonest})")
    return warnings
