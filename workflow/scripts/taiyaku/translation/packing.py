"""Write sentence pairs as one shuffled stream of tokens, in memory that does not hold the text."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from taiyaku.config.base import fill
from taiyaku.config.errors import UserError
from taiyaku.config.formats import Share
from taiyaku.config.job import Facts
from taiyaku.data.corpus import count_pairs, read_pairs
from taiyaku.models.examples import LAYOUT, TOKEN_TYPE, TOKENS
from taiyaku.models.tokenizer import Tokenizer

_DOCUMENTS_AT_ONCE = 10_000


def assign_shares(pairs: int, shares: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """Give each pair to exactly one share, at random and in the stated proportions: [pairs]."""
    bounds = np.round(np.cumsum([0, *shares]) / sum(shares) * pairs).astype(np.int64)
    return rng.permutation(np.repeat(np.arange(len(shares), dtype=np.uint16), np.diff(bounds)))


def shuffle_apart(owners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random order of the documents in which no two of one pair are neighbours."""
    order = np.arange(len(owners), dtype=np.uint32)
    rng.shuffle(order)
    # A shuffle leaves about one such meeting whatever the size, so a few swaps end them all.
    for _ in range(1000):
        placed = owners[order]
        meetings = np.flatnonzero(placed[1:] == placed[:-1])
        if not meetings.size:
            return order
        for place, other in zip(
            meetings + rng.integers(2), rng.integers(len(order), size=len(meetings)), strict=True
        ):
            order[[place, other]] = order[[other, place]]
    raise UserError("there are too few pairs to keep the documents of each pair apart")


def _write_documents(texts: Iterator[str], tokenizer: Tokenizer, path: Path) -> np.ndarray:
    """Write each document's tokens and an EOS, and return where each starts, then the total."""
    lengths = [np.zeros(1, dtype=np.int32)]
    with path.open("wb") as file:
        while batch := list(islice(texts, _DOCUMENTS_AT_ONCE)):
            documents = [[*ids, tokenizer.eos] for ids in tokenizer.encode(batch)]
            file.write(np.fromiter(chain.from_iterable(documents), dtype=TOKEN_TYPE).tobytes())
            lengths.append(np.fromiter(map(len, documents), dtype=np.int32))
    return np.concatenate(lengths).cumsum(dtype=np.int64)


def _write_in_order(source: Path, offsets: np.ndarray, order: np.ndarray, target: Path) -> None:
    with target.open("wb") as file:
        for first in range(0, len(order), _DOCUMENTS_AT_ONCE):
            chosen = order[first : first + _DOCUMENTS_AT_ONCE]
            starts, lengths = offsets[chosen], offsets[chosen + 1] - offsets[chosen]
            places = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
            # Mapped anew each time, so that the pages read so far stop counting as this job's memory.
            file.write(np.memmap(source, dtype=TOKEN_TYPE, mode="r")[places].tobytes())


def pack_pairs(
    corpus: Path,
    languages: Sequence[str],
    shares: Sequence[Share],
    tokenizer: Tokenizer,
    block_size: int,
    seed: int,
    out: Path,
) -> Facts:
    """Write the corpus as documents, shuffled and end to end. Documents in one block see each other."""
    rng = np.random.default_rng(seed)
    assigned = assign_shares(count_pairs(corpus), [entry.share for entry in shares], rng)
    templates = [[tokenizer.without_bos(template) for template in entry.templates] for entry in shares]
    texts = (
        fill(template, {languages[0]: pair.first, languages[1]: pair.second})
        for pair, share in zip(read_pairs(corpus, languages), assigned, strict=True)
        for template in templates[share]
    )
    out.mkdir(exist_ok=True)
    unshuffled = out / "unshuffled.bin"
    offsets = _write_documents(texts, tokenizer, unshuffled)
    tokens = int(offsets[-1])
    if tokens < block_size:
        raise UserError(
            f"{corpus} has {tokens} tokens, too few for one block; lower block_size from {block_size}"
        )
    owners = np.repeat(
        np.arange(len(assigned), dtype=np.uint32), np.array(list(map(len, templates)))[assigned]
    )
    _write_in_order(unshuffled, offsets, shuffle_apart(owners, rng), out / TOKENS)
    unshuffled.unlink()
    (out / LAYOUT).write_text(json.dumps({"block_size": block_size, "dtype": TOKEN_TYPE.str}))
    return {
        "pairs_by_share": np.bincount(assigned, minlength=len(shares)).tolist(),
        "documents": len(owners),
        "tokens": tokens,
        "blocks": tokens // block_size,
        "tokens_beyond_last_block": tokens % block_size,
    }
