"""Order some systems by their mean score on some sets, and test every pair of them."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from taiyaku.stats.comparisons import Comparison, Difference, is_marked
from taiyaku.stats.power import what_it_takes
from taiyaku.translation.scoring.effects import ResampledSet, effect


class Rival(NamedTuple):
    system: str
    score: float
    difference: Difference
    """From the chosen system."""
    p_adjusted: float
    to_settle: str = ""
    """With several seeds, what an open comparison would take."""

    @property
    def worse(self) -> bool:
        return is_marked(self.p_adjusted) and self.difference.delta < 0

    @property
    def better(self) -> bool:
        return is_marked(self.p_adjusted) and self.difference.delta > 0


class Ranking:
    """Any system could have come out on top, so the family is every pair, not only those with the winner."""

    def __init__(
        self, sets: Sequence[ResampledSet], systems: Sequence[str], metric: str, margin: float
    ) -> None:
        self._sets, self._metric, self._margin = sets, metric, margin
        self.scores = {name: fmean(each.estimates[name][metric].score for each in sets) for name in systems}
        self.order = sorted(systems, key=lambda name: -self.scores[name])
        effects = (
            (pair, effect(sets, {pair[1]: 1, pair[0]: -1}, metric)) for pair in combinations(self.order, 2)
        )
        self._comparison = Comparison(
            {
                frozenset(pair): 1.0 if found.too_few else found.contrast.test().p_value
                for pair, found in effects
            }
        )

    def beats(self, system: str, other: str) -> bool:
        return self.scores[system] > self.scores[other] and self._comparison.marks(frozenset((system, other)))

    def rival(self, chosen: str, system: str) -> Rival:
        found = effect(self._sets, {system: 1, chosen: -1}, self._metric)
        difference, p_adjusted = (
            found.contrast.test(),
            self._comparison.p_adjusted[frozenset((chosen, system))],
        )
        to_settle = ""
        matters = max(-difference.delta_low, difference.delta_high) > self._margin
        if matters and not is_marked(p_adjusted) and (spread := found.spread):
            distance = max(abs(difference.delta), self._margin)
            to_settle = what_it_takes(spread, distance, self._comparison.next_level)
        return Rival(system, self.scores[system], difference, p_adjusted, to_settle)
