"""Rows with a text for each language, as stages hand them to each other: a folder of Parquet shards."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.data.digests import ROWS_DIGEST

ROWS_PER_BATCH = 20_000
BATCHES_PER_SHARD = 25

Row = tuple[str | None, ...]
"""A text for each language, and then the notes, as a `Pair` has them."""
_NOTES = ("document", "direction", "planted")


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

    @property
    def preview(self) -> str:
        """The start of both sides, on one line. After cleaning, a pair's number is not its line's."""
        return " / ".join(f"{side[:40]!r}{'...' * (len(side) > 40)}" for side in (self.first, self.second))


def write_corpus(rows: Iterable[Row], folder: Path, languages: Sequence[str]) -> int:
    """Write the rows, and return their number. The same rows always give the same digest."""
    schema = pa.schema([(name, pa.string()) for name in (*languages, *_NOTES)])
    remaining = iter(rows)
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
        self.languages = [name for name in self._shards[0].schema_arrow.names if name not in _NOTES]
        """In the order in which they were written."""

    def __len__(self) -> int:
        return sum(shard.metadata.num_rows for shard in self._shards)

    def rows(self, languages: Sequence[str], start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """Stream rows start to stop, with the texts of `languages` in that order."""
        columns, position = [*languages, *_NOTES], 0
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
        return map(Pair._make, self.rows(languages, start, stop))

    def direction(self, source: str, target: str) -> list[Pair]:
        """Return the pairs that serve one direction, source first."""
        wanted = (None, f"{source}-{target}")
        return [pair for pair in self.pairs((source, target)) if pair.direction in wanted]


def sentence_key(text: str) -> str:
    """Return what two sentences share when they differ only in case, character width or white space."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
