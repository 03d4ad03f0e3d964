"""Lengths of text that compare across scripts, with or without spaces between words."""

import re
from functools import cache

import numpy as np

# In FLORES-200, English has about 3 characters for one of Chinese, and 2 for one of Japanese or Korean.
_RANGES_BY_WEIGHT = {
    3: ((0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)),  # Han
    2: ((0x1200, 0x135A), (0x3041, 0x30FF), (0xAC00, 0xD7A3)),  # Ethiopic, kana and Hangul: syllables
}
_RUNS_BY_WEIGHT = {
    weight: re.compile("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in ranges) + "]+")
    for weight, ranges in _RANGES_BY_WEIGHT.items()
}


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
