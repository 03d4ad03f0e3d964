"""Rows with a text for each language, as stages hand them to each other: a folder of Parquet shards."""

import hashlib
import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import lru_cache
from itertools import chain, islice, repeat
from itertools import count as numbers
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from taiyaku.data.digests import ROWS_DIGEST

ROWS_PER_BATCH = 20_000
BATCHES_PER_SHARD = 25
_DOCUMENTS_CHARACTERS = 20_000_000

Link = tuple[int, int]
"""The places of a pair's two sides in a row."""

_ONE_PAIR = ((0, 1),)
_NOTES = ("document", "direction", "planted")
_OTHERS = "+"
"""After a language, it names the column of further references. Only a set that has some has the column."""


class Pair(NamedTuple):
    """Two sides, in the order of the languages that they were read with."""

    first: str
    second: str
    document: str | None = None
    """The document or dialogue that it comes from, where the data says."""
    direction: str | None = None
    """The only direction that it serves (WMT has a set for each), or None for both."""
    planted: str | None = None
    """The fault put here on purpose, in synthetic data."""
    first_others: Sequence[str] = ()
    """Further references in the first language. A blank one is missing."""
    second_others: Sequence[str] = ()

    @property
    def sides(self) -> tuple[str, str]:
        return self.first, self.second

    @property
    def others(self) -> tuple[Sequence[str], ...]:
        return self.first_others, self.second_others

    @property
    def texts(self) -> tuple[str, ...]:
        return self.first, self.second, *self.first_others, *self.second_others

    def turned(self) -> "Pair":
        return Pair(
            self.second,
            self.first,
            self.document,
            self.direction,
            self.planted,
            self.second_others,
            self.first_others,
        )

    @property
    def preview(self) -> str:
        """The start of both sides, on one line. After cleaning, a pair's number is not its line's."""
        return " / ".join(f"{side[:40]!r}{'...' * (len(side) > 40)}" for side in (self.first, self.second))


@lru_cache(4096)
def _links(present: Sequence[int]) -> Sequence[Link]:
    return [(present[0], other) for other in present[1:] or present]


class Row(NamedTuple):
    """The same text in one language, two or many."""

    sides: tuple[str | None, ...]
    """In the order of the languages that it was read with, and None where it lacks one."""
    document: str | None = None
    direction: str | None = None
    planted: str | None = None
    others: tuple[Sequence[str], ...] = ()
    """Each language's further references, if any has some."""

    @property
    def links(self) -> Sequence[Link]:
        """Its pairs: the first side that it has, with each other one. A lone side is paired with itself.

        These are what is filtered, counted and written, so a row counts like its pairs in separate corpora.
        """
        if None not in self.sides:
            return _ONE_PAIR if len(self.sides) == 2 else _links(range(len(self.sides)))
        return _links(tuple(place for place, side in enumerate(self.sides) if side is not None))

    @property
    def texts(self) -> tuple[str, ...]:
        return *(side for side in self.sides if side is not None), *chain(*self.others)

    def pair(self, link: Link) -> Pair:
        return Pair(self.sides[link[0]] or "", self.sides[link[1]] or "")

    def sifted(self, faults: Sequence[str | None], dropped: Counter[str]) -> "Row | None":
        """Take out, and count, each pair that has a fault. Return None if none is left."""
        if not any(faults):
            return self
        dropped.update(filter(None, faults))
        gone = {other for (_, other), fault in zip(self.links, faults, strict=True) if fault}
        sides = tuple(None if place in gone else side for place, side in enumerate(self.sides))
        return None if all(faults) else self._replace(sides=sides)


AnyRow = TypeVar("AnyRow", bound=Row | Pair)


