"""What a sweep of the token budget says about which formats to train further. It sees the dev set only."""

from collections.abc import Mapping, Sequence
from itertools import permutations, takewhile
from typing import NamedTuple

from taiyaku.config.sweeps import Level, largest_first
from taiyaku.stats.verdicts import listed
from taiyaku.translation.scoring.claims import direction_name, endless_controls
from taiyaku.translation.scoring.ranking import Ranking
from taiyaku.translation.scoring.sweeps import Curves, Slice


class Pilot(NamedTuple):
    direction: str
    metric: str
    ranking: list[str]
    """The formats at the largest budget, the best first."""
    settled_from: str | None
    """The label of the budget from which the ranking held, unless that is only the largest."""
    behind: dict[str, str]
    """For each format that is clearly behind, the budget since which it has been."""
    text: str
    curves: Curves


class _Standing:
    """The formats at one budget."""

    def __init__(self, cut: Slice, level: Level, formats: Sequence[str], margin: float) -> None:
        self.level, self._margin = level, margin
        lines = {name: cut.lines[name] for name in formats}
        self._systems = {name: (line.get(level.label) or line[None]).name for name, line in lines.items()}
        self._ranking = Ranking([cut.dev], list(self._systems.values()), cut.metric, margin)
        self.scores = {name: self._ranking.scores[system] for name, system in self._systems.items()}
        self.order = sorted(formats, key=lambda name: -self.scores[name])
        self.apart = [
            pair
            for pair in permutations(formats, 2)
            if self._ranking.beats(*map(self._systems.__getitem__, pair))
        ]
        """The pairs in which the first beats the second."""

    def agrees_with(self, other: "_Standing") -> bool:
        """Formats that neither budget tells apart change places by chance, which is no change of ranking.

        A budget that tells nothing apart has no ranking to agree with.
        """
        return not set(self.apart).isdisjoint(other.apart) and all(
            one.scores[higher] > one.scores[lower]
            for one, judge in ((self, other), (other, self))
            for higher, lower in judge.apart
        )

    def is_behind(self, name: str) -> bool:
        leader = self.order[0]
        if (leader, name) not in self.apart:
            return False
        return (
            self._ranking.rival(self._systems[leader], self._systems[name]).difference.delta_high
            < -self._margin
        )


def _behind_since(name: str, standings: Sequence[_Standing]) -> Level:
    return list(takewhile(lambda standing: standing.is_behind(name), standings))[-1].level


def _tokens(level: Level) -> str:
    return "the whole pre-training" if level.number is None else f"{level.number:,.0f} tokens"


def _text(direction: str, last: _Standing, settled: Level | None, behind: Mapping[str, Level]) -> str:
    order = ", ".join(last.order)
    text = f"From {direction_name(direction)}, after {_tokens(last.level)}, the ranking is {order}. "
    if not last.apart:
        return text + "No two formats can be told apart yet."
    text += (
        f"It has not changed since {_tokens(settled)}."
        if settled
        else "It was still changing, or not yet visible, at the budget before."
    )
    if not behind:
        return f"{text} No format is clearly behind {last.order[0]}."
    names = listed(
        name if level == last.level else f"{name} (since {_tokens(level)})" for name, level in behind.items()
    )
    return f"{text} Clearly behind {last.order[0]}: {names}."


def pilot(cut: Slice, margin: float) -> Pilot | None:
    """Return None unless two formats have a sound system at every budget."""
    systems = [system for line in cut.lines.values() for system in line.values()]
    endless = {name for name, _ in endless_controls(systems, [cut.dev])}
    formats = [
        name
        for name, line in cut.lines.items()
        if (None in line or len(line) == len(cut.levels))
        and endless.isdisjoint(each.name for each in line.values())
    ]
    if len(formats) < 2:
        return None
    last, *earlier = standings = [
        _Standing(cut, level, formats, margin) for level in largest_first(cut.levels)
    ]
    agreeing = list(takewhile(last.agrees_with, earlier))
    settled = agreeing[-1].level if agreeing else None
    behind = {name: _behind_since(name, standings) for name in last.order if last.is_behind(name)}
    text = _text(cut.dev.direction, last, settled, behind)
    if left_out := [name for name in cut.lines if name not in formats]:
        text += f" Left out, for a failed training or for outputs that were cut off: {listed(left_out)}."
    return Pilot(
        cut.dev.direction,
        cut.metric,
        last.order,
        settled.label if settled else None,
        {name: level.label for name, level in behind.items()},
        text,
        cut.curves([cut.dev]),
    )
