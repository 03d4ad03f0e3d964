"""Compare text across scripts: its length, and what is left of a sentence without its typography."""

import re
import unicodedata
from functools import cache

import numpy as np

from taiyaku.data.corpus import sentence_key

# In FLORES-200, English has about 3 characters for one of Chinese, and 2 for one of Japanese or Korean.
_RANGES_BY_WEIGHT = {
    3: ((0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)),  # Han
    2: ((0x1200, 0x135A), (0x3041, 0x30FF), (0xAC00, 0xD7A3)),  # Ethiopic, kana and Hangul: syllables
}
_RUNS_BY_WEIGHT = {
    weight: re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in ranges) + "]+")
    for weight, ranges in _RANGES_BY_WEIGHT.items()
}

# Accents that are typed for an apostrophe. NFKC would turn each into a space and a combining mark.
_LONE_ACCENTS = re.compile("[\u00b4\u1fbd\u1fbf\u1ffd\u1ffe]")
# Unicode files these under letters or symbols: seven apostrophes, the saltillo, and what is typed for a
# quote, a wave dash, a danda and a dash.
_ALSO_PUNCTUATION = frozenset("\u02b9\u02ba\u02bb\u02bc\u02bd\u02be\u02bf\ua78c`~|\u2212")
# Unicode files these under punctuation, but they are read as words.
_SPOKEN = frozenset("%\u066a‰&#@§")
_TATWEEL = "\u0640"
# 1.5 is not 15, but 1,000 is 1000.
_GAP_IN_A_NUMBER = re.compile(r" (?<=\d ) *(?=\d)(?!\d{3}(?!\d))")


def text_length(text: str) -> int:
    """Count characters, with a Han character as 3, a syllable as 2, and a run of white space as 1."""
    length = len(" ".join(text.split()))
    if not text.isascii():
        for weight, runs in _RUNS_BY_WEIGHT.items():
            length += (weight - 1) * sum(map(len, runs.findall(text)))
    return length


@cache
def character_weights() -> np.ndarray:
    """Return what each code point adds to a length."""
    weights = np.ones(0x110000, np.uint8)
    for weight, ranges in _RANGES_BY_WEIGHT.items():
        for low, high in ranges:
            weights[low : high + 1] = weight
    return weights


class _Typography(dict[int, str | None]):
    """A table for `str.translate` that makes punctuation a space, and drops what only shapes the letters."""

    def __missing__(self, point: int) -> str | None:
        character = chr(point)
        category = unicodedata.category(character)
        is_punctuation = character in _ALSO_PUNCTUATION or (category[0] == "P" and character not in _SPOKEN)
        if category == "Cf" or character == _TATWEEL or "\ufe00" <= character <= "\ufe0f":
            self[point] = None
        else:
            # Combining marks stay: they are the vowels and tones of Indic scripts and Thai.
            self[point] = " " if is_punctuation or character.isspace() else character
        return self[point]


_TYPOGRAPHY = _Typography()


def wording_key(text: str) -> str:
    """Return what two sentences share when they differ only in case, width, white space or punctuation.

    A sentence of punctuation alone keeps it, so that it matches its like and nothing else.
    """
    folded = unicodedata.normalize("NFKC", _LONE_ACCENTS.sub("'", text)).casefold()
    return _GAP_IN_A_NUMBER.sub(".", folded.translate(_TYPOGRAPHY)).replace(" ", "") or sentence_key(text)
