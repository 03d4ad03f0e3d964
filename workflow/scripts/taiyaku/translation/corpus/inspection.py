"""Checks that parallel text is what it is given for: in step, the right way round, and in its languages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Generic

from taiyaku.config.datasets import Trust
from taiyaku.config.errors import UserError
from taiyaku.data.alignment import CONTEXT, MOST_AT_ONCE, find_shift, first_unrelated
from taiyaku.data.corpus import AnyRow, Pair
from taiyaku.data.formats.request import Warn
from taiyaku.data.languages.sides import contradiction, find_swap
from taiyaku.data.reading import Run

_SAMPLE_SIZE = 2000
_START_OF_A_DOCUMENT, _FEWEST_DOCUMENTS = 1000, 5


class Objections:
    """Ends the work at the first fault, unless the user trusts the data in that respect."""

    def __init__(self, trust: Trust, warn: Warn) -> None:
        self._trust, self.warn = trust, warn
        self.raised: set[str] = set()
        """The checks that have warned."""

    def raise_to(self, check: str, message: str) -> None:
        if check not in self._trust:
            raise UserError(
                f"{message}. If the data is right as it is, add `trust: [{check}]` (--trust {check})"
            )
        self.raised.add(check)
        self.warn(message)

    def check_language(self, texts: Sequence[str], code: str, name: str) -> None:
        if (found := contradiction(texts, code)) and found.is_certain:
            self.raise_to("languages", f"{name} {found.message}")
        elif found:
            self.warn(f"{name} {found.message}")

    def check_shift(
        self, texts: Sequence[Sequence[str]], names: Sequence[str], unit: str = "line", skipped: int = 0
    ) -> None:
        if shift := find_shift(texts[0], texts[1], skipped):
            self.raise_to("alignment", shift.describe(names[0], names[1], unit))
        elif not skipped and (start := first_unrelated(texts[0], texts[1])) is not None:
            self.warn(
                f"{names[1]} does not follow {names[0]} in length after {unit} {start + 1}; "
                f"its {unit}s may be in another order"
            )


class EvenSample(Generic[AnyRow]):
    """A few thousand pairs spread over a stream of unknown length. Corpora are often sorted."""

    def __init__(self) -> None:
        self.pairs: list[AnyRow] = []
        self._seen = 0
        self._stride = 1

    def offer(self, pairs: Sequence[AnyRow]) -> None:
        self.pairs += pairs[-self._seen % self._stride :: self._stride]
        self._seen += len(pairs)
        while len(self.pairs) >= 2 * _SAMPLE_SIZE:
            self.pairs = self.pairs[::2]
            self._stride *= 2


def _columns(pairs: Sequence[Pair], side: int) -> list[list[str]]:
    """Return one language's texts, and then each of its further references."""
    others = [pair.second_others if side else pair.first_others for pair in pairs]
    further = range(max(map(len, others), default=0))
    first = [pair.second if side else pair.first for pair in pairs]
    return [first, *([each[n] if n < len(each) else "" for each in others] for n in further)]


def _unit(run: Run) -> str:
    return "line" if len(run.files) == 2 else "pair"


def _name(run: Run, side: int, reference: int) -> str:
    files, code = run.files, run.languages[side]
    if len(files) == 2 and reference < len(files[side]):
        return files[side][reference]
    what = f"{code} reference {reference + 1}" if reference else f"the {code} side"
    return f"{what} of {files[-side][0]}" if len(run.languages) > 1 else files[0][0]


class Inspector:
    """Checks the pairs of a source as they pass, in the source's own order of languages."""

    def __init__(self, objections: Objections) -> None:
        self._objections = objections
        self._samples: dict[Sequence[str], EvenSample[Pair]] = defaultdict(EvenSample)
        """By the languages of a run."""

    def __call__(self, run: Run) -> Iterator[Pair]:
        return self._pairs(run) if len(run.languages) > 1 else self._documents(run)

    def _documents(self, run: Run) -> Iterator[Pair]:
        own = EvenSample[Pair]()
        for pair in run.pairs:
            for sample in (own, self._samples[run.languages]):
                sample.offer([Pair(pair.first[:_START_OF_A_DOCUMENT], "")])
            yield pair
        # A folder may hold a file of another language, which the others would outvote.
        if len(own.pairs) >= _FEWEST_DOCUMENTS and "languages" not in self._objections.raised:
            self._objections.check_language(
                [pair.first for pair in own.pairs], run.languages[0], run.files[0][0]
            )

    def _pairs(self, run: Run) -> Iterator[Pair]:
        pairs, done = iter(run.pairs), 0
        earlier: list[Pair] = []
        while batch := list(islice(pairs, MOST_AT_ONCE)):
            self._samples[run.languages].offer(batch)
            sides = [_columns(earlier + batch, side) for side in (0, 1)]
            if "languages" not in self._objections.raised:
                self._check_order(run, sides[0][0], sides[1][0], done - len(earlier))
            if "alignment" not in self._objections.raised:
                self._check_step(run, sides, done - len(earlier))
            yield from batch
            done, earlier = done + len(batch), batch[-CONTEXT:]

    def _check_order(self, run: Run, first: Sequence[str], second: Sequence[str], skipped: int) -> None:
        if not (swap := find_swap(first, second, run.languages)):
            return
        where, (ours, theirs) = " and ".join(files[0] for files in run.files), run.languages
        message = f"{where}: the sides look swapped"
        if swap.throughout and not skipped:
            message += (
                f", with {theirs} text where {ours} is expected; change the order of the "
                "files, or give `columns` (--columns)"
            )
        else:
            message += (
                f" from {_unit(run)} {skipped + swap.start + 1}, where {first[swap.start]!r:.60} "
                f"stands for {ours}; turn those pairs round"
            )
        self._objections.raise_to("languages", message)

    def _check_step(self, run: Run, sides: Sequence[Sequence[Sequence[str]]], skipped: int) -> None:
        for ours, theirs in [(0, n) for n in range(len(sides[1]))] + [
            (n, 0) for n in range(1, len(sides[0]))
        ]:
            names = _name(run, 0, ours), _name(run, 1, theirs)
            self._objections.check_shift((sides[0][ours], sides[1][theirs]), names, _unit(run), skipped)

    def finish(self, label: str) -> None:
        """Judge each language by all the files, as one small file says too little."""
        for languages, sample in self._samples.items() if "languages" not in self._objections.raised else ():
            whole = Run((), [[label]], languages)
            for side, code in enumerate(languages):
                for reference, texts in enumerate(_columns(sample.pairs, side)):
                    self._objections.check_language(texts, code, _name(whole, side, reference))
        for (one, ours), (other, theirs) in combinations(self._samples.items(), 2):
            # A column that is called `target` fits every language.
            if len(ours.pairs) > 1 and ours.pairs == theirs.pairs:
                self._objections.raise_to(
                    "languages",
                    f"{label} gives the same text for {one[1]} and {other[1]}; name its `columns`",
                )
