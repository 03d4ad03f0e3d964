"""What a sweep shows of each varied key. The dev set chooses a value, and the test sets judge that choice."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from taiyaku.config.sweeps import BUDGET, Level
from taiyaku.config.systems import System
from taiyaku.stats.resampling import average
from taiyaku.stats.verdicts import listed
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.effects import ResampledSet, counted_sets
from taiyaku.translation.scoring.metrics.table import METRICS
from taiyaku.translation.scoring.ranking import Ranking, Rival


class Point(NamedTuple):
    system: str
    label: str | None
    """Its value of the key, or None if the key does not affect it."""
    scores: dict[str, tuple[float, float, float]]
    """By metric, the mean over some sets and its 95% interval."""


Curves = dict[str, list[Point]]
"""By format."""


class Answer(NamedTuple):
    key: str
    direction: str
    metric: str
    system: str
    """The best on the dev set, of those that the key affects."""
    sentence: str
    rivals: list[Rival]
    """That system with the key's other values, on the test sets."""
    curves: Curves


class Slice:
    """The systems that differ from the best one only in one key, or in their format.

    A mean over all systems would count formats and values that nobody would choose.
    """

    def __init__(
        self, key: str, levels: Sequence[Level], systems: Sequence[System], dev: ResampledSet, metric: str
    ) -> None:
        self.key, self.levels, self.dev, self.metric = key, levels, dev, metric
        sound = [system for system in systems if system.name in dev.estimates]
        ranked = sorted(sound, key=lambda system: -dev.estimates[system.name][metric].score)
        self.best = next((system for system in ranked if key in dict(system.values)), None)
        self.lines: dict[str, dict[str | None, System]] = {}
        """By format, and then by the key's value."""
        if not self.best:
            return
        near = [each for each in ranked if each.tuning == self.best.tuning and self._agrees(each, self.best)]
        for kind in dict.fromkeys(system.kind for system in sound):
            # A key that does not affect the best system may affect this one, which takes its best value.
            if anchor := next((system for system in near if system.kind == kind), None):
                line = (each for each in sound if each.kind == kind and self._agrees(each, anchor))
                self.lines[kind.format or kind.name] = {dict(each.values).get(key): each for each in line}

    def _agrees(self, system: System, other: System) -> bool:
        return set(system.differences(dict(other.values))) <= {self.key}

    def curves(self, sets: Sequence[ResampledSet]) -> Curves:
        def point(label: str | None, system: str) -> Point:
            means = {
                metric: average([each.estimates[system][metric] for each in sets])
                for metric in sets[0].estimates[system]
            }
            return Point(
                system, label, {metric: (each.score, *each.interval) for metric, each in means.items()}
            )

        return {
            name: [point(label, system.name) for label, system in line.items()]
            for name, line in self.lines.items()
        }


def _standings(rivals: Sequence[Rival], labels: Mapping[str, str]) -> Iterator[str]:
    groups = {
        "beats": [each for each in rivals if each.worse],
        "is beaten by": [each for each in rivals if each.better],
        "cannot be told apart from": [each for each in rivals if not (each.worse or each.better)],
    }
    for verb, group in groups.items():
        gaps = [f"{labels[each.system]} ({each.score:.1f})" for each in group]
        yield from [f"{verb} {listed(gaps, 'or' if verb.startswith('cannot') else 'and')}"] if gaps else []


def answer(cut: Slice, tests: Sequence[ResampledSet], margin: float) -> Answer | None:
    """`tests` are the sets of the slice's direction. Return None if no sound system has the key."""
    shown = [system.name for line in cut.lines.values() for system in line.values()]
    if not (best := cut.best) or not (sets := counted_sets(tests, shown)):
        return None
    line = cut.lines[best.format or best.kind.name]
    labels = {system.name: label or "" for label, system in line.items()}
    if cut.key == BUDGET:
        unlimited = {level.label for level in cut.levels if level.number is None}
        labels = {name: "no limit" if label in unlimited else label for name, label in labels.items()}
    ranking = Ranking(sets, list(labels), cut.metric, margin)
    rivals = [ranking.rival(best.name, name) for name in labels if name != best.name]
    held = [f"{key} {label}" for key, label in best.values if key != cut.key]
    sentence = (
        f"For {best.kind.name}{' with ' + listed(held) if held else ''} from"
        f" {direction_name(cut.dev.direction)}, the dev set chooses {labels[best.name]}, which scores"
        f" {ranking.scores[best.name]:.1f} {METRICS[cut.metric].label} on the test sets"
    )
    if rivals:
        sentence += " and " + ", and ".join(_standings(rivals, labels))
        sentence += ", in these runs" * (len(best.seeds) == 1)
    if missing := [level.label for level in cut.levels if level.label not in line]:
        sentence += f"; {listed(missing)} failed in training, or did not run in this direction"
    return Answer(cut.key, cut.dev.direction, cut.metric, best.name, f"{sentence}.", rivals, cut.curves(sets))
