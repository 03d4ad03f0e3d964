"""How often tests err and intervals miss, in simulated studies whose truth is known.

Run `python -m benchmarks.calibration`. Every trial goes through the functions that write the result tables.
A study has three systems: `control`, `same`, which is truly no different, and `better`.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from taiyaku.config.scoring import Statistics
from taiyaku.instructions import score_rows as instructions
from taiyaku.instructions.findings import pooled_check
from taiyaku.instructions.metrics import macro_f1, rate
from taiyaku.instructions.records import INSTRUCTIONS, MEAN, Condition
from taiyaku.neurons.ablation_effect import ablation_rows
from taiyaku.neurons.files import RANDOM, SPECIFIC, Losses
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.resampling import Array, Measured, percentage
from taiyaku.translation.scoring import compare as translation
from taiyaku.translation.scoring.effects import against_threshold, effect, resample
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.metrics.table import METRICS
from taiyaku.translation.scoring.runs import Runs

SYSTEMS = ("control", "same", "better")
RESAMPLES = 400
UNITS = (2, 3, 6, 12, 30)
_FORMULAS = {name: metric.formula for name, metric in METRICS.items()}
_FORMULAS |= {"accuracy": percentage, "macro_f1": macro_f1, "loss": percentage}
_INSTRUCTIONS = dict(zip(INSTRUCTIONS, SYSTEMS, strict=True))

Row = Mapping[str, Any]


class Outcome(NamedTuple):
    """Of one trial, or the shares of many."""

    false_positive: float
    found: float
    difference_covered: float
    score_covered: float = math.nan


Trial = Callable[[Any, Statistics], dict[str, Outcome]]
"""From a random generator to an outcome for each metric."""


class Population:
    """Documents that differ in difficulty, which is skewed, and in how well they suit each system."""

    def __init__(self, unequal: bool) -> None:
        random, count = np.random.default_rng(0), 5000
        sizes = np.ceil(random.lognormal(1.5, 1, count)).astype(int) if unequal else np.full(count, 8)
        document = np.repeat(np.arange(count), sizes)
        ease = random.gamma(4, 0.25, count) - 1
        quality = (ease + random.normal(0, 0.2, (3, count)))[:, document] + [[0], [0], [0.35]]
        quality += random.normal(0, 0.3, quality.shape)
        words = np.ceil(random.lognormal(2.6, 0.5, len(document))).astype(int) + 4
        length = np.maximum(4, words + random.integers(-2, 3, quality.shape))
        ngrams = length[..., None] - np.arange(4)
        matches = random.binomial(ngrams, expit(quality[..., None] - 0.6 * np.arange(4)))
        ones, gold = np.ones(quality.shape), random.random(len(document)) < 0.3
        right = random.random(quality.shape) < expit(3 * quality)
        labels, chosen = np.dstack([gold * ones, ~gold * ones]), np.dstack([gold == right, gold != right])
        statistics = {
            "bleu": np.dstack([length, words * ones, matches, ngrams]),
            "comet": np.dstack([expit(quality + 1), ones]),
            "truncated": np.dstack([random.random(quality.shape) < expit(-3 - 3 * quality), ones]),
            "accuracy": np.dstack([right, ones]),
            "macro_f1": np.dstack([labels * chosen, labels + chosen]),
            "loss": np.dstack([words * np.exp(1 - quality / 3), words * ones]),
        }
        # Each document is there again with `control` and `same` swapped, which makes them exactly equal.
        self._statistics = {name: np.hstack([each, each[[1, 0, 2]]]) for name, each in statistics.items()}
        self._documents = np.split(np.arange(2 * len(document)), np.cumsum(np.tile(sizes, 2))[:-1])
        self.truth = {name: _FORMULAS[name](each.sum(axis=1)) for name, each in self._statistics.items()}

    def draw(self, random: Any, units: int) -> tuple[dict[str, dict[str, Array]], list[str | None]]:
        """Return the statistics by system and metric, and each segment's document."""
        drawn = [self._documents[each] for each in random.integers(len(self._documents), size=units)]
        segments = np.concatenate(drawn)
        statistics = {
            system: {metric: each[place, segments] for metric, each in self._statistics.items()}
            for place, system in enumerate(SYSTEMS)
        }
        return statistics, [str(number) for number, each in enumerate(drawn) for _ in each]

    def measurements(self, random: Any, units: int, metrics: Sequence[str]) -> dict[str, Runs]:
        statistics, documents = self.draw(random, units)
        return {
            system: Runs(
                [
                    Measurement(
                        "", documents, dict.fromkeys(metrics, ""), {name: own[name] for name in metrics}
                    )
                ]
            )
            for system, own in statistics.items()
        }


population = cache(Population)


