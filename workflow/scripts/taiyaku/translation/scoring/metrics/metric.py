"""What a metric is: statistics for each segment, a formula from their sums to a score, and a signature.

To add one, write a module that makes a `Metric`, and list that in `table.METRICS`. Whatever reads scores
imports the table, so import a slow library inside `prepare`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from taiyaku.stats.resampling import Formula
from taiyaku.translation.scoring.measurement import SegmentScores

NOTABLE_RATE = 5.0
"""From this percentage a fault is shown, and a control whose outputs are cut off carries no verdict."""


class References(NamedTuple):
    """One test set in one direction."""

    sources: Sequence[str]
    texts: Sequence[Sequence[str]]
    """For each segment, one or more."""
    languages: tuple[str, str]
    """The source's and the target's."""
    bleu_tokenizer: str | None

    @property
    def most(self) -> int:
        return max(map(len, self.texts))

    def column(self, number: int) -> list[str]:
        """Return each segment's reference of that number, or its first if it has fewer."""
        return [texts[number if number < len(texts) else 0] for texts in self.texts]


def present(references: str | Sequence[str]) -> list[str]:
    """A blank reference is a missing one, unless the segment has no other."""
    texts = [references] if isinstance(references, str) else references
    return [text for text in texts if text.strip()] or [texts[0]]


def counted(references: Sequence[Sequence[str]]) -> str:
    """Say how many a segment has, as sacreBLEU's signature does."""
    counts = set(map(len, references))
    return f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}"


class Outputs(NamedTuple):
    """One system's translations of a test set."""

    hypotheses: Sequence[str]
    flags: Mapping[str, Sequence[bool]]
    """What their decoder said of each, by the name of the metric that counts it."""
    model_scores: Mapping[str, SegmentScores]
    """By name, for each metric that runs a model."""


class Counts(NamedTuple):
    signature: str
    """All that decides the score, as `key:value|key:value`."""
    statistics: list[list[float]] | None
    """A row for each segment, or None where a note in the signature says why there is no score."""


Measure = Callable[[Outputs], Counts]


class Metric(NamedTuple):
    """Scores run from 0 to 100, and higher is better unless the metric counts faults."""

    name: str
    """In configs, `--metrics` and result files."""
    label: str
    """As a reader knows it."""
    prepare: Callable[[References], Measure]
    """Does once what all the systems of a test set share."""
    formula: Formula
    libraries: tuple[str, ...] = ()
    """The distributions whose upgrade must measure every system again."""
    citations: tuple[str, ...] = ()
    """Keys of report/paper/references.yaml."""
    caption: str = ""
    """What a table says of the settings that can double its scores. Braces hold keys of the signature."""
    system_rank: int = 0
    """Of a study's metrics, the highest in this chooses the system to recommend."""
    sentence_rank: int = 0
    """Of a study's metrics, the highest in this chooses the example sentences."""
    rounding: float = 0
    """Statistics that differ by this share count as equal, or a few real differences would seem many."""
    counts_faults: bool = False
    """It is a share of faulty outputs, which is always reported, and which no claim rests on."""
    needs_decoder: bool = False
    """Only the decoder can tell, so plain files of outputs lack it."""
    runs_model: bool = False
    """A stage of the same name scores each segment first, and `measure` takes its output by that flag."""
