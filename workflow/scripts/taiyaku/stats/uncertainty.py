"""Student's t for an estimate whose error has several independent sources, each seen in a small sample."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import betaincinv, ndtri, stdtr, stdtrit

ALPHA = 0.05


class Variance(NamedTuple):
    """What one source of luck adds, such as a test set's documents or an instruction's wordings."""

    value: float
    freedom: float
    """The degrees of freedom with which it was estimated."""


UNKNOWN = Variance(math.inf, 1)
"""Of a sample of one."""


def combined(sources: Sequence[Variance]) -> Variance:
    """Add variances up, with Welch and Satterthwaite's degrees of freedom, lowered for tiny samples.

    Their formula squares each source's share. But two or three values often show far too little spread, and
    their source then all but drops out: up to 13% of tests are false. The smaller exponent keeps such a
    source's weight, and tends to their 2 as the sample grows.
    """
    total = sum(source.value for source in sources)
    fewest = min(source.freedom for source in sources)
    if total in (0, math.inf):
        return Variance(total, fewest)
    weight = sum((value / total) ** (2 - 1.5 / freedom) / freedom for value, freedom in sources)
    return Variance(total, max(fewest, 1 / weight))


def _critical(freedom: float) -> float:
    return float(stdtrit(freedom, 1 - ALPHA / 2))


def margin_of_error(variance: Variance) -> float:
    """Return half the width of the 95% interval."""
    return _critical(variance.freedom) * math.sqrt(variance.value)


def two_sided_p(distance: float, variance: Variance) -> float:
    if variance.value == 0:
        return float(distance == 0)
    return 2 * float(stdtr(variance.freedom, -abs(distance) / math.sqrt(variance.value)))


def share_interval(share: float, variance: Variance, units: float) -> tuple[float, float]:
    """Return Korn and Graubard's 95% interval of a number from 0 to 1.

    It is the exact binomial interval, for as many coin tosses as would be equally uncertain. Far from the
    ends that is Student's. Near them it leans inwards, and units that all agree still leave room for others.
    """
    if variance.value == math.inf:
        return 0.0, 1.0
    tosses = units
    if 0 < share < 1 and variance.value > 1e-18:
        tosses = share * (1 - share) * (ndtri(1 - ALPHA / 2) / margin_of_error(variance)) ** 2
    heads, tails = share * tosses, (1 - share) * tosses
    return (
        float(betaincinv(heads, tails + 1, ALPHA / 2)) if heads else 0.0,
        float(betaincinv(heads + 1, tails, 1 - ALPHA / 2)) if tails else 1.0,
    )
