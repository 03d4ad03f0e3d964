"""Rows with a text for each language, as stages hand them to each other: a folder of Parquet shards."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.data.digests import ROWS_DIGEST

ROWS_PER_BATCH = 20_000
BATCHES_PER_SHARD = 25

Row = tuple[Any, ...]
"""A text for each language, and then the notes, as a `Pair` has them."""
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


def write_corpus(rows: Iterable[Row], folder: Path, languages: Sequence[str], *, others: bool = False) -> int:
    """Write the rows, and return their number. The same rows always give the same digest."""
    columns = [(name, pa.string()) for name in (*languages, *_NOTES)]
    columns += [(language + _OTHERS, pa.list_(pa.string())) for language in languages if others]
    schema = pa.schema(columns)
    remaining = (row[: len(columns)] for row in rows)
    count, digest = 0, hashlib.sha256(json.dumps(schema.names).encode())
    batch = list(islice(remaining, ROWS_PER_BATCH))
    while True:
        shard = count // (ROWS_PER_BATCH * BATCHES_PER_SHARD)
        with pq.ParquetWriter(folder / f"pairs-{shard:05}.parquet", schema, compression="zstd") as writer:
            for _ in range(BATCHES_PER_SHARD):
                if batch:
                    writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
                    digest.update(json.dumps(batch).encode())
                    count += len(batch)
                    batch = list(islice(remaining, ROWS_PER_BATCH))
        if not batch:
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

    def rows(self, languages: Sequence[str], start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """Stream rows start to stop, with the texts of `languages` in that order."""
        columns, position = [*languages, *_NOTES], 0
        columns += [language + _OTHERS for language in languages if self._has_others]
        for shard in self._shards:
            for group in range(shard.num_row_groups):
                size = shard.metadata.row_group(group).num_rows
                low, high = max(start - position, 0), size if stop is None else min(stop - position, size)
                if low < high:
                    table = shard.read_row_group(group, columns=columns).slice(low, high - low)
                    yield from zip(*(table[name].to_pylist() for name in columns), strict=True)
                position += size

    def pairs(self, languages: Sequence[str], start: int = 0, stop: int | None = None) -> Iterator[Pair]:
        """Stream two of the languages."""
        return starmap(Pair, self.rows(languages, start, stop))

    def direction(self, source: str, target: str) -> list[Pair]:
        """Return the pairs that serve one direction, source first."""
        wanted = (None, f"{source}-{target}")
        return [pair for pair in self.pairs((source, target)) if pair.direction in wanted]


def sentence_key(text: str) -> str:
    """Return what two sentences share when they differ only in case, character width or white space."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
