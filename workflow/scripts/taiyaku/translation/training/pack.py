"""Stage: write the corpus in one format as shuffled tokens, without holding the text in memory."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings, fill
from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import Share
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import LAYOUT, TOKEN_TYPE, TOKENS

STAGE = Stage("pack", version=1, disposable=True)

_DOCUMENTS_AT_ONCE = 10_000

Batches = Iterator[tuple[np.ndarray, np.ndarray]]
"""Some documents at a time: their tokens end to end, each with its EOS, and their lengths."""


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


def _encoded_documents(
    corpus: Path,
    languages: Sequence[str],
    templates: Sequence[Sequence[str]],
    assigned: np.ndarray,
    tokenizer: Tokenizer,
) -> Batches:
    """Fill in the templates of each pair's share, and tokenise each document."""
    texts = (
        fill(template, {languages[0]: pair.first, languages[1]: pair.second})
        for pair, share in zip(Corpus(corpus).pairs(languages), assigned, strict=True)
        for template in templates[share]
    )
    while batch := list(islice(texts, _DOCUMENTS_AT_ONCE)):
        documents = [[*ids, tokenizer.eos] for ids in tokenizer.encode(batch)]
        yield np.fromiter(chain.from_iterable(documents), TOKEN_TYPE), np.fromiter(map(len, documents), int)


def _write_documents(batches: Batches, documents: int, path: Path) -> np.ndarray:
    """Write the tokens, and return where each document starts, then the total."""
    offsets, done = np.zeros(documents + 1, np.int64), 0
    with path.open("wb") as file:
        for tokens, lengths in batches:
            file.write(tokens.astype(TOKEN_TYPE, copy=False).tobytes())
            offsets[done + 1 : done + 1 + len(lengths)] = offsets[done] + lengths.cumsum()
            done += len(lengths)
    return offsets


def _write_in_order(source: Path, offsets: np.ndarray, order: np.ndarray, target: Path) -> None:
    # Read, not mapped: each page of a map would cost a fault, and count as this job's memory.
    with source.open("rb") as unshuffled, target.open("wb") as file:
        for first in range(0, len(order), _DOCUMENTS_AT_ONCE):
            chosen = order[first : first + _DOCUMENTS_AT_ONCE]
            starts, ends = offsets[chosen] * TOKEN_TYPE.itemsize, offsets[chosen + 1] * TOKEN_TYPE.itemsize
            documents = map(os.pread, repeat(unshuffled.fileno()), (ends - starts).tolist(), starts.tolist())
            file.write(b"".join(documents))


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
    assigned = assign_shares(len(Corpus(corpus)), [entry.share for entry in shares], rng)
    templates = [[tokenizer.without_bos(template) for template in entry.templates] for entry in shares]
    owners = np.repeat(
        np.arange(len(assigned), dtype=np.uint32), np.array(list(map(len, templates)))[assigned]
    )
    out.mkdir(exist_ok=True)
    unshuffled = out / "unshuffled.bin"
    batches = _encoded_documents(corpus, languages, templates, assigned, tokenizer)
    offsets = _write_documents(batches, len(owners), unshuffled)
    tokens = int(offsets[-1])
    if tokens < block_size:
        raise UserError(
            f"{corpus} has {tokens} tokens, too few for one block; lower block_size from {block_size}"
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


class StageSettings(Settings):
    languages: tuple[str, str]
    documents: list[Share]
    block_size: int
    seed: int


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))
    parts = {"train": job.input("corpus")} | ({"dev": job.input("dev")} if job.inputs.get("dev") else {})
    return {
        part: pack_pairs(
            corpus,
            settings.languages,
            settings.documents,
            tokenizer,
            settings.block_size,
            settings.seed,
            job.out / part,
        )
        for part, corpus in parts.items()
    }
