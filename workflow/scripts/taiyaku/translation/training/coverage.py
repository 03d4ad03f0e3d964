"""Stage: see whether each starting model's tokenizer can write the languages, before anything trains."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Row
from taiyaku.models.files.tokenizer import Tokenizer

STAGE = Stage("coverage", version=1)

SAMPLE_SIZE = 2000
_NOTABLE_SHARE = 0.005


class Coverage(NamedTuple):
    model: str
    language: str
    tokens: int
    unknown: int
    characters: int
    """Without white space."""
    lost: int
    """The characters that decoding does not give back. Some tokenizers drop them without a token."""

    @property
    def worst_share(self) -> float:
        return max(self.unknown / max(self.tokens, 1), self.lost / max(self.characters, 1))

    def __str__(self) -> str:
        return (
            f"{self.unknown:,} of its {self.tokens:,} tokens for a sample of the corpus are unknown, and"
            f" {self.lost:,} of the {self.characters:,} characters are lost"
        )

    def cells(self) -> list[str]:
        tokens, characters = max(self.tokens, 1), max(self.characters, 1)
        shares = (f"{share:.1%}" for share in (self.unknown / tokens, self.lost / characters))
        return [self.model, self.language, f"{self.tokens / characters:.2f}", *shares]


HEADER = ("Model", "Language", "Tokens per character", "Unknown tokens", "Characters lost")


def _characters(text: str) -> Counter[str]:
    # A tokenizer that folds case or width still writes the language.
    return Counter("".join(unicodedata.normalize("NFKC", text).casefold().split()))


def coverage(
    tokenizer: Tokenizer, model: str, rows: Sequence[Row], languages: Sequence[str]
) -> Iterator[Coverage]:
    unknown = tokenizer.unknown()
    for side, language in enumerate(languages):
        texts = [text for row in rows if (text := row.sides[side])]
        encoded = [ids[len(tokenizer.start) :] for ids in tokenizer.encode(texts)]
        known = [[token for token in ids if token != unknown] for ids in encoded]
        written = list(map(_characters, texts))
        lost = sum(
            (ours - _characters(tokenizer.decode(ids))).total()
            for ours, ids in zip(written, known, strict=True)
        )
        tokens = sum(map(len, encoded))
        yield Coverage(
            model,
            language,
            tokens,
            tokens - sum(map(len, known)),
            sum(each.total() for each in written),
            lost,
        )


def by_language(samples: Iterable[Coverage]) -> list[Coverage]:
    """Add up the samples of several corpora."""
    counts = defaultdict(list)
    for each in dict.fromkeys(samples):
        counts[each.model, each.language].append(each[2:])
    return [Coverage(*key, *map(sum, zip(*each, strict=True))) for key, each in counts.items()]


def refusal(found: Coverage, limit: float) -> str | None:
    if found.worst_share <= limit:
        return None
    return (
        f"the tokenizer of {found.model} cannot write {found.language}: "
        f"{found}. Start from a model that knows"
        f" the language, or to go on anyway raise translation.max_unknown from {limit:g}"
    )


class StageSettings(Settings):
    max_unknown: float
    models: list[str]
    """The name of each folder after --models, whose corpus is in the same place after --corpora."""


def run(settings: StageSettings, job: Job) -> Facts:
    samples, open_tokenizer = list[Coverage](), cache(Tokenizer)
    for name, model, folder in zip(settings.models, job.inputs["models"], job.inputs["corpora"], strict=True):
        corpus = Corpus(folder)
        sample = list(islice(corpus.rows(), 0, None, len(corpus) // SAMPLE_SIZE + 1))
        samples += coverage(open_tokenizer(model), name, sample, corpus.languages)
    for each in (found := by_language(samples)):
        if reason := refusal(each, settings.max_unknown):
            raise UserError(f"translation.model: {reason}")
    warnings = [
        f"the tokenizer of {each.model} cannot write all of {each.language}: {each}"
        for each in found
        if each.worst_share >= _NOTABLE_SHARE
    ]
    return {"coverage": [each._asdict() for each in found], "warnings": warnings}
