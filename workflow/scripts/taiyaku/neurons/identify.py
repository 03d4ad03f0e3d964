"""Stage: find each language's neurons by activation probability entropy (LAPE; Tang et al., 2024)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.neurons import Lape
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.neurons.files import IDENTIFY, read_counts, write_neurons
from taiyaku.stats.resampling import Array

STAGE = Stage("identify_neurons", version=1)


class Selection(NamedTuple):
    neurons: dict[str, Array]
    """For every language, even one with no neuron, a mask [layers, width] of its own."""
    activity_threshold: float
    """A neuron is ranked only if its probability is above this in some language."""
    language_threshold: float
    """A selected neuron belongs to each language in which its probability is above this."""
    ranked: int
    selected: int


def entropy(probabilities: Array) -> Array:
    """From probabilities [languages, ...] to the entropy over languages; infinite where all are 0."""
    # Sorted, two neurons that differ only in the order of the languages tie exactly.
    ordered = np.sort(probabilities, axis=0)
    totals = ordered.sum(axis=0)
    shares = np.divide(ordered, totals, out=np.zeros_like(ordered), where=totals > 0)
    logarithms = np.log(shares, out=np.zeros_like(shares), where=shares > 0)
    return np.where(totals > 0, -(shares * logarithms).sum(axis=0), np.inf)


def _threshold(probabilities: Array, quantile: float) -> float:
    """Return the k-th smallest of all the probabilities, for k = round(quantile * their number)."""
    rank = round(quantile * probabilities.size)
    return float(np.partition(probabilities.ravel(), rank - 1)[rank - 1]) if rank else 0.0


def select_neurons(
    probabilities: Mapping[str, Array], settings: Lape, widths: Sequence[int] | None = None
) -> Selection:
    """Select from each language's probabilities [layers, width] that a neuron is active on a token."""
    stacked = np.stack(list(probabilities.values())).astype(np.float64)
    real = stacked[:, np.arange(stacked.shape[-1]) < np.array(widths)[:, None]] if widths else stacked
    activity = _threshold(real, settings.activity_quantile)
    bar = _threshold(real, settings.language_quantile)

    ranked = np.flatnonzero((stacked > activity).any(axis=0))
    # Among equals, the lower layer and then the lower number comes first.
    order = np.argsort(entropy(stacked).ravel()[ranked], kind="stable")
    chosen = ranked[order[: round(settings.share * real[0].size)]]
    selected = np.zeros(stacked[0].shape, dtype=bool)
    selected.flat[chosen] = True

    neurons = {language: selected & (own > bar) for language, own in zip(probabilities, stacked, strict=True)}
    return Selection(neurons, activity, bar, len(ranked), len(chosen))


class StageSettings(Settings):
    languages: list[str]
    lape: Lape


def run(settings: StageSettings, job: Job) -> Facts:
    counts = {name: read_counts(job.input("counts") / name, IDENTIFY) for name in settings.languages}
    widths = counts[settings.languages[0]].widths
    selection = select_neurons(
        {name: each.probabilities for name, each in counts.items()}, settings.lape, widths
    )
    write_neurons(job.out, selection.neurons)
    layers, width = counts[settings.languages[0]].active.shape
    return selection._asdict() | {
        "neurons": {name: int(mask.sum()) for name, mask in selection.neurons.items()},
        "tokens": {name: each.tokens for name, each in counts.items()},
        "layers": layers,
        "width": width,
        **({"all": sum(widths)} if widths else {}),
    }
