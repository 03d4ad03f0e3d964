"""From a source in any number of languages to its rows.

Readers know pairs. So a source of many languages is read once for each language beside its first, and pairs
that stand in the same place, with the same first side, become one row.
"""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair, Row
from taiyaku.data.digests import cache_folder, digest_file, digest_json
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.monolingual import read_documents
from taiyaku.data.formats.readers import reader_of
from taiyaku.data.formats.request import EMPTY_ROW, OTHER_LANGUAGES, PairRequest, Skip, Warn, uncounted
from taiyaku.data.own_files import files_in, paths_of, shared_name
from taiyaku.data.reading import Inspect, Run, read_source
from taiyaku.data.sources import ALIGNED, Source

Read = Callable[..., Iterator[Pair]]
"""`read_source`, with the options that all readings of one source share."""


def _documents(
    source: Source, warn: Warn, skip: Skip, fetched: Path | None, inspect: Inspect
) -> Iterator[Row]:
    for path in [fetched] if fetched else [path for file in source.local_files for path in paths_of(file)]:
        text = Text(path, encoding=source.encoding)
        request = PairRequest(text, source.languages, source.column_lists, False, warn, skip, source.sheet)
        run = Run((Pair(each, "") for each in read_documents(request)), [[str(text)]], source.languages)
        yield from (Row((pair.first,)) for pair in inspect(run))


class _Weaving:
    """One reading of a source of three languages or more."""

    def __init__(self, source: Source, read: Read, warn: Warn, skip: Skip, inspect: Inspect) -> None:
        self._source, self._read, self._warn, self._skip, self._inspect = source, read, warn, skip, inspect
        self._passed_over: Counter[Text] = Counter()
        self._foreign = 0
        """The rows that neither the first reading nor, so far, any other had a use for."""

    def _pass_over(self, text: Text, warning: str) -> None:
        self._passed_over[text] += 1
        if self._passed_over[text] == len(self._source.languages) - 1:
            self._warn(warning)

    def _placed(self, side: int) -> Iterator[tuple[int, int, Pair]]:
        """Yield each pair after its place among all that its reader met, and its second language's."""
        view = self._source.narrowed([self._source.languages[0], self._source.languages[side]])
        # An inspection reads ahead, so places are noted before it.
        places: deque[int] = deque()
        met = 0

        def skip(reason: str) -> None:
            nonlocal met
            met += 1
            if reason == OTHER_LANGUAGES:
                self._foreign += side == 1
            elif reason != EMPTY_ROW or side == 1:
                self._skip(reason)

        def noted(pairs: Iterable[Pair]) -> Iterator[Pair]:
            nonlocal met
            for pair in pairs:
                places.append(met := met + 1)
                yield pair

        def inspect(run: Run) -> Iterable[Pair]:
            return self._inspect(run._replace(pairs=noted(run.pairs)))

        try:
            for pair in self._read(
                view, view.languages, skip=skip, inspect=inspect, pass_over=self._pass_over
            ):
                yield places.popleft(), side, pair
        except UserError as error:
            if self._source.parts[0].layout == ALIGNED or len(self._source.local_paths) < 2:
                raise
            raise UserError(
                f"{error}. Each file here must hold all of {', '.join(self._source.languages)}, or have a "
                "partner in each; otherwise give each pair as a set of its own"
            ) from None

    def _row(self, pairs: dict[int, Pair]) -> Row:
        first, later = next(iter(pairs.values())), range(1, len(self._source.languages))
        return Row(
            (first.first, *(pairs[side].second if side in pairs else None for side in later)),
            next((pair.document for pair in pairs.values() if pair.document), None),
            first.direction,
            others=(
                first.first_others,
                *(pairs[side].second_others if side in pairs else () for side in later),
            ),
        )

    def __iter__(self) -> Iterator[Row]:
        readings, in_step = map(self._placed, range(1, len(self._source.languages))), True
        for _, placed in groupby(heapq.merge(*readings), itemgetter(0)):
            pairs = {side: pair for _, side, pair in placed}
            self._foreign -= 1 not in pairs
            in_step = in_step and len({pair.first for pair in pairs.values()}) == 1
            rows: dict[object, dict[int, Pair]] = {}
            for side, pair in pairs.items():
                # Without a first side, only the place says that two texts belong together.
                shared = pair.first if in_step or pair.first.strip() else side
                rows.setdefault((shared, pair.direction), {})[side] = pair
            yield from map(self._row, rows.values())
        for _ in range(self._foreign):
            self._skip(OTHER_LANGUAGES)
        if self._foreign > 0:
            self._warn(
                f"{self._source.label}: {self._foreign:,} rows pair no language with "
                f"{self._source.languages[0]}, "
                "and were left out; to read another pair, list the set again with those `languages`"
            )


def read_rows(
    source: Source,
    languages: Sequence[str],
    *,
    complete: bool,
    warn: Warn,
    skip: Skip = uncounted,
    documents: bool = True,
    fetched: Path | None = None,
    inspect: Inspect = lambda run: run.pairs,
) -> Iterator[Row]:
    """Stream every row, with the sides of `languages` in that order. The options are `read_source`'s."""
    read = partial(read_source, complete=complete, warn=warn, documents=documents, fetched=fetched)
    if len(source.languages) == 1:
        return _documents(source, warn, skip, fetched, inspect)
    if len(source.languages) > 2:
        return iter(_Weaving(source.narrowed(languages), read, warn, skip, inspect))
    if len(languages) == 1:
        side = source.languages.index(languages[0])
        pairs = read(source, source.languages, skip=skip, inspect=inspect)
        return (Row((pair.sides[side],)) for pair in pairs)
    pairs = read(source, languages, skip=skip, inspect=inspect)
    return (Row(pair[:2], *pair[2:5], pair[5:]) for pair in pairs)


def _count_lines(texts: Sequence[Text]) -> int | None:
    """Return None for what is not plain lines. The count is kept, as every dry run asks for it."""
    note = cache_folder() / "lines" / digest_json([(digest_file(text.path), text.encoding) for text in texts])
    if not (note.exists() and note.read_text().endswith("\n")):
        if any(reader_of(text, refuse=False) for text in texts):
            return None
        count = sum(1 for text in texts for _ in text.lines())
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{count}\n")
    return int(note.read_text())


def check_multiway(source: Source) -> None:
    """Refuse the user's aligned files of three languages or more, if their lengths differ."""
    if len(source.languages) < 3 or len(paths := source.local_paths) < 2:
        return
    if source.parts[0].layout == ALIGNED:
        sides = [files_in(file.path) for file in source.local_files]
    else:
        sides = [[path for path in paths if shared_name(path, code)] for code in source.languages]
    counts = {_count_lines([Text(path, encoding=source.encoding) for path in side]) for side in sides}
    if len(counts - {None}) > 1 or (None in counts and source.parts[0].layout == ALIGNED):
        # The reader knows which lines count, and names the files.
        deque(read_rows(source, source.languages, complete=False, warn=lambda _: None), maxlen=0)
