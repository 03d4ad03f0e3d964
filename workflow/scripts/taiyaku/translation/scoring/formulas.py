"""Each metric's score from summed statistics, for thousands of resamples at once.

sacreBLEU scores one row at a time. These are its formulas at their default settings, and a test holds them
equal to it.
"""

import numpy as np

from taiyaku.config.scoring import RATES
from taiyaku.stats.resampling import Array, Formula, percentage

CHRF_BETA = 2


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)


def bleu(sums: Array) -> Array:
    """Columns: output length, reference length, matching 1- to 4-grams, output 1- to 4-grams."""
    length, reference_length, matches, totals = sums[:, 0], sums[:, 1], sums[:, 2:6], sums[:, 6:]
    # Exponential smoothing: the nth order without a match gets 1 / 2**n of one.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    precision = _ratio(smoothed, totals).prod(axis=1) ** 0.25
    brevity_penalty = np.exp(np.minimum(0, 1 - _ratio(reference_length, length)))
    return 100 * brevity_penalty * precision * matches.any(axis=1)


def chrf(sums: Array) -> Array:
    """Columns, for each order of character n-grams: those in the output, in the reference, and in both."""
    in_output, in_reference, matches = sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]
    orders = ((in_output > 0) & (in_reference > 0)).sum(axis=1)
    precision = _ratio(_ratio(matches, in_output).sum(axis=1), orders)
    recall = _ratio(_ratio(matches, in_reference).sum(axis=1), orders)
    return 100 * _ratio((1 + CHRF_BETA**2) * precision * recall, CHRF_BETA**2 * precision + recall)


FORMULAS: dict[str, Formula] = {"bleu": bleu, "chrf": chrf, **dict.fromkeys(("comet", *RATES), percentage)}
