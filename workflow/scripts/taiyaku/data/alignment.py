"""Find where two texts that should match line by line are shifted against each other.

A translation follows its original in length, and in having a question, a number or a quotation. A shift is a
stretch where those traits agree at some other offset and not line by line. A text that agrees at no offset,
such as a bad system's output, is therefore never taken for shifted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FARTHEST = 500
"""The largest offset that is looked for."""
_WINDOWS = (25, 50, 100, 200, 400)
CONTEXT = FARTHEST + max(_WINDOWS)
"""How many lines the parts of a long text must share, for no shift to be lost between them."""
MOST_AT_ONCE = 20_000

_MARKS = ("[?？؟]|[かの]。$", r"\p{Nd}", '["“”„«»「」]', "[(（]", "[!！]")
_COMMAS = "[,、，،;；]"
_NEIGHBOURS = 4
_SMALLEST_SPREAD = 0.05
_DOUBTFUL_AGREEMENT, _NO_AGREEMENT, _CLEAR_AGREEMENT = 0.2, 0.1, 0.6
# In nats, beyond what the number of lines and offsets explains.
_EVIDENCE = 9
_SPELLINGS, _LEARNT_TRAITS, _FOLDS, _FEWEST_TO_LEARN = 256, 12, 5, 200


class Shift(NamedTuple):
    start: int
    """About the first line that is out of step, from 0."""
    offset: int
    """Line n of the first text belongs with line n + offset of the second."""

    def describe(self, first: str, second: str, unit: str = "line") -> str:
        line = max(self.start, -self.offset) + 1
        return (
            f"{second} is shifted against {first} from about {unit} {line}: {unit} {line} of {first} seems to"
            f" belong with {unit} {line + self.offset} of {second}, and so on. "
            "Look for a lost, split or joined"
            f" {unit} there"
        )


def _against_neighbours(traits: np.ndarray) -> np.ndarray:
    """Documents differ too, which would make all the lines of one agree at every offset."""
    width = 2 * _NEIGHBOURS + 1
    sums = np.pad(traits, ((0, 0), (_NEIGHBOURS + 1, _NEIGHBOURS)), "edge").cumsum(axis=1)
    return traits - (sums[:, width:] - sums[:, :-width]) / width


def _scaled(traits: np.ndarray) -> np.ndarray:
    """Bound each line's weight, or one odd line that meets another would pass for a shift."""
    spread = np.maximum(traits.std(axis=1, keepdims=True), _SMALLEST_SPREAD)
    scaled = np.clip(traits / spread, -2, 2).astype(np.float32)
    scaled[0] *= 2  # The first says the most.
    return scaled


def _plain_traits(texts: Sequence[str]) -> np.ndarray:
    """Return what shows in any language: [traits, lines]."""
    lines = pa.array(texts, pa.large_string())
    traits = [
        np.log(pc.utf8_length(lines).to_numpy() + 5.0),
        np.sqrt(pc.count_substring_regex(lines, _COMMAS).to_numpy()),
        *(pc.match_substring_regex(lines, mark).to_numpy(zero_copy_only=False) for mark in _MARKS),
    ]
    return _scaled(_against_neighbours(np.array(traits)))


