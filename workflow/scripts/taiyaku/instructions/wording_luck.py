"""How far the difference between two instructions could move if their wordings were written anew.

The bootstrap redraws instances only, so on enough of them any two texts differ significantly. To speak of
their languages, the wordings must count as a sample too. There are too few to resample: two wordings would
give three possible means. So their variance is estimated, and its uncertainty is drawn as in Student's t.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from taiyaku.stats.bootstrap import Array, Estimate
from taiyaku.stats.significance import Difference, paired_test

Wordings = Sequence[Estimate]
"""One condition's score under each wording, on the same resamples."""


def spread(wordings: Wordings) -> float | None:
    """Return the standard deviation of the scores, if there are several."""
    return float(np.std([each.score for each in wordings], ddof=1)) if len(wordings) > 1 else None


def _noise(wordings: Wordings) -> float:
    """Return the variance that the sampling of instances alone would give to equally good wordings."""
    return float(np.var([each.resampled - each.score for each in wordings], axis=0, ddof=1).mean())


def _luck(ours: Wordings, theirs: Wordings, seed: int) -> Array:
    """Draw, for each resample, the part of the difference that is due to the choice of wordings."""
    resamples = len(ours[0].resampled)
    several = [side for side in (ours, theirs) if len(side) > 1]
    if not several:
        return np.zeros(resamples)
    # A lone wording is taken to be as much a matter of luck as the other side's are.
    lone = len(several) == 1
    weights = np.array([1 / len(side) + lone for side in several])
    # Satterthwaite's degrees of freedom for equal spreads: spreads from so few values would mislead it.
    freedom = weights.sum() ** 2 / (weights**2 / [len(side) - 1 for side in several]).sum()
    seen = weights @ [np.var([each.score for each in side], ddof=1) for side in several]
    noise = weights @ [_noise(side) for side in several]

    random = np.random.default_rng(seed)
    normal = random.standard_normal(resamples // 2)
    # Sorted, so that every language draws the same quantile, whatever its degrees of freedom.
    possible = seen * freedom / np.sort(random.chisquare(freedom, len(normal)))
    # The bootstrap already holds the noise.
    half = normal * np.sqrt(np.maximum(possible - noise, 0))
    # The test centres the draws on their mean, which tails this heavy would move unless they are mirrored.
    return np.concatenate([half, -half, np.zeros(resamples % 2)])


def compare_over_wordings(
    system: Estimate, versus: Estimate, languages: Sequence[tuple[Wordings, Wordings]], seed: int
) -> Difference:
    """Test system minus versus, given the wordings of both in each language that their scores average.

    All languages share the English wordings, so their luck is drawn in step, and does not average out.
    """
    luck = np.mean([_luck(ours, theirs, seed) for ours, theirs in languages], axis=0)
    found = paired_test(replace(system, resampled=system.resampled + luck), versus)
    return found._replace(delta_low=max(found.delta_low, -100.0), delta_high=min(found.delta_high, 100.0))
