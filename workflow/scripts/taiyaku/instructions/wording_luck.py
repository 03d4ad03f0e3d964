"""How far the difference between two instructions could move if their wordings were written anew.

The bootstrap redraws instances only, so on enough of them any two texts differ significantly. To speak of
their languages, the wordings must count as a sample too. There are too few to resample: two wordings would
give three possible means. So each side's variance is estimated, and enters Student's t beside the instances'.
"""

import math
from collections.abc import Sequence

import numpy as np

from taiyaku.stats.bootstrap import Estimate
from taiyaku.stats.significance import Difference, contrast
from taiyaku.stats.uncertainty import Variance, combined

Wordings = Sequence[Estimate]
"""One condition's score under each wording, on the same resamples."""


def spread(wordings: Wordings) -> float | None:
    """Return the standard deviation of the scores, if there are several."""
    return float(np.std([each.score for each in wordings], ddof=1)) if len(wordings) > 1 else None


def _noise(wordings: Wordings) -> float:
    """Return the variance that the sampling of instances alone would give to equally good wordings."""
    return float(np.var([each.resampled - each.score for each in wordings], axis=0, ddof=1).mean())


def _luck(languages: Sequence[tuple[Wordings, Wordings]]) -> tuple[Variance, float] | None:
    """Return what the choice of the first side's wordings adds, and how much of it the bootstrap holds too.

    All languages share the English wordings, and their own may be translations of those. So the luck is taken
    to move in step, and only the noise averages out.
    """
    deviation, noise, counts = 0.0, 0.0, []
    for side, other in languages:
        if len(side) > 1:
            # A lone wording is taken to be as much a matter of luck as the other side's are.
            weight = (1 / len(side) + (len(other) == 1)) / len(languages) ** 2
            seen, own_noise = float(np.var([each.score for each in side], ddof=1)), _noise(side)
            deviation += math.sqrt(weight * max(seen - own_noise, 0))
            noise += weight * own_noise
            counts.append(len(side))
    if not counts:
        return None
    # Scores that lie far apart are squeezed by 0 and 100, and so skewed. This allows for a skewness of 1/2.
    deviation *= 1 + 0.25 / min(counts)
    return Variance(deviation**2 + noise, min(counts) - 1), noise


def compare_over_wordings(
    system: Estimate, versus: Estimate, languages: Sequence[tuple[Wordings, Wordings]]
) -> Difference:
    """Test system minus versus, given the wordings of both in each language that their scores average."""
    found = contrast([(1, system), (-1, versus)])
    swapped = [(theirs, ours) for ours, theirs in languages]
    sides = [luck for each in (languages, swapped) if (luck := _luck(each))]
    if not sides:
        return found.test()
    sampling = sum(variance.value for variance in found.variances)
    kept = max(0, 1 - sum(noise for _, noise in sides) / sampling) if sampling else 1
    instances = [variance._replace(value=kept * variance.value) for variance in found.variances]
    return found._replace(variances=[*instances, combined([luck for luck, _ in sides])]).test()
