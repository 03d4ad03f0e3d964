"""Translate sentences that hold parts which must come through unchanged, such as placeholders and tags.

Each part gets a stand-in that translators tend to copy. If those never all come through, the text between
them is translated in pieces, which reads worse but loses nothing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import regex

from taiyaku.models.generation.generator import Translation

Translate = Callable[[Sequence[str]], Sequence[Translation]]

_STAND_INS = ("X{}", "QZ{}", "70{}")
_IN_A_WORD = regex.compile(r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]", regex.V1)


class Kept(NamedTuple):
    text: str
    side: Literal["alone", "opens", "closes", "breaks"] = "alone"
    """It stands for a word, or starts or ends a span of them, or no sentence runs across it."""
    ordered: bool = False
    """It means something else, or nothing, once it has changed places with another of its like."""
    origin: Any = None
    """What it stands for, if its text does not say."""


Piece = str | Kept
Pieces = Sequence[Piece]


class Carried(NamedTuple):
    pieces: Pieces
    in_pieces: bool = False
    failure: str = ""
    """Why `pieces` is still the source, as in "was cut off"."""


def text_of(pieces: Pieces) -> str:
    return "".join(piece if isinstance(piece, str) else piece.text for piece in pieces)


def has_words(pieces: Pieces) -> bool:
    return any(isinstance(piece, str) and any(map(str.isalpha, piece)) for piece in pieces)


def failure_of(translation: Translation) -> str:
    if translation.truncated:
        return "was cut off"
    if translation.unanswered:
        return translation.unanswered.replace("were", "was")
    return "" if translation.hypothesis.strip() else "came out empty"


class _Group(NamedTuple):
    """Parts with no text between them, which share a stand-in."""

    parts: list[Kept]
    before: str
    after: str
    """The characters beside it."""

    @property
    def is_ordered(self) -> bool:
        return any(part.ordered for part in self.parts)

    @property
    def gaps(self) -> tuple[str, str]:
        """Its stand-in must be a word of its own."""
        return " " * bool(_IN_A_WORD.match(self.before)), " " * bool(_IN_A_WORD.match(self.after))

    @property
    def clings(self) -> tuple[bool, bool]:
        return (
            bool(self.gaps[0] or (self.parts[0].side == "closes" and self.before.strip())),
            bool(self.gaps[1] or (self.parts[-1].side == "opens" and self.after.strip())),
        )


def _runs(pieces: Pieces) -> list[str | list[Kept]]:
    return [
        text_of(list(run)) if is_text else [each for each in run if isinstance(each, Kept)]
        for is_text, run in groupby(filter(None, pieces), lambda piece: isinstance(piece, str))
    ]


class _Masked:
    """A sentence with one series of stand-ins, or without a series as it is."""

    def __init__(self, pieces: Pieces, series: str | None) -> None:
        runs = ["", *_runs(pieces), ""]
        self._groups = [
            _Group(run, str(runs[place - 1])[-1:], str(runs[place + 1])[:1])
            for place, run in enumerate(runs)
            if isinstance(run, list)
        ]
        self._series = series
        self._names = [
            series.format(number) if series else text_of(group.parts)
            for number, group in enumerate(self._groups, 1)
        ]
        shown = (
            name.join(group.gaps) if series else name
            for name, group in zip(self._names, self._groups, strict=True)
        )
        self.text = "".join(run if isinstance(run, str) else next(shown) for run in runs)
        words = [run for run in runs if isinstance(run, str)]
        if series:
            self.is_usable = not self._groups or not any(series.format("") in run for run in words)
        else:
            parts = [part for group in self._groups for part in group.parts]
            is_plain = all(part.side == "alone" and part.origin is None for part in parts)
            self.is_usable = is_plain and len(set(self._names)) == len(self._names)

    def restored(self, translated: str) -> Pieces | None:
        """Return None unless every stand-in came through once, and those that must in their order."""
        if not self._groups:
            return [translated]
        literal = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        split = re.split(f"({self._series.format('[0-9]+') if self._series else literal})", translated)
        if sorted(split[1::2]) != sorted(self._names):
            return None
        places = list(map(self._names.index, split[1::2]))
        ordered = [place for place in places if self._groups[place].is_ordered]
        if ordered != sorted(ordered):
            return None
        groups, texts = [self._groups[place] for place in places], split[::2]
        for number, group in enumerate(groups):
            left, right = group.clings
            texts[number] = texts[number].rstrip() if left else texts[number]
            texts[number + 1] = texts[number + 1].lstrip() if right else texts[number + 1]
        pieces = [
            texts[0],
            *(each for group, text in zip(groups, texts[1:], strict=True) for each in (*group.parts, text)),
        ]
        # A span that has lost its words would be invisible, or no span at all.
        emptied = any(
            one.parts[-1].side == "opens" and other.parts[0].side == "closes" and not text.strip()
            for one, text, other in zip(groups, texts[1:], groups[1:], strict=False)
        )
        return None if emptied or not has_words(pieces) else pieces


def _translated(texts: Sequence[str], translate: Translate) -> Iterator[Translation]:
    """Keep the white space around each text, and ask for equal ones once."""
    cores = [" ".join(text.split()) for text in texts]
    distinct = list(dict.fromkeys(cores))
    found = dict(zip(distinct, translate(distinct), strict=True)) if distinct else {}
    for text, core in zip(texts, cores, strict=True):
        before, _, after = text.partition(text.strip())
        yield found[core]._replace(hypothesis=before + found[core].hypothesis.strip() + after)


def _in_pieces(sentences: Sequence[Pieces], translate: Translate) -> Iterator[Carried]:
    split = [_runs(pieces) for pieces in sentences]
    worded = [run for runs in split for run in runs if isinstance(run, str) and has_words([run])]
    found = dict(zip(worded, _translated(worded, translate), strict=True))
    for source, runs in zip(sentences, split, strict=True):
        pieces, failure = list[Piece](), ""
        for run in runs:
            if isinstance(run, str) and run in found:
                failure = failure or failure_of(found[run])
                pieces.append(found[run].hypothesis)
            else:
                pieces += [run] if isinstance(run, str) else run
        yield Carried(source, failure=failure) if failure else Carried(pieces, in_pieces=True)


def translate_around(
    sentences: Sequence[Pieces], translate: Translate, *, as_is_first: bool = False
) -> list[Carried]:
    """A model that has seen placeholders does best with the real ones, which `as_is_first` tries."""
    done = {place: Carried(pieces) for place, pieces in enumerate(sentences) if not has_words(pieces)}
    for series in (*[None] * as_is_first, *_STAND_INS):
        masked = {
            place: _Masked(pieces, series) for place, pieces in enumerate(sentences) if place not in done
        }
        masked = {place: each for place, each in masked.items() if each.is_usable}
        outputs = _translated([each.text for each in masked.values()], translate)
        for (place, each), output in zip(masked.items(), outputs, strict=True):
            failure = failure_of(output)
            if failure and all(isinstance(piece, str) for piece in sentences[place]):
                done[place] = Carried(sentences[place], failure=failure)
            elif not failure and (pieces := each.restored(output.hypothesis)):
                done[place] = Carried(pieces)
    rest = [place for place in range(len(sentences)) if place not in done]
    done.update(zip(rest, _in_pieces([sentences[place] for place in rest], translate), strict=True))
    return [done[place] for place in range(len(sentences))]
