"""Faults of parallel text that show without embedding it: lengths, languages and swapped sides."""

from collections import Counter
from collections.abc import Sequence

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.data.corpus import Pair
from taiyaku.data.languages.identification import identify, is_foreign, is_identifiable, off_target
from taiyaku.data.languages.scripts import text_length

# "Hi." and "Guten Tag." are a sound pair, though one is over three times as long.
SHORTEST_FOR_RATIO = 10

_SAMPLE_SIZE = 256


def check_cleaning(cleaning: Cleaning, languages: Sequence[str], key: str) -> None:
    """Refuse a language that cannot be checked. An error starts with `key`, the setting that lists it."""
    for language in cleaning.check_languages:
        if language not in languages:
            raise UserError(f"{key}: {language} is neither {' nor '.join(languages)}")
        if not is_identifiable(language):
            raise UserError(
                f"{key}: the language identifier does not know {language}, and would drop every pair; "
                "take it off the list"
            )


def reasons(cleaning: Cleaning) -> list[str]:
    """Return the faults that these settings look for."""
    wanted = {
        "below_min_length": cleaning.min_length,
        "above_max_length": cleaning.max_length,
        "length_ratio": cleaning.max_length_ratio,
        "wrong_language": cleaning.check_languages,
    }
    return [reason for reason, setting in wanted.items() if setting]


def fault(pair: Pair, cleaning: Cleaning, languages: Sequence[str]) -> str | None:
    """Return the first reason to drop the pair. The dearest check comes last."""
    if cleaning.min_length or cleaning.max_length or cleaning.max_length_ratio:
        shorter, longer = sorted((text_length(pair.first), text_length(pair.second)))
        if cleaning.min_length and shorter < cleaning.min_length:
            return "below_min_length"
        if cleaning.max_length and longer > cleaning.max_length:
            return "above_max_length"
        if (ratio := cleaning.max_length_ratio) and longer > ratio * max(shorter, SHORTEST_FOR_RATIO):
            return "length_ratio"
    for text, language in zip((pair.first, pair.second), languages, strict=True):
        if language in cleaning.check_languages and is_foreign(text, language):
            return "wrong_language"
    return None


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