def _outcome(same: Row, better: Row, gain: float, score: float | None = None) -> Outcome:
    return Outcome(
        same["p_value"] < ALPHA,
        better["p_value"] < ALPHA and better["delta"] * gain > 0,
        better["delta_low"] <= gain <= better["delta_high"],
        math.nan if score is None else same["ci_low"] <= score <= same["ci_high"],
    )


def translation_trial(units: int, unequal: bool, random: Any, settings: Statistics) -> dict[str, Outcome]:
    world, names = population(unequal), {"bleu": "BLEU", "comet": "COMET", "truncated": "A rate of 12%"}
    systems = world.measurements(random, units, list(names))
    contest = translation.Contest("", "", systems, dict.fromkeys(SYSTEMS[1:], "control"))
    rows = {(row["metric"], row["system"]): row for row in translation.score_rows([contest], settings).scores}
    return {
        name: _outcome(rows[metric, "same"], rows[metric, "better"], truth[2] - truth[0], truth[1])
        for metric, name in names.items()
        for truth in [world.truth[metric]]
    }


def findings_trial(units: int, random: Any, settings: Statistics) -> dict[str, Outcome]:
    """One of the two test sets is large, which is the hard case for the degrees of freedom."""
    world = population(True)
    sets = [
        resample(name, "", world.measurements(random, size, ["bleu"]), settings)
        for name, size in {"small": units, "large": 30}.items()
    ]
    same, better = (
        against_threshold(effect(sets, {system: 1, "control": -1}, "bleu"), 0)._asdict()
        for system in SYSTEMS[1:]
    )
    return {"BLEU, mean with a set of 30": _outcome(same, better, np.ptp(world.truth["bleu"]))}


def instruction_trial(units: int, random: Any, settings: Statistics) -> dict[str, Outcome]:
    world, contests = population(True), {}
    for language in ("de", "ko"):
        statistics, passages = world.draw(random, units)
        measured = {
            (Condition("t", language, name), metric): [
                Measured(statistics[system][metric], _FORMULAS[metric])
            ]
            for name, system in _INSTRUCTIONS.items()
            for metric in ("accuracy", "macro_f1")
        }
        contests[language] = instructions.Contest(measured, passages)
    scores, _, _ = instructions.score_rows("m", list(contests), contests, settings)
    rows = {(row["language"], row["metric"], _INSTRUCTIONS[row["instruction"]]): row for row in scores}
    shown = {"Accuracy": ("de", "accuracy"), "Macro-F1": ("de", "macro_f1")}
    shown["Accuracy, mean of two languages"] = MEAN, "accuracy"
    outcomes = {
        name: _outcome(rows[*key, "same"], rows[*key, "better"], np.ptp(truth), truth[1])
        for name, key in shown.items()
        for truth in [world.truth[key[1]]]
    }
    same, better = (
        pooled_check("", "", [rows[code, "accuracy", system] for code in contests], True).difference._asdict()
        for system in SYSTEMS[1:]
    )
    return outcomes | {
        "Accuracy, pooled by the report": _outcome(same, better, np.ptp(world.truth["accuracy"]))
    }


def ablation_trial(units: int, random: Any, settings: Statistics) -> dict[str, Outcome]:
    """A document's sums stand for one sentence, so lengths are very unequal."""
    world = population(True)
    statistics, documents = world.draw(random, units)
    starts = np.flatnonzero(np.diff(np.array(documents, dtype=int), prepend=-1))
    control, same, better = (np.add.reduceat(statistics[system]["loss"], starts) for system in SYSTEMS)
    losses = Losses(
        control[:, 1], control[:, 0], {(RANDOM, "de"): same[:, 0], (SPECIFIC, "de"): better[:, 0]}
    )
    _, specific, chance, _ = ablation_rows({"de": losses}, ["de"], settings)
    ratios = {key.replace("ratio", "delta"): value - 1 for key, value in specific.items() if "ratio" in key}
    gain = math.expm1((world.truth["loss"][2] - world.truth["loss"][0]) / 100)
    return {"Ratio of perplexities": _outcome(chance, specific | ratios, gain)}


class Wordings(NamedTuple):
    counts: tuple[int, int]
    """In English, and in each other language."""
    spreads: tuple[float, float]
    """The standard deviation of the wordings' true accuracies, in points."""
    languages: tuple[str, ...] = ("ko",)
    instances: int = 500
    gain: float = 10

    def trial(self, random: Any, settings: Statistics) -> dict[str, Outcome]:
        interaction = 0.5  # How much a wording changes single instances, beside their own difficulty of 1.
        point = math.sqrt(2 * math.pi * (1 + interaction**2)) / 100
        english, contests = random.normal(0, self.spreads[0], self.counts[0]), {}
        for language in self.languages:
            ease, own = random.normal(size=self.instances), random.normal(0, self.spreads[1], self.counts[1])
            measured = {
                (Condition("t", language, name), "off_target"): [
                    rate(ease + random.normal(point * quality, interaction, len(ease)) > 0)
                    for quality in each
                ]
                for name, each in zip(_INSTRUCTIONS, (english, own, own + self.gain), strict=True)
            }
            contests[language] = instructions.Contest(measured, [None] * self.instances)
        *_, same, better = instructions.score_rows("m", self.languages, contests, settings)[0]
        gain = 100 * ndtr(point * self.gain / math.hypot(1, interaction, point * self.spreads[1])) - 50
        name = "{} and {} wordings, spread {} and {}".format(*self.counts, *self.spreads)
        return {f"{name}, {len(self.languages)} x {self.instances} instances": _outcome(same, better, gain)}


