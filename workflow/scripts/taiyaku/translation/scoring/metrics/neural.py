"""The metrics whose segments a model has scored, in a stage of its own."""

from taiyaku.stats.resampling import percentage
from taiyaku.translation.scoring.metrics.metric import Counts, Measure, Metric, Outputs, References


def _comet(_: References) -> Measure:
    def measure(outputs: Outputs) -> Counts:
        signature, scores = outputs.model_scores["comet"]
        return Counts(signature, [[score, 1] for score in scores])

    return measure


COMET = Metric(
    "comet",
    "COMET",
    _comet,
    percentage,
    citations=("rei2020",),
    caption="{model}",
    system_rank=3,
    sentence_rank=2,
    rounding=1e-5,  # A segment's score moves by up to about 1e-6 with the padding of its batch.
    runs_model=True,
)
