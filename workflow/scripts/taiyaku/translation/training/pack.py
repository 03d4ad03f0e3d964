"""Stage: write the corpora in one format and mixture, as shuffled tokens. No text is held in memory."""

import json
import os
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice, repeat
from pathlib import Path
from random import Random

import numpy as np
from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import Share
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import LAYOUT, TOKEN_TYPE, TOKENS
from taiyaku.translation.training.documents import Writer
from taiyaku.translation.training.mixture import (
    BLOCK_SOURCES,
    MIXTURE,
    Stratum,
    by_corpus,
    draw_copies,
    tokens_by_language,
    wanted_tokens,
)

STAGE = Stage("pack", version=1, disposable=True)

_DOCUMENTS_AT_ONCE = 10_000

_CHARACTERS_AT_ONCE, _TOKENS_AT_ONCE = 2_000_000, 2_000_000


class StageSettings(Settings):
    languages: tuple[str, ...]
    documents: list[Share]
    block_size: int
    seed: int
    shares: list[float | None] = Field([None])
    """Of each folder after --corpus."""
    temperature: float = 1.0

    @property
    def is_mixture(self) -> bool:
        return len(self.shares) > 1 or self.temperature != 1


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
    raise UserError(
        "there are too few pairs to keep the documents of each pair apart; give more text, or lower the "
        "`share` of a tiny corpus"
    )


class _Tokenised:
    """The documents of some corpora in a file, in their order. Only a few numbers for each stay in memory."""

    def __init__(
        self, corpora: Sequence[Path], settings: StageSettings, tokenizer: Tokenizer, rng: np.random.Generator
    ) -> None:
        self._folders, self._settings, self._tokenizer = corpora, settings, tokenizer
        self._rng, self._draw = rng, Random(settings.seed)
        self._owners, self._lengths, self._kinds = array("I"), array("I"), array("I")
        self._numbers: dict[tuple[int, tuple[str, ...]], int] = {}
        """Of each corpus's sets of languages."""
        self.rows_by_share = np.zeros(len(settings.documents), int)
        self.unwritten = 0
        """The rows that no template fits."""

    def _documents(self, number: int, corpus: Corpus) -> Iterator[str]:
        shares, hub, languages = self._settings.documents, self._settings.languages[0], corpus.languages
        writers = [Writer(each, languages, hub, self._tokenizer.without_bos, self._draw) for each in shares]
        assigned = assign_shares(len(corpus), [each.share for each in shares], self._rng)
        self.rows_by_share += np.bincount(assigned, minlength=len(shares)) * (len(languages) > 1)
        for row, share in zip(corpus.rows(), assigned.data, strict=True):
            if not (documents := list(writers[share].documents(row))):
                self.unwritten += 1
                continue
            self._owners.extend([len(self._kinds)] * len(documents))
            kind = number, tuple(compress(languages, row.sides))
            self._kinds.append(self._numbers.setdefault(kind, len(self._numbers)))
            yield from documents

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            for number, folder in enumerate(self._folders):
                before, texts = len(self._owners), self._documents(number, Corpus(folder))
                while batch := _some(texts):
                    documents = [[*ids, self._tokenizer.eos] for ids in self._tokenizer.encode(batch)]
                    file.write(np.fromiter(chain.from_iterable(documents), TOKEN_TYPE).tobytes())
                    self._lengths.extend(map(len, documents))
                if len(self._owners) == before:
                    raise UserError(
                        f"translation.formats: no template fits the languages of a row of {folder}"
                    )

    @property
    def owners(self) -> np.ndarray:
        """The row of each document."""
        return np.asarray(self._owners)

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(self._lengths)

    @property
    def corpora(self) -> np.ndarray:
        """The corpus of each document."""
        return np.array([corpus for corpus, _ in self._numbers], np.uint16)[self._kinds][self.owners]

    def mixed(self) -> tuple[np.ndarray, Facts]:
        """Return the documents of the mixture, some of them several times, and its description."""
        settings, kinds, hub = self._settings, np.asarray(self._kinds), self._settings.languages[0]
        lengths = np.bincount(self.owners, self.lengths).astype(np.int64)
        members = np.split(np.argsort(kinds, kind="stable"), np.bincount(kinds).cumsum()[:-1])
        strata = [
            Stratum(*kind, lengths[rows].sum()) for kind, rows in zip(self._numbers, members, strict=True)
        ]
        wanted = wanted_tokens(strata, settings.shares, settings.temperature, hub)
        copies, drawn = np.zeros(len(kinds), np.uint32), []
        for stratum, rows, tokens in zip(strata, members, wanted, strict=True):
            copies[rows] = draw_copies(lengths[rows], tokens, self._rng)
            drawn.append(stratum._replace(tokens=copies[rows] @ lengths[rows]))
        given = by_corpus(strata, [each.tokens for each in drawn])
        for folder, tokens, got in zip(self._folders, by_corpus(strata, wanted), given, strict=True):
            if abs(got - tokens) > tokens / 2 or not got:
                raise UserError(
                    f"translation.corpora: {folder.name} is to give {tokens:,} "
                    "tokens, and the nearest that its "
                    f"whole documents come to is {got:,}; raise its share, or cut the documents shorter"
                )
        described = {
            "held": by_corpus(strata, [each.tokens for each in strata]),
            "wanted": by_corpus(strata, wanted),
            "held_by_language": tokens_by_language(strata, hub),
            "packed_by_language": tokens_by_language(drawn, hub),
        }
        return np.repeat(np.arange(len(self.owners), dtype=np.uint32), copies[self.owners]), described


