"""The table of metrics, and the measuring of a test set's systems with those that were chosen."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence

from taiyaku.config.base import language_pair
from taiyaku.translation.scoring.measurement import Measurement, SegmentScores
from taiyaku.translation.scoring.metrics import faults, fidelity, neural, ngrams
from taiyaku.translation.scoring.metrics.metric import Metric, Outputs, References, present

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        ngrams.BLEU,
        ngrams.CHRF,
        neural.COMET,
        faults.EMPTY,
        faults.COPY,
        faults.OFF_TARGET,
        faults.NORMALISATION,
        fidelity.CHANGED_PLACEHOLDERS,
        fidelity.CHANGED_NUMBERS,
        fidelity.REPEATS,
        faults.TRUNCATED,
        faults.UNANSWERED,
    )
}
FAULTS = [name for name, metric in METRICS.items() if metric.counts_faults]


def quality_metrics(names: Iterable[str] = METRICS) -> list[Metric]:
    """Return each of these metrics once, in their order, without the rates of faults."""
    return [METRICS[name] for name in dict.fromkeys(names) if name not in FAULTS]


def reported_metrics(chosen: Iterable[str]) -> list[Metric]:
    """The rates of faults come last, whether or not they were chosen."""
    return [*quality_metrics(chosen), *(METRICS[name] for name in FAULTS)]


class Scorer:
    """Measures any number of systems on one test set, whose references it tokenises once."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[str | Sequence[str]],
        direction: str,
        metrics: Sequence[str],
        bleu_tokenizer: str | None = None,
    ) -> None:
        """`references` has one or several for each segment."""
        if not references or len(sources) != len(references):
            raise ValueError(f"cannot score {len(sources)} sources against {len(references)} references")
        self._segments = len(references)
        texts = list(map(present, references))
        self._digest = hashlib.sha256(json.dumps([list(sources), texts]).encode()).hexdigest()
        shared = References(sources, texts, language_pair(direction), bleu_tokenizer)
        self._measures = {metric.name: metric.prepare(shared) for metric in reported_metrics(metrics)}

    def measure(
        self,
        hypotheses: Sequence[str],
        documents: Sequence[str | None] | None = None,
        truncated: Sequence[bool] | None = None,
        model_scores: Mapping[str, SegmentScores] | None = None,
        unanswered: Sequence[bool] | None = None,
    ) -> Measurement:
        if len(hypotheses) != self._segments:
            raise ValueError(f"{len(hypotheses)} hypotheses for {self._segments} references")
        told = {faults.TRUNCATED.name: truncated, faults.UNANSWERED.name: unanswered}
        flags = {name: each for name, each in told.items() if each is not None}
        outputs = Outputs(hypotheses, flags, model_scores or {})
        counts = {
            name: measure(outputs)
            for name, measure in self._measures.items()
            if name in flags or not METRICS[name].needs_decoder
        }
        statistics = {name: each.statistics for name, each in counts.items() if each.statistics is not None}
        for name, rows in statistics.items():
            if len(rows) != self._segments:
                raise ValueError(f"{name} measured {len(rows)} of {self._segments} hypotheses")
        signatures = {name: each.signature for name, each in counts.items()}
        return Measurement(self._digest, list(documents or [None] * self._segments), signatures, statistics)
