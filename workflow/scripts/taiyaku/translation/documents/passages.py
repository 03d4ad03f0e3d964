"""Translate a document's passages sentence by sentence, as models are trained, and flag what went wrong."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple, TypeVar

import regex
import sentencex

from taiyaku.data.languages.scripts import text_length
from taiyaku.data.markup import PLACEHOLDER, PRINTF, TAG, placeholders_in
from taiyaku.models.generation.protected import (
    Carried,
    Kept,
    Piece,
    Pieces,
    Translate,
    has_words,
    text_of,
    translate_around,
)
from taiyaku.translation.scoring.metrics.fidelity import changes_numbers, repeats

T = TypeVar("T")

AT_ONCE = 64
"""Passages in one batch."""

_NAME_IN_CODE = r"(?<![\w-])--[a-z][\w-]*|(?<!\w)[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+(?!\w)"
UNCHANGED = f"{PLACEHOLDER}|{_NAME_IN_CODE}"
_BREAKING_TAG = re.compile(r"</?(br|p|div|li|[uod]l|d[td]|t[dhr]|table|h[1-6r])\b", re.IGNORECASE)
_WITHOUT_GAPS = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}。！？」』）]")
_ENDS_WITHOUT_GAP = re.compile("[。．！？」』）”]")


class Passage(NamedTuple):
    line: int
    """Where it starts. A line break in its text is a soft one."""
    pieces: Pieces
    spans_lines: bool = True
    """Its line breaks are those of the file."""


class Rendering(NamedTuple):
    pieces: Pieces
    faults: Sequence[str]


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, AT_ONCE)):
        yield batch


def kept(text: str) -> Kept:
    """Say how a placeholder, a tag or an address stands in its sentence."""
    if not re.fullmatch(TAG, text):
        is_unnamed = text == "{}" or (re.fullmatch(PRINTF, text) and not re.search(r"[($]", text))
        return Kept(text, ordered=bool(is_unnamed))
    if _BREAKING_TAG.match(text):
        return Kept(text, "breaks")
    if text.endswith("/>") or text.startswith("<img"):
        return Kept(text)
    return Kept(text, "closes" if text.startswith("</") else "opens", ordered=True)


def split_by(
    pattern: re.Pattern[str], text: str, part: Callable[[re.Match[str]], Iterable[Piece]]
) -> Iterator[Piece]:
    start = 0
    for found in pattern.finditer(text):
        yield from (text[start : found.start()], *part(found))
        start = found.end()
    yield text[start:]


_IN_PLAIN_TEXT = re.compile(rf"(?P<gap>(?<!\s)(?: *+\t|[ ]{{3}}| *+\n *+\n)\s*+)|{UNCHANGED}")
_IN_A_MESSAGE = re.compile(rf"(?P<gap>(?<!\s)(?: *+[\n\r\t]|[ ]{{2}})\s*+)|{UNCHANGED}")
# The mark of a menu's shortcut key, as in &File, Save _As or E&xit.
_SHORTCUT = re.compile(r"(?<![\w&-])(?:[&_](?=[^\W\d_]+(?![\w;]))|[A-Z][a-z]*[&_](?=[a-z]+(?![\w;])))")


def _part(found: re.Match[str]) -> list[Piece]:
    return [Kept(found[0], "breaks") if found["gap"] else kept(found[0])]


def plain_pieces(text: str) -> list[Piece]:
    """Tabs, wide gaps and blank lines are layout."""
    return list(split_by(_IN_PLAIN_TEXT, text, _part))


def message_pieces(text: str) -> list[Piece]:
    """In a program's message, line breaks are layout too. A shortcut's mark goes before the translation."""
    if len(keys := list(_SHORTCUT.finditer(text))) == 1:
        bare = text[: keys[0].end() - 1] + text[keys[0].end() :]
        if bare[0].isalpha() and placeholders_in(text) == placeholders_in(bare):
            return [Kept(keys[0][0][-1], "opens"), *split_by(_IN_A_MESSAGE, bare, _part)]
    return list(split_by(_IN_A_MESSAGE, text, _part))


class _Sentence(NamedTuple):
    before: Pieces
    core: Pieces
    """What the model is shown."""
    after: Pieces


def _joined(units: Iterable[Piece]) -> list[Piece]:
    runs = groupby(units, lambda unit: isinstance(unit, str))
    return [each for is_text, run in runs for each in ([text_of(list(run))] if is_text else run)]


def _partners(units: Pieces) -> dict[int, int]:
    opened, partners = [], dict[int, int]()
    for place, unit in enumerate(units):
        if isinstance(unit, Kept) and unit.side == "opens":
            opened.append(place)
        elif isinstance(unit, Kept) and unit.side == "closes" and opened:
            partners |= {place: opened[-1], opened.pop(): place}
    return partners


def _peeled(units: Pieces) -> _Sentence:
    """Set aside what the sentence does not need: spans around all of it, or that reach beyond it."""
    start, stop, partners = 0, len(units), _partners(units)

    def is_outer(place: int) -> bool:
        unit = units[place]
        if isinstance(unit, str):
            return unit.isspace()
        return unit.side != "alone" and place not in partners

    while start < stop:
        if is_outer(start):
            start += 1
        elif is_outer(stop - 1) or (
            isinstance(units[stop - 1], Kept)
            and stop - 1 not in partners
            and text_of(units[start : stop - 1]).endswith(": ")
        ):
            stop -= 1
        elif partners.get(start) == stop - 1:
            start, stop = start + 1, stop - 1
        else:
            break
    return _Sentence(_joined(units[:start]), _joined(units[start:stop]), _joined(units[stop:]))


def _shown(unit: Piece) -> str:
    """The segmenter must see a sentence's end through a tag, and take a placeholder for a word."""
    if isinstance(unit, str):
        return " " if unit.isspace() else unit
    # A letter would pass for an initial, whose full stop ends no sentence.
    return "_" if unit.side == "alone" else ""


