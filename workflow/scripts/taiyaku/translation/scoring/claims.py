"""The claims of Kondo et al., as checks on a run. A format is judged by its templates, never by its name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.base import Settings, seldom
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import Margins
from taiyaku.config.sweeps import BUDGET, Level, largest_first
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.stats.verdicts import Check, Claim, Untested, all_of, listed, signed
from taiyaku.translation.scoring.effects import Effect, ResampledSet, against_threshold, counted_sets, effect
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import (
    METRICS,
    quality_metrics,
)

FAR_MORE = 2
"""One gain is far more than another when it is over this many times as large."""

_CLAIMS_BESIDE_FORMATS = 5
_SOUND_CONTROL = "a control that ends its outputs"
_THESE_RUNS = "(for these runs only)"

Side = str | System
"""A format, which has a system for each tuning, or one system that stands against every tuning."""


class Design(Settings):
    """What the claims need to know of a study's config."""

    directions: list[str]
    """The two that claims are judged in. With more than two languages, they are means."""
    means: dict[str, list[str]] = seldom({})
    """The directions that each of those is then over."""
    tuned: list[str] = seldom([])
    """Likewise, all single directions that systems were tuned for."""
    untested: list[str] = seldom([])
    """Those of the two in which the study tests no tuned system."""
    formats: list[tuple[str, list[str]]]
    """Each compared format, built-in ones first, with the directions in which it joins the two sides."""
    tunings: list[tuple[str, bool]]
    """Each tuning, and whether it tunes on the corpus itself."""
    metrics: list[str]
    varied: list[tuple[str, list[Level]]]

    @property
    def judged_values(self) -> dict[str, str]:
        """Where the claims are judged. A combination that the scores chose would bring its luck along."""
        return {
            key: next(
                (each for each in levels if each.own),
                largest_first(levels)[0] if key == BUDGET else levels[0],
            ).label
            for key, levels in self.varied
        }

    def formats_joining(self, *directions: str) -> list[str]:
        return [name for name, joined in self.formats if name != ORIGINAL and set(joined) == set(directions)]

    @property
    def most_checks(self) -> int:
        """A claim has up to two in each direction and metric. Up to three metrics share their resamples."""
        each_claim = 2 * len(self.directions) * max(3, len(quality_metrics(self.metrics)))
        return each_claim * (_CLAIMS_BESIDE_FORMATS + len(self.formats))


def direction_name(direction: str) -> str:
    return direction.replace("-", " to ")


def is_control(system: System) -> bool:
    return system == THE_BASELINE or system.format == ORIGINAL


def endless_controls(systems: Sequence[System], sets: Sequence[ResampledSet]) -> dict[tuple[str, str], float]:
    """Return, by control and direction, a notable rate of cut outputs, which flatters every other system."""
    rates = {}
    for direction in dict.fromkeys(each.direction for each in sets):
        for name in (system.name for system in systems if is_control(system)):
            own = counted_sets([each for each in sets if each.direction == direction], [name])
            rates[name, direction] = fmean([each.truncated.get(name, 0) for each in own] or [0])
    return {key: rate for key, rate in rates.items() if rate >= NOTABLE_RATE}


class _Setting(NamedTuple):
    """A tuning, with its systems at the judged values."""

    tuning: str
    systems: Mapping[Side, str]
    """The name of each format's system, and of the baseline."""


class _Ground(NamedTuple):
    """The settings and test sets on which some formats can be compared in one direction."""

    direction: str
    settings: Sequence[_Setting]
    sets: Sequence[ResampledSet]

    def effect(self, metric: str, *terms: tuple[float, Side]) -> Effect:
        """Weigh formats, each as its mean over the settings."""
        weights: dict[str, float] = defaultdict(float)
        for weight, name in terms:
            for setting in self.settings:
                weights[setting.systems[name]] += weight / len(self.settings)
        return effect(self.sets, weights, metric)

    def gain(self, metric: str, name: str, versus: Side = ORIGINAL) -> Effect:
        return self.effect(metric, (1, name), (-1, versus))

    @property
    def words(self) -> str:
        return f"from {direction_name(self.direction)}"


def _settings(design: Design, systems: Sequence[System]) -> Iterator[_Setting]:
    judged = [system for system in systems if not system.differences(design.judged_values)]
    for tuning, _ in design.tunings:
        names: dict[Side, str] = {
            each.format: each.name for each in judged if each.format and each.tuning == tuning
        }
        yield _Setting(tuning, names | ({THE_BASELINE: THE_BASELINE.name} if THE_BASELINE in systems else {}))


