"""Sentence pairs as stages hand them to each other: a folder of Parquet shards."""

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


def write_pairs(pairs: Iterable[Pair], folder: Path, languages: Sequence[str]) -> int:
    """Write the pairs, and return their number. The same pairs always give the same digest."""
    schema = pa.schema([(name, pa.string()) for name in (*languages, *Pair._fields[2:])])
    remaining = iter(pairs)
    count, rows = 0, hashlib.sha256(json.dumps(schema.names).encode())
    batch = list(islice(remaining, ROWS_PER_BATCH))
    while True:
        shard = count // (ROWS_PER_BATCH * BATCHES_PER_SHARD)
        with pq.ParquetWriter(folder / f"pairs-{shard:05}.parquet", schema, compression="zstd") as writer:
            for _ in range(BATCHES_PER_SHARD):
                if batch:
                    writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
                    rows.update(json.dumps(batch).encode())
                    count += len(batch)
                    batch = list(islice(remaining, ROWS_PER_BATCH))
        if not batch:
            (folder / ROWS_DIGEST).write_text(rows.hexdigest())
            return count


def _shards(folder: Path) -> list[pq.ParquetFile]:
    paths = sorted(folder.glob("pairs-*.parquet"))
    if not paths:
        raise FileNotFoundError(f"{folder} holds no sentence pairs")
    return [pq.ParquetFile(path) for path in paths]


def count_pairs(folder: Path) -> int:
    return sum(shard.metadata.num_rows for shard in _shards(folder))


def stored_languages(folder: Path) -> list[str]:
    """Return the languages in the order in which they were written."""
    return [name for name in _shards(folder)[0].schema_arrow.names if name not in Pair._fields[2:]]


def read_pairs(
    folder: Path, languages: Sequence[str], start: int = 0, stop: int | None = None
) -> Iterator[Pair]:
    """Stream rows start to stop, with the sides in the order of `languages`."""
    columns = [*languages, *Pair._fields[2:]]
    position = 0
    for shard in _shards(folder):
        for group in range(shard.num_row_groups):
            size = shard.metadata.row_group(group).num_rows
            low, high = max(start - position, 0), size if stop is None else min(stop - position, size)
            if low < high:
                table = shard.read_row_group(group, columns=columns).slice(low, high - low)
                yield from map(Pair, *(table[name].to_pylist() for name in columns))
            position += size


def read_direction(folder: Path, source: str, target: str) -> list[Pair]:
    """Return the pairs that serve one direction, source first."""
    wanted = (None, f"{source}-{target}")
    return [pair for pair in read_pairs(folder, (source, target)) if pair.direction in wanted]


def sentence_key(text: str) -> str:
    """Return what two sentences share when they differ only in case, character width or white space."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
