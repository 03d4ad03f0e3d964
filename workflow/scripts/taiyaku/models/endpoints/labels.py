"""Which label a served model chose: by the probabilities of its likeliest tokens, or else by its words."""

import math
import re
from collections.abc import Sequence

import regex

from taiyaku.models.endpoints.client import Token

_MARKUP = b" \t\r\n*_`\"'"
_IN_A_WORD = r"[[\w]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}_]]"


def _folded(text: bytes) -> bytes:
    """A token can end inside a character, so all is compared as bytes."""
    return text.lstrip(_MARKUP).decode(errors="surrogateescape").casefold().encode(errors="surrogateescape")


def _as_a_word(label: str) -> str:
    start, end = (bool(regex.match(_IN_A_WORD, each, regex.V1)) for each in (label[0], label[-1]))
    return f"(?<!{_IN_A_WORD})" * start + re.escape(label) + f"(?!{_IN_A_WORD})" * end


def _named(text: str, labels: Sequence[str]) -> list[tuple[int, int]]:
    """Return where each mention starts, and its label. `very good` is no mention of `good`."""
    order = sorted(range(len(labels)), key=lambda number: -len(labels[number]))
    pattern = "|".join(f"({_as_a_word(labels[number].casefold())})" for number in order)
    found = regex.finditer(pattern, text.casefold(), regex.V1)
    return [(each.start(), order[(each.lastindex or 0) - 1]) for each in found]


def _opening_label(text: bytes, labels: Sequence[str]) -> int | None:
    named = _named(text.decode(errors="ignore"), labels)
    return named[0][1] if named and named[0][0] == 0 else None


def matched_label(reply: str, labels: Sequence[str]) -> int | None:
    """Return the label that a reply starts with, or else the only one that it names."""
    if (first := _opening_label(_folded(reply.encode()), labels)) is not None:
        return first
    named = {label for _, label in _named(reply, labels)}
    return named.pop() if len(named) == 1 else None


def label_log_probabilities(
    tokens: Sequence[Sequence[Token]], labels: Sequence[str], *, whole: bool = False
) -> list[float | None]:
    """Follow the reply while it can become a label. Each other token counts for the one label that it starts.

    A label that the server's likeliest tokens never lead to gets None. With `whole`, a start does not count.
    """
    spelt = [_folded(label.encode()) for label in labels]
    masses, written, reached = [0.0] * len(labels), b"", 1.0

    def started(text: bytes) -> list[int]:
        return [number for number, label in enumerate(spelt) if label.startswith(text)]

    def credit(label: int | None, mass: float) -> None:
        if label is not None:
            masses[label] += mass

    for (token, log_probability), *others in tokens:
        for other, its in others:
            text = _folded(written + other.encode("latin-1"))
            begun = started(text) if text != written and not whole else []
            credit(begun[0] if len(begun) == 1 else _opening_label(text, labels), reached * math.exp(its))
        written, reached = _folded(written + token.encode("latin-1")), reached * math.exp(log_probability)
        if not started(written):
            break
    credit(_opening_label(written, labels), reached)
    return [math.log(mass) if mass else None for mass in masses]