class _Evidence:
    """Gathers one claim's checks, and its numbers in words."""

    def __init__(self, margins: Mapping[str, float]) -> None:
        self._margins = margins
        self._checks: list[Check] = []
        self._phrases: dict[str, list[str]] = defaultdict(list)
        self._one_seed = False
        self.refusals: list[str] = []
        """Why some direction has no control to test against."""
        self.planned: set[str] = set()
        """The directions in which the config has the systems for it."""

    def check(self, ground: _Ground, metric: str, what: str, found: Effect, side: str, bound: float) -> None:
        where = f"{direction_name(ground.direction)}: {what}"
        tested = against_threshold(found, bound)
        label = METRICS[metric].label
        self._checks.append(Check(where, label, side == ">", bound, tested, found.too_few, found.spread))
        self._one_seed |= found.seeds == 1

    def say(self, metric: str, phrase: str) -> None:
        self._phrases[metric].append(phrase)

    def claim(self, text: str, start: str, needs: str, directions: int = 1) -> Claim | Untested | None:
        """Return None if the study did not set out to test it, in as many directions as it takes."""
        if len(self.planned) < directions:
            return None
        if self.refusals:
            return Untested(text, f"{_SOUND_CONTROL}, but {self.refusals[0]}")
        if not self._checks:
            return Untested(text, needs)
        words = {
            METRICS[metric].label: f"In {METRICS[metric].label} (margin {self._margins[metric]:g}), {start} "
            + listed(each)
            for metric, each in self._phrases.items()
        }
        return Claim(
            f"{text} {_THESE_RUNS}" if self._one_seed else text, self._checks, all_of(self._checks), words
        )