WORDINGS = (
    *(Wordings((2, 2), spreads) for spreads in ((0, 0), (3, 3), (15, 15), (2, 10), (0, 5), (0, 15))),
    *(Wordings((3, 3), spreads) for spreads in ((0, 0), (3, 3), (2, 10), (0, 5), (0, 15))),
    Wordings((5, 5), (3, 3)),
    Wordings((5, 5), (2, 10)),
    Wordings((2, 5), (10, 2)),
    Wordings((1, 3), (5, 5)),
    Wordings((3, 3), (10, 2), languages=("de", "ja", "ko"), instances=200),
)


class Seeded(NamedTuple):
    """Scores are means over segments, each of which suits some systems, and some of their runs, better."""

    seeds: int
    spread: float
    """The standard deviation between seeds, in sampling errors of the difference between two runs."""
    control: str
    """It is `seeded` likewise, or has `none`, or has `shared` training that holds 80% of the variance."""
    run_noise: float = 0
    """The share of the sampling variance that is new with each run. The test counts it twice."""
    gain: float = 6
    """In the same sampling errors."""
    segments: int = 100

    def trial(self, random: Any, settings: Statistics) -> dict[str, Outcome]:
        # The sampling error is then 1 point.
        level, deviation = 50, math.sqrt(self.segments / 2)
        ease, shared = random.normal(0, 5, self.segments), random.normal(0, self.spread, self.seeds)

        def runs(name: str) -> Runs:
            is_fixed = name == "control" and self.control == "none"
            luck = np.zeros(1) if is_fixed else random.normal(0, self.spread, self.seeds)
            if self.control == "shared":
                luck = math.sqrt(0.8) * shared + math.sqrt(0.2) * luck
            scores = level + self.gain * (name == "better") + ease + luck[:, None]
            scores += random.normal(0, deviation * math.sqrt(1 - self.run_noise), self.segments)
            scores += random.normal(0, deviation * math.sqrt(self.run_noise), scores.shape)
            statistics = ({"comet": np.column_stack([each / 100, np.ones(self.segments)])} for each in scores)
            measurements = [
                Measurement("", [None] * self.segments, {"comet": ""}, each) for each in statistics
            ]
            return Runs(measurements, "shared" if self.control == "shared" else name)

        systems = {name: runs(name) for name in SYSTEMS}
        contest = translation.Contest("", "", systems, dict.fromkeys(SYSTEMS[1:], "control"))
        _, same, better = translation.score_rows([contest], settings).scores
        name = f"{self.seeds} seeds, spread {self.spread}, control {self.control}, run noise {self.run_noise}"
        return {name: _outcome(same, better, self.gain, level)}


SEEDED = [
    Seeded(seeds, spread, control, run_noise)
    for control, run_noise in (("seeded", 0.0), ("none", 0.0), ("shared", 0.0), ("seeded", 0.5))
    for seeds, spread in product((2, 3, 5), (0, 1, 3))
]


def rates(trial: Trial, trials: int) -> dict[str, Outcome]:
    random, outcomes = np.random.default_rng(1), defaultdict(list)
    for seed in range(trials):
        for name, outcome in trial(random, Statistics(resamples=RESAMPLES, seed=seed)).items():
            outcomes[name].append(outcome)
    return {name: Outcome(*np.mean(each, axis=0)) for name, each in outcomes.items()}


def seed_cases() -> Iterator[tuple[str, Trial]]:
    return (("", seeded.trial) for seeded in SEEDED)


def cases() -> Iterator[tuple[str, Trial]]:
    for units in UNITS:
        yield f"{units} equal", partial(translation_trial, units, False)
        yield f"{units} unequal", partial(translation_trial, units, True)
        for trial in (findings_trial, instruction_trial, ablation_trial):
            yield f"{units} unequal", partial(trial, units)
    for wordings in WORDINGS:
        yield "", wordings.trial
    yield from seed_cases()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seeds", action="store_true", help="only the cases with training seeds")
    arguments = parser.parse_args()
    print("case", "documents", *Outcome._fields, sep="\t")
    for documents, trial in seed_cases() if arguments.seeds else cases():
        for name, shares in rates(trial, arguments.trials).items():
            cells = ("" if math.isnan(share) else f"{100 * share:.1f}" for share in shares)
            print(name, documents, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
