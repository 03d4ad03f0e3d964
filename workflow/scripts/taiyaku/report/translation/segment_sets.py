"""Translated test sets, as the explorer takes them."""

from collections.abc import Callable, Sequence

import numpy as np

from taiyaku.report.explorer import Item, ItemSet, Output, Outputs, Text, sample
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.metrics.metric import Metric, References, present
from taiyaku.translation.scoring.metrics.table import FAULTS, METRICS

Translated = Callable[[str], tuple[Sequence[str], Measurement]]
"""Gives a system's outputs, so that only one system's are held whole."""

HOW_TO_READ = (
    "Words in which the two outputs differ are marked, and underlined if a reference has them. A segment's"
    " score is rough, so trust the tests of whole sets."
)


def _outputs(
    hypotheses: Sequence[str], measured: Measurement, metric: Metric, places: Sequence[int]
) -> list[Output]:
    scores = {
        name: METRICS[name].formula(np.array([rows[place] for place in places], dtype=float))
        for name, rows in measured.statistics.items()
        if name == metric.name or name in FAULTS
    }
    own = scores.pop(metric.name)
    return [
        Output(hypotheses[place], float(own[row]), [name for name, rates in scores.items() if rates[row] > 0])
        for row, place in enumerate(places)
    ]


def segment_set(
    title: str,
    test: References,
    metric: Metric,
    systems: Sequence[str],
    translated: Translated,
    *,
    contrasted: Sequence[str] = (),
    sets: int = 1,
) -> ItemSet:
    """`sets` is the number that share the explorer."""
    source, target = test.languages
    places, note = sample([texts[0] for texts in test.texts], len(systems), sets)
    items = [
        Item(
            f"Segment {place + 1}",
            [
                Text("source", source, test.sources[place]),
                *(Text("reference", target, text, expected=True) for text in present(test.texts[place])),
            ],
        )
        for place in places
    ]
    outputs = [Outputs(name, _outputs(*translated(name), metric, places)) for name in systems]
    return ItemSet(title, metric.label, items, outputs, target, contrasted, note)
