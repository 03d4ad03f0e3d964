"""Each sentence's tokens, stored once, and documents put together from them without tokenising again."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from taiyaku.config.base import fill
from taiyaku.data.corpus import ROWS_PER_BATCH, read_pairs
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.translation.joining import ends_visibly

SENTENCES = "sentences.parquet"

_IDS = pa.large_list(pa.int32())
# Each side as it starts a document, and as it follows the other side and a space. The latter is null where
# the other side's end could change its tokens.
_COLUMNS = ("first", "second", "first_after_space", "second_after_space")
_NOTHING = -1


def _following(texts: Sequence[str], tokenizer: Tokenizer) -> list[list[int]]:
    """Return the ids of a space and each text, in the middle of a document."""
    # Alone, the text could be given a second space.
    word, *rows = tokenizer.encode(["a", *(f"a {text}" for text in texts)])
    return [ids[len(word) :] for ids in rows]


def _both_ways(texts: Sequence[str], tokenizer: Tokenizer) -> tuple[list[list[int]], list[list[int]]]:
    """Return the ids of each text alone, and after a space. These differ only in the first word."""
    alone = tokenizer.encode(texts)
    heads = [head if ends_visibly(head := text.partition(" ")[0]) else text for text in texts]
    distinct = list(set(heads))
    after_space = dict(zip(distinct, _following(distinct, tokenizer), strict=True))
    partial = list({head for head, text in zip(heads, texts, strict=True) if head != text})
    sizes = dict(zip(partial, map(len, tokenizer.encode(partial)), strict=True))
    return alone, [
        after_space[head] + ids[sizes.get(head, len(ids)) :] for head, ids in zip(heads, alone, strict=True)
    ]


def write_sentences(corpus: Path, languages: Sequence[str], tokenizer: Tokenizer, path: Path) -> None:
    """Tokenise the corpus. Ask `joins_at_spaces` first."""
    pairs = read_pairs(corpus, languages)
    schema = pa.schema([(name, _IDS) for name in _COLUMNS])
    with pq.ParquetWriter(path, schema, compression="zstd", write_statistics=False) as writer:
        while batch := list(islice(pairs, ROWS_PER_BATCH)):
            sides = [pair.first for pair in batch], [pair.second for pair in batch]
            columns = {}
            for name, texts, others in zip(_COLUMNS[:2], sides, sides[::-1], strict=True):
                alone, following = _both_ways(texts, tokenizer)
                unsure = np.array([not ends_visibly(other) for other in others])
                columns[name] = pa.array(alone, _IDS)
                columns[f"{name}_after_space"] = pa.array(following, _IDS, mask=unsure)
            writer.write_table(pa.table(columns, schema=schema))


def joinable_templates(languages: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Return the templates that stored sentences can fill, each with the columns of its two parts."""
    first, second = (f"{{{language}}}" for language in languages)
    return {
        first: (0, _NOTHING),
        second: (1, _NOTHING),
        f"{first} {second}": (0, 3),
        f"{second} {first}": (1, 2),
    }


def joined_documents(
    path: Path,
    corpus: Path,
    languages: Sequence[str],
    templates: Sequence[Sequence[str]],
    assigned: np.ndarray,
    tokenizer: Tokenizer,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield just what `encoded_documents` does, for templates that are all joinable."""
    listed = [template for share in templates for template in share]
    columns = np.array([joinable_templates(languages)[template] for template in listed])
    share_sizes = np.array(list(map(len, templates)))
    stored, start = pq.ParquetFile(path), 0
    for group in range(stored.num_row_groups):
        table = stored.read_row_group(group, use_threads=False)
        size = len(table)
        shares = assigned[start : start + size]
        # For each document: its pair's row, and its template's place in `listed`.
        rows = np.repeat(np.arange(size), share_sizes[shares])
        kinds = (share_sizes.cumsum()[shares] - share_sizes[shares].cumsum())[rows] + np.arange(len(rows))

        # A document is three of these pieces: its start, what follows a space or nothing, and an EOS.
        pieces = pa.concat_arrays(
            [*(column.combine_chunks() for column in table.columns), pa.array([[], [tokenizer.eos]], _IDS)]
        )
        empty, end = len(pieces) - 2, len(pieces) - 1
        chosen = np.full((len(rows), 3), end)
        chosen[:, :2] = np.where(columns[kinds] == _NOTHING, empty, columns[kinds] * size + rows[:, None])

        unsure = np.flatnonzero(pieces.is_null().to_numpy(zero_copy_only=False)[chosen[:, 1]])
        if unsure.size:
            pairs = list(read_pairs(corpus, languages, start, start + size))
            texts = [
                fill(listed[kind], {languages[0]: pairs[row].first, languages[1]: pairs[row].second})
                for kind, row in zip(kinds[unsure], rows[unsure], strict=True)
            ]
            chosen[unsure, 0], chosen[unsure, 1] = len(pieces) + np.arange(unsure.size), empty
            pieces = pa.concat_arrays([pieces, pa.array(tokenizer.encode(texts), _IDS)])
        joined = pieces.take(chosen.ravel())
        yield joined.flatten().to_numpy(), np.diff(joined.offsets.to_numpy()[::3])
        start += size