def _sentences(pieces: Pieces, language: str) -> Iterator[_Sentence]:
    for breaks, run in groupby(pieces, lambda piece: isinstance(piece, Kept) and piece.side == "breaks"):
        units = [unit for piece in run for unit in (piece if isinstance(piece, str) else [piece])]
        if breaks:
            yield _Sentence(units, [], [])
            continue
        places = [place for place, unit in enumerate(units) if _shown(unit)]
        shown = "".join(map(_shown, units))
        found = sentencex.get_sentence_boundaries(language.partition("_")[0], shown)
        start = 0
        for first in (each["start_index"] for each in found[1:]):
            cut = places[first]
            # The segmenter also cuts inside pandas.DataFrame.
            if not (shown[first - 1].isspace() or _ENDS_WITHOUT_GAP.match(shown[first - 1])):
                continue
            while isinstance(before := units[cut - 1], Kept) and before.side == "opens":
                cut -= 1
            yield _peeled(units[start:cut])
            start = cut
        yield _peeled(units[start:])


def _words(pieces: Pieces) -> str:
    return " ".join(piece for piece in pieces if isinstance(piece, str))


def faults_of(output: str, source: str) -> Iterator[str]:
    """Without a reference, the source alone says what is right."""
    if placeholders_in(output) != placeholders_in(source):
        yield "its placeholders, tags or addresses changed"
    if changes_numbers(output, source, source):
        yield "its numbers changed"
    if repeats(output, source, source):
        yield "it repeats itself"
    if text_length(source) > 2 * max(text_length(output), 20):
        yield "it is under half as long as its source"


def _faults(source: Pieces, carried: Carried) -> Iterator[str]:
    if carried.failure:
        yield f"left as it is, since its translation {carried.failure}"
        return
    if carried.in_pieces:
        yield "translated in pieces, since the model lost its placeholders or tags"
    yield from faults_of(text_of(carried.pieces), text_of(source))
    if len(_words(source).split()) > 3 and _words(source).split() == _words(carried.pieces).split():
        yield "the model copied it"


def _with_gap(pieces: list[Piece], gap: Pieces) -> None:
    """Chinese and Japanese put no space between sentences, and other languages do."""
    words = (piece.rstrip() for piece in reversed(pieces) if isinstance(piece, str))
    last, between = next(filter(None, words), "")[-1:], text_of(gap)
    if not last:
        pieces += gap
    elif _WITHOUT_GAPS.match(last):
        pieces += (piece.strip(" ") if isinstance(piece, str) else piece for piece in gap)
    else:
        is_parted = any(map(str.isspace, between)) or any(
            isinstance(each, Kept) and each.side == "breaks" for each in gap
        )
        closing = sum(isinstance(each, Kept) and each.side == "closes" for each in gap)
        pieces += [*gap[:closing], " " * (not is_parted), *gap[closing:]]


class PassageTranslator:
    def __init__(
        self,
        translate: Translate,
        languages: tuple[str, str],
        flag: Callable[[int, str], None],
        reached: Callable[[int], object] = int,
    ) -> None:
        """`flag` is told each doubtful sentence's line and fault, and `reached` how far the work is."""
        self._translate, self.languages, self.flag, self._reached = translate, languages, flag, reached
        self.sentences = 0

    def _rendering(
        self, passage: Passage, sentences: Sequence[_Sentence], results: Iterator[Carried]
    ) -> Rendering:
        line, pieces, gap, faults = passage.line, list[Piece](), list[Piece](), []
        for before, core, after in sentences:
            carried = next(results)
            gap += before
            line += text_of(before).count("\n") * passage.spans_lines
            for fault in _faults(core, carried):
                faults.append(fault)
                self.flag(line, f"{fault}: {' '.join(text_of(core).split())!r:.80}")
            if core:
                _with_gap(pieces, gap)
                pieces += carried.pieces
                gap = []
            gap += after
            line += text_of([*core, *after]).count("\n") * passage.spans_lines
        return Rendering(_joined(filter(None, [*pieces, *gap])), list(dict.fromkeys(faults)))

    def __call__(self, passages: Sequence[Passage]) -> list[Rendering]:
        renderings = []
        for batch in in_batches(passages):
            split = [list(_sentences(passage.pieces, self.languages[0])) for passage in batch]
            cores = [sentence.core for sentences in split for sentence in sentences]
            self.sentences += sum(map(has_words, cores))
            results = iter(translate_around(cores, self._translate, as_is_first=True))
            renderings += [
                self._rendering(each, own, results) for each, own in zip(batch, split, strict=True)
            ]
            self._reached(batch[-1].line)
        return renderings
