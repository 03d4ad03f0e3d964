"""What the last token's neurons say about two instructions, and about each language's neurons."""

from collections.abc import Mapping

import numpy as np

from taiyaku.neurons.files import Dump
from taiyaku.stats.bootstrap import Array

PATTERNS = ("both_act", "both_nonact", "only_en_act", "only_tgt_act")


def patterns_per_layer(english: Dump, target: Dump) -> dict[str, Array]:
    """Return each pattern's number of neurons [layers], as the mean over pairs of prompts."""
    both, only_english, only_target = (
        np.bitwise_count(bits).sum(axis=-1).mean(axis=0)
        for bits in (english.bits & target.bits, english.bits & ~target.bits, target.bits & ~english.bits)
    )
    # Counted directly, this would include the bits that fill up a layer's last byte.
    neither = english.width - both - only_english - only_target
    return dict(zip(PATTERNS, (both, neither, only_english, only_target), strict=True))


def active_rates(dump: Dump) -> Array:
    """Return the share of the prompts on which each neuron is active, as [layers, width]."""
    return sum(dump.active(prompt).astype(np.int64) for prompt in range(len(dump.bits))) / len(dump.bits)


def language_shares(rates: Array, neurons: Mapping[str, Array]) -> dict[str, float | None]:
    """Average the rates [layers, width] over each language's neurons, layers pooled; None if it has none."""
    return {language: float(rates[mask].mean()) if mask.any() else None for language, mask in neurons.items()}