def _some(texts: Iterator[str]) -> list[str]:
    batch, characters = [], 0
    for text in islice(texts, _DOCUMENTS_AT_ONCE):
        batch.append(text)
        if (characters := characters + len(text)) >= _CHARACTERS_AT_ONCE:
            break
    return batch


def _stretches(order: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    for first in range(0, len(order), _DOCUMENTS_AT_ONCE):
        chosen = order[first : first + _DOCUMENTS_AT_ONCE]
        yield from np.array_split(chosen, min(len(chosen), 1 + int(lengths[chosen].sum()) // _TOKENS_AT_ONCE))


def _write_in_order(source: Path, lengths: np.ndarray, order: np.ndarray, target: Path) -> None:
    ends = lengths.cumsum(dtype=np.int64) * TOKEN_TYPE.itemsize
    # Read, not mapped: each page of a map would cost a fault, and count as this job's memory.
    with source.open("rb") as unshuffled, target.open("wb") as file:
        for chosen in _stretches(order, lengths):
            sizes = lengths[chosen].astype(np.int64) * TOKEN_TYPE.itemsize
            starts = (ends[chosen] - sizes).tolist()
            file.write(b"".join(map(os.pread, repeat(unshuffled.fileno()), sizes.tolist(), starts)))


def _block_sources(documents: _Tokenised, order: np.ndarray, tokens: int, size: int) -> np.ndarray:
    corpora, lengths, done = documents.corpora, documents.lengths, 0
    counts = np.zeros((tokens // size + 1, corpora.max() + 1), np.min_scalar_type(size))
    for chosen in _stretches(order, lengths):
        sources = np.repeat(corpora[chosen], lengths[chosen])
        np.add.at(counts, (np.arange(done, done := done + len(sources)) // size, sources), 1)
    return counts[:-1]


def pack_corpora(corpora: Sequence[Path], settings: StageSettings, tokenizer: Tokenizer, out: Path) -> Facts:
    """Write the corpora as documents, shuffled and end to end. Documents in one block see each other."""
    rng, size = np.random.default_rng(settings.seed), settings.block_size
    out.mkdir(exist_ok=True)
    documents, unshuffled = _Tokenised(corpora, settings, tokenizer, rng), out / "unshuffled.bin"
    documents.write(unshuffled)
    chosen, mixture = documents.mixed() if settings.is_mixture else (slice(None), None)
    if (tokens := int(documents.lengths[chosen].sum(dtype=np.int64))) < size:
        names = " and ".join(map(str, corpora))
        raise UserError(f"{names} has {tokens} tokens, too few for one block; lower block_size from {size}")
    order = shuffle_apart(documents.owners[chosen], rng)
    if not isinstance(chosen, slice):
        order = chosen[order]
        (out / MIXTURE).write_text(json.dumps(mixture))
        np.save(out / BLOCK_SOURCES, _block_sources(documents, order, tokens, size))
    _write_in_order(unshuffled, documents.lengths, order, out / TOKENS)
    unshuffled.unlink()
    (out / LAYOUT).write_text(json.dumps({"block_size": size, "dtype": TOKEN_TYPE.str}))
    return {
        "pairs_by_share": documents.rows_by_share.tolist(),
        "unwritten": documents.unwritten,
        "documents": len(order),
        "tokens": tokens,
        "blocks": tokens // size,
        "tokens_beyond_last_block": tokens % size,
    } | ({"mixture": mixture} if mixture else {})


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))
    facts = {"train": pack_corpora(job.inputs["corpus"], settings, tokenizer, job.out / "train")}
    if dev := job.inputs.get("dev"):
        as_it_is = settings.model_copy(update={"shares": [None], "temperature": 1})
        facts["dev"] = pack_corpora(dev, as_it_is, tokenizer, job.out / "dev")
    unwritten = facts["train"]["unwritten"]
    warning = (
        f"{unwritten:,} rows lack a language that each template of {job.out.name} needs, and were left out"
    )
    return facts | {"warnings": [warning] * bool(unwritten)}
