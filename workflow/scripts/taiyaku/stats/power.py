"""How many more seeds or segments a comparison would need, to be settled."""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from taiyaku.stats.resampling import Variance, combined

POWER = 0.8
_MOST_GROWTH = 10


class Spread(NamedTuple):
    """The two sources of an effect's uncertainty, and the size of the study that shows them."""

    sampling: Variance
    segments: int
    luck: Variance
    seeds: int

    def would_find(self, distance: float, level: float, seeds: int, segments: int) -> bool:
        """Say whether a study of this size would find such an effect at that level, with `POWER`."""
        growth = segments / self.segments
        value, freedom = combined(
            [
                Variance(self.sampling.value / growth, self.sampling.freedom * growth),
                Variance(
                    self.luck.value * self.seeds / seeds, self.luck.freedom * (seeds - 1) / (self.seeds - 1)
                ),
            ]
        )
        return bool(
            distance >= (stdtrit(freedom, 1 - level / 2) + stdtrit(freedom, POWER)) * math.sqrt(value)
        )


def _seeds(more: int) -> str:
    return f"{more} more seed{'s' * (more > 1)}"


def _segments(more: int) -> str:
    return f"{int(float(f'{more:.2g}')):,} more segments"


def what_it_takes(spread: Spread, distance: float, level: float) -> str:
    """Name the seeds that would do alone, the segments that would, or else both together."""
    seeds, segments = spread.seeds, spread.segments
    more_seeds = range(1, (_MOST_GROWTH - 1) * seeds + 1)
    more_segments = [math.ceil(segments * tenths / 10) for tenths in range(1, 10 * (_MOST_GROWTH - 1) + 1)]

    def enough(added_seeds: int, added_segments: int) -> bool:
        return spread.would_find(distance, level, seeds + added_seeds, segments + added_segments)

    alone = [
        next((_seeds(more) for more in more_seeds if enough(more, 0)), None),
        next((_segments(more) for more in more_segments if enough(0, more)), None),
    ]
    if any(alone):
        return "about " + ", or ".join(filter(None, alone))
    for more in more_seeds:
        if enough(more, added := math.ceil(segments * more / seeds)):
            return f"about {_seeds(more)} and {_segments(added)}"
    return f"over {_MOST_GROWTH} times the seeds and segments"