def row_batches(rows: Iterable[AnyRow], languages: Sized, size: int) -> Iterator[list[AnyRow]]:
    """Monolingual rows may be whole books, so their batches also end at a number of characters."""
    remaining = iter(rows)
    while len(languages) > 1 and (batch := list(islice(remaining, size))):
        yield batch
    batch, characters = [], 0
    for row in remaining:
        batch.append(row)
        characters += len(row.sides[0] or "")
        if len(batch) == size or characters >= _DOCUMENTS_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def write_corpus(
    rows: Iterable[Row | Pair], folder: Path, languages: Sequence[str], *, others: bool = False
) -> int:
    """Write the rows, and return their number. The same rows always give the same digest."""
    columns = [(name, pa.string()) for name in (*languages, *_NOTES)]
    columns += [(language + _OTHERS, pa.list_(pa.string())) for language in languages if others]
    schema, none = pa.schema(columns), ((),) * len(languages)
    count, digest = 0, hashlib.sha256(json.dumps(schema.names).encode())
    batches = row_batches(rows, languages, ROWS_PER_BATCH)
    batch = next(batches, [])
    for shard in numbers():
        with pq.ParquetWriter(folder / f"pairs-{shard:05}.parquet", schema, compression="zstd") as writer:
            for _ in range(BATCHES_PER_SHARD):
                if flat := [
                    (*row.sides, row.document, row.direction, row.planted, *(row.others or none) * others)
                    for row in batch
                ]:
                    writer.write_table(pa.table(list(map(list, zip(*flat, strict=True))), schema=schema))
                    digest.update(json.dumps(flat).encode())
                    count += len(batch)
                    batch = next(batches, [])
        if not batch:
            break
    (folder / ROWS_DIGEST).write_text(digest.hexdigest())
    return count


class Corpus:
    """A stored corpus, SFT set or test set, in one language, two or many."""

    def __init__(self, folder: Path) -> None:
        self._shards = [pq.ParquetFile(path) for path in sorted(folder.glob("pairs-*.parquet"))]
        if not self._shards:
            raise FileNotFoundError(f"{folder} holds no sentence pairs")
        names = self._shards[0].schema_arrow.names
        self._has_others = names[-1].endswith(_OTHERS)
        self.languages = [name for name in names if name not in _NOTES and not name.endswith(_OTHERS)]
        """In the order in which they were written."""

    def __len__(self) -> int:
        return sum(shard.metadata.num_rows for shard in self._shards)

    @property
    def has_documents(self) -> bool:
        columns = (shard.read(["document"])["document"] for shard in self._shards)
        return any(column.null_count < len(column) for column in columns)

    def _tables(self, columns: Sequence[str], start: int, stop: int | None) -> Iterator[pa.Table]:
        position = 0
        for shard in self._shards:
            for group in range(shard.num_row_groups):
                size = shard.metadata.row_group(group).num_rows
                low, high = max(start - position, 0), size if stop is None else min(stop - position, size)
                if low < high:
                    yield shard.read_row_group(group, columns=columns).slice(low, high - low)
                position += size

    def rows(
        self, languages: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator[Row]:
        """Stream rows start to stop, with the texts of `languages` in that order, or else of its own."""
        languages = languages or self.languages
        held = [language for language in languages if language in self.languages]
        others = [language + _OTHERS for language in held if self._has_others]
        for table in self._tables([*held, *_NOTES, *others], start, stop):
            columns = defaultdict(lambda: repeat(None), table.to_pydict())
            parts = [zip(*(columns[name] for name in languages), strict=False)]
            parts += [columns[name] for name in _NOTES]
            if others:
                parts.append(
                    zip(*(columns.get(name + _OTHERS, repeat(())) for name in languages), strict=False)
                )
            yield from map(Row, *parts)

    def pairs(self, languages: Sequence[str], start: int = 0, stop: int | None = None) -> Iterator[Pair]:
        """Stream the rows that have both of two languages."""
        columns = [*languages, *_NOTES, *(language + _OTHERS for language in languages if self._has_others)]
        for table in self._tables(columns, start, stop) if set(languages) <= set(self.languages) else ():
            whole = table.filter(pc.and_(*(table[language].is_valid() for language in languages)))
            yield from map(Pair, *(whole[name].to_pylist() for name in columns))

    def links(self, start: int = 0, stop: int | None = None) -> Iterator[Pair]:
        """Stream the pairs of each row in turn."""
        return (row.pair(link) for row in self.rows(None, start, stop) for link in row.links)

    def direction(self, source: str, target: str) -> list[Pair]:
        """Return the pairs that serve one direction, source first."""
        wanted = (None, f"{source}-{target}")
        return [pair for pair in self.pairs((source, target)) if pair.direction in wanted]


def sentence_key(text: str) -> str:
    """Return what two sentences share when they differ only in case, character width or white space."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