class _Claims:
    def __init__(
        self, design: Design, systems: Sequence[System], margins: Margins, sets: Sequence[ResampledSet]
    ) -> None:
        self._design, self._sets = design, sets

        self._settings, self._endless = list(_settings(design, systems)), endless_controls(systems, sets)
        self._margins = {metric.name: margins.of(metric.name) for metric in quality_metrics(design.metrics)}

    def _first(self, *directions: str) -> str | None:
        return next(iter(self._design.formats_joining(*directions)), None)

    def _ground(
        self, evidence: _Evidence, direction: str, *names: Side, among: Sequence[_Setting] | None = None
    ) -> _Ground | None:
        sets = [each for each in self._sets if each.direction == direction]
        ran = {system for each in sets for system in each.estimates}
        settings, faults = [], []
        for setting in self._settings if among is None else among:
            if all(name in setting.systems for name in names) and direction not in self._design.untested:
                evidence.planned.add(direction)
            if all(setting.systems.get(name) in ran for name in names):
                keys = ((setting.systems[name], direction) for name in names)
                faults += (endless := [key for key in keys if key in self._endless])
                settings += [] if endless else [setting]
        if faults and not settings:
            rate, (control, _) = self._endless[faults[0]], faults[0]
            evidence.refusals.append(
                f"{rate:.0f}% of {control}'s from {direction_name(direction)} were cut off or missing"
                + " in one language" * (direction in self._design.means)
            )
        sets = counted_sets(sets, [setting.systems[name] for name in names for setting in settings])
        return _Ground(direction, settings, sets) if settings and sets else None

    def direction(self) -> Claim | Untested | None:
        evidence, directions = _Evidence(self._margins), self._design.directions
        for way, back in (directions, directions[::-1]):
            own, opposite = self._first(way), self._first(back)
            if not (own and opposite and (ground := self._ground(evidence, way, ORIGINAL, own, opposite))):
                continue
            for metric, margin in self._margins.items():
                gain, other = ground.gain(metric, own), ground.gain(metric, opposite)
                evidence.check(ground, metric, f"{own} − {ORIGINAL}", gain, ">", margin)
                surplus = ground.effect(metric, (1, own), (-FAR_MORE, opposite), (FAR_MORE - 1, ORIGINAL))
                evidence.check(
                    ground, metric, f"gain of {own} − {FAR_MORE} × gain of {opposite}", surplus, ">", 0
                )
                evidence.say(
                    metric, f"{signed(gain.points)} {ground.words} ({opposite}: {signed(other.points)})"
                )
        return evidence.claim(
            "Pairs joined in the direction of translation gain far more than pairs joined the other way",
            "the matching format's gain over original is",
            f"the formats {ORIGINAL}, {listed(directions)} under one tuning",
        )

    def monolingual(self) -> Claim | Untested | None:
        evidence, name = _Evidence(self._margins), self._first() or "monolingual"
        for way in self._design.directions:
            if ground := self._ground(evidence, way, ORIGINAL, name):
                for metric, margin in self._margins.items():
                    gain = ground.gain(metric, name)
                    evidence.check(ground, metric, f"{name} − {ORIGINAL}", gain, "<", margin)
                    evidence.say(metric, f"{signed(gain.points)} {ground.words}")
        return evidence.claim(
            "Pre-training on the same sentences unpaired is no better than none",
            f"the gain of {name} over original is",
            f"the formats {ORIGINAL} and {name} under one tuning",
        )

    def _beside_one_way(self, evidence: _Evidence, ground: _Ground, metric: str) -> str:
        name = self._first(ground.direction)
        same = name and self._ground(evidence, ground.direction, ORIGINAL, name, among=ground.settings)
        if not (name and same and same.settings == ground.settings):
            return ""
        return f" ({name}: {signed(same.gain(metric, name).points)})"

    def mixed(self, name: str) -> Claim | Untested | None:
        evidence = _Evidence(self._margins)
        grounds = [
            each for way in self._design.directions if (each := self._ground(evidence, way, ORIGINAL, name))
        ]
        for ground in grounds if len(grounds) == 2 else []:
            for metric, margin in self._margins.items():
                gain = ground.gain(metric, name)
                evidence.check(ground, metric, f"{name} − {ORIGINAL}", gain, ">", margin)
                evidence.say(
                    metric,
                    f"{signed(gain.points)} {ground.words}{self._beside_one_way(evidence, ground, metric)}",
                )
        return evidence.claim(
            f"The mixed format {name} serves both directions",
            "its gain over original is",
            f"the formats {ORIGINAL} and {name} under one tuning, in each direction",
            directions=2,
        )

    def baseline_matched(self) -> Claim | Untested | None:
        evidence, directions = _Evidence(self._margins), self._design.directions
        for way in directions:
            for name in self._design.formats_joining(way) + self._design.formats_joining(*directions):
                if ground := self._ground(evidence, way, THE_BASELINE, name):
                    for metric, margin in self._margins.items():
                        lead = ground.gain(metric, name, THE_BASELINE)
                        evidence.check(ground, metric, f"{name} − baseline", lead, ">", -margin)
                        evidence.say(metric, f"{signed(lead.points)} for {name} {ground.words}")
                    break
        return evidence.claim(
            "Pre-training on joined pairs matches or beats the baseline",
            "the difference from the baseline is",
            "a baseline, and a format that joins pairs in a direction that it is tested in",
        )

    def tuning_alone(self) -> Claim | Untested | None:
        evidence, on_corpus = _Evidence(self._margins), dict(self._design.tunings)
        # Tuning on the corpus itself (appendix A) is the harder case, which a joint mean would hide.
        kinds = {
            ORIGINAL: [each for each in self._settings if not on_corpus[each.tuning]],
            f"{ORIGINAL} tuned on the corpus": [each for each in self._settings if on_corpus[each.tuning]],
        }
        for label, among in kinds.items():
            for way in self._design.directions:
                if ground := self._ground(evidence, way, THE_BASELINE, ORIGINAL, among=among):
                    for metric, margin in self._margins.items():
                        lead = ground.gain(metric, ORIGINAL, THE_BASELINE)
                        evidence.check(ground, metric, f"{label} − baseline", lead, "<", -margin)
                        evidence.say(metric, f"{signed(lead.points)} for {label} {ground.words}")
        return evidence.claim(
            "Fine-tuning alone falls short of the baseline",
            "the difference from the baseline is",
            f"a baseline and the format {ORIGINAL}",
        )

    def __iter__(self) -> Iterator[Claim | Untested | None]:
        yield self.direction()
        yield self.monolingual()
        yield from map(self.mixed, self._design.formats_joining(*self._design.directions))
        yield self.baseline_matched()
        yield self.tuning_alone()


def translation_claims(
    design: Design,
    systems: Sequence[System],
    margins: Margins,
    sets: Sequence[ResampledSet],
    failed: bool = False,
) -> list[Claim | Untested]:
    """`failed` says that the sets lack some systems because their training failed."""
    claims = list(filter(None, _Claims(design, systems, margins, sets)))
    if not quality_metrics(design.metrics):
        known = listed(metric.name for metric in quality_metrics())
        return [Untested(claim.text, f"one of the metrics {known}") for claim in claims]
    if failed:
        return [
            Untested(each.text, f"{each.needs}, with no failed training")
            if isinstance(each, Untested) and not each.needs.startswith(_SOUND_CONTROL)
            else each
            for each in claims
        ]
    if not sets:
        return [Untested(claim.text, "a test set that training has not seen") for claim in claims]
    everywhere = ", with scores in every tuned direction from or to the hub" * bool(design.means)
    return [
        Untested(each.text, each.needs + everywhere)
        if isinstance(each, Untested) and not each.needs.startswith(_SOUND_CONTROL)
        else each
        for each in claims
    ]