def _spellings(texts: Sequence[str]) -> np.ndarray:
    """Say which lines hold each of the commonest pairs of characters, in uncorrelated mixtures of those."""
    size = min(_SPELLINGS, len(texts) // 4)
    points = np.frombuffer(" ".join(texts).encode("utf-32-le"), np.uint32)
    lines = np.repeat(np.arange(len(texts)), [len(text) + 1 for text in texts])[: len(points) - 1]
    pairs = (points[:-1] * np.uint32(40503) + points[1:]) & np.uint32(0xFFFF)
    rows = np.full(0x10000, size)
    rows[np.argsort(-np.bincount(pairs, minlength=0x10000), kind="stable")[:size]] = np.arange(size)
    held = np.zeros((size + 1, len(texts)), np.float32)
    held[rows[pairs], lines] = 1
    held = _against_neighbours(held[:size])
    variances, mixtures = np.linalg.eigh(held @ held.T / len(texts))
    return (mixtures / np.sqrt(variances + 0.01)).T @ held


def _learnt_traits(first: Sequence[str], second: Sequence[str]) -> list[np.ndarray]:
    """Learn which spellings go together, as short sentences differ too little in length.

    This is canonical correlation. No line is judged by what was learnt from it, which would always agree.
    """
    ours, theirs = _spellings(first), _spellings(second)
    whole, folds = ours @ theirs.T, []
    for one, other in zip(*(np.array_split(each, _FOLDS, axis=1) for each in (ours, theirs)), strict=True):
        left, _, right = np.linalg.svd(whole - one @ other.T)
        folds.append((left.T[:_LEARNT_TRAITS] @ one, right[:_LEARNT_TRAITS] @ other))
    return [_scaled(np.hstack(side)) for side in zip(*folds, strict=True)]


def _agreement(products: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return products / np.sqrt(np.maximum(ours * theirs, 1e-6))


class _Search:
    def __init__(self, ours: np.ndarray, theirs: np.ndarray) -> None:
        self._ours, self._theirs, self._lines = ours, theirs, ours.shape[1]
        self._wrapped = np.pad(theirs, ((0, 0), (FARTHEST, FARTHEST)), "wrap")
        sums = [
            np.r_[0, each.sum(axis=0, dtype=float).cumsum()] for each in (ours * theirs, ours**2, theirs**2)
        ]
        self.agrees_somewhere = bool(_agreement(*(each[-1] for each in sums)) > _NO_AGREEMENT / 2)
        self.doubtful: list[tuple[int, int]] = []
        """The start and size of each window that does not agree line by line."""
        for size in {min(size, self._lines) for size in _WINDOWS}:
            starts = np.r_[np.arange(0, self._lines - size, size // 5), self._lines - size]
            agreement = _agreement(*(each[starts + size] - each[starts] for each in sums))
            self.doubtful += [(int(start), size) for start in starts[agreement < _DOUBTFUL_AGREEMENT]]

    def best_offset(self, start: int, size: int) -> tuple[float, int]:
        """Return the evidence for a window's best offset, as a log likelihood ratio, and that offset."""
        ours, theirs = (
            self._ours[:, start : start + size],
            self._wrapped[:, start : start + size + 2 * FARTHEST],
        )
        products = np.sum([np.correlate(*each) for each in zip(theirs, ours, strict=True)], axis=0)
        energy = np.convolve((theirs**2).sum(axis=0), np.ones(size), "valid")
        agreement = _agreement(products, (ours**2).sum(), energy)
        # The other offsets show what chance gives, which is much in text that repeats itself.
        spread = np.partition(abs(agreement), -FARTHEST // 5)[-FARTHEST // 5] / 1.645
        values = min(1 / max(spread, 1e-3) ** 2, size * len(ours) / 3)
        fit = -np.log1p(-(np.clip(agreement, 0, 0.97) ** 2)) * values / 2
        offsets = np.arange(-FARTHEST, FARTHEST + 1)
        evidence = fit - 2 * fit[FARTHEST] - 2 * np.log(np.maximum(abs(offsets), 1))
        inside = (start + offsets > -size / 4) & (start + offsets + size * 3 / 4 < self._lines)
        best = int(np.argmax(np.where(inside, evidence, -np.inf)))
        return float(evidence[best]), int(offsets[best])

    def _start_of(self, offset: int, end: int) -> int:
        """Go back from inside the shift to the line before which the texts agree without it."""
        shifted = self._wrapped[:, FARTHEST + offset : FARTHEST + offset + end]
        ours, theirs = self._ours[:, :end], self._theirs[:, :end]
        gain = ((ours - theirs) ** 2 - (ours - shifted) ** 2).sum(axis=0)
        return end - 1 - int(np.argmax(gain[::-1].cumsum()))

    def first_shift(self, lines_so_far: int) -> Shift | None:
        for start, size in sorted(self.doubtful, key=sum):
            evidence, offset = self.best_offset(start, size)
            if evidence > _EVIDENCE + math.log(lines_so_far / 10):
                return Shift(self._start_of(offset, start + size), offset)
        return None


def first_unrelated(first: Sequence[str], second: Sequence[str]) -> int | None:
    """Return the start of a stretch whose lines do not follow each other in length at all."""
    lengths, size = (
        np.log1p([list(map(len, side)) for side in (first, second)]),
        min(len(first), max(_WINDOWS)),
    )
    starts = range(0, len(first) - size + 1, size // 2) if size >= _FEWEST_TO_LEARN else ()
    stretches = ((start, lengths[:, start : start + size]) for start in starts)
    found = {
        start: np.corrcoef(each)[0, 1]
        for start, each in stretches
        if each.std(axis=1).min() > _SMALLEST_SPREAD
    }
    # In between are sentences of like length, whose stretches agree a little, and now and then not at all.
    if not found or _DOUBTFUL_AGREEMENT < max(found.values()) < _CLEAR_AGREEMENT:
        return None
    return next((start for start, agreement in found.items() if agreement < _NO_AGREEMENT), None)


def find_shift(first: Sequence[str], second: Sequence[str], skipped: int = 0) -> Shift | None:
    """Return the first shift. `skipped` lines of a longer text came before these, and count in its start."""
    if len(first) < min(_WINDOWS):
        return None
    for start in range(0, max(1, len(first) - CONTEXT), MOST_AT_ONCE):
        texts = [side[start : start + MOST_AT_ONCE + CONTEXT] for side in (first, second)]
        traits, lines = list(map(_plain_traits, texts)), skipped + start + len(texts[0])
        search = _Search(*traits)
        shift = search.first_shift(lines)
        if (
            not shift
            and search.agrees_somewhere
            and len(texts[0]) >= _FEWEST_TO_LEARN
            and any(size >= 100 for _, size in search.doubtful)
        ):
            shift = _Search(*map(np.vstack, zip(traits, _learnt_traits(*texts), strict=True))).first_shift(
                lines
            )
        if shift:
            return shift._replace(start=skipped + start + shift.start)
    return None
