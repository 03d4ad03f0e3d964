"""How often the test of `tgt` against `en` finds an effect, in simulated studies whose truth is known."""

from typing import NamedTuple

import numpy as np
import pytest

from taiyaku.config.statistics import Statistics
from taiyaku.instructions.conditions import Condition
from taiyaku.instructions.metrics import mean_over_wordings, rate
from taiyaku.instructions.score_rows import Contest, score_rows

INTERACTION = 0.5
"""How much a wording changes single instances, beside their own difficulty of 1."""
POINT = np.sqrt(2 * np.pi * (1 + INTERACTION**2)) / 100
"""The shift that adds one point to an accuracy of 50."""


class World(NamedTuple):
    instances: int
    wordings: tuple[int, int]
    """In English, and in each other language."""
    spreads: tuple[float, float]
    """The standard deviation of the wordings' true accuracies, in points."""
    effect: float = 0
    languages: tuple[str, ...] = ("ko",)


def contests(world, random):
    english = random.normal(0, world.spreads[0], world.wordings[0])
    found = {}
    for language in world.languages:
        ease = random.normal(size=world.instances)
        qualities = {"en": english, "tgt": random.normal(world.effect, world.spreads[1], world.wordings[1])}
        measured = {
            (Condition("t", language, instruction), "accuracy"): [
                rate(ease + random.normal(POINT * quality, INTERACTION, len(ease)) > 0) for quality in each
            ]
            for instruction, each in qualities.items()
        }
        found[language] = Contest(measured, [None] * world.instances)
    return found


def share_significant(world, studies, *, as_one_text=False):
    """With `as_one_text`, the test is not told of the wordings, and so covers the instances alone."""
    random, significant = np.random.default_rng(0), 0
    for seed in range(studies):
        study = contests(world, random)
        for contest in study.values() if as_one_text else ():
            contest.measured.update(
                {key: [mean_over_wordings(each)] for key, each in contest.measured.items()}
            )
        scores, _, _ = score_rows("m", world.languages, study, Statistics(resamples=400, seed=seed))
        significant += scores[-1]["p_value"] < 0.05
    return significant / studies


def test_lucky_wordings_seldom_pass_for_an_effect_and_a_real_one_is_found():
    lucky = World(200, (2, 2), (10, 10))
    assert share_significant(lucky, 200) < 0.09
    assert share_significant(lucky, 60, as_one_text=True) > 0.4
    assert share_significant(World(200, (4, 4), (2, 2), effect=15), 40) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "low", "high"),
    [
        (World(60, (2, 2), (5, 5)), 0, 0.065),
        (World(500, (2, 2), (0, 0)), 0, 0.065),
        (World(500, (2, 2), (5, 5)), 0.01, 0.065),
        (World(500, (2, 2), (15, 15)), 0.03, 0.065),
        (World(500, (5, 5), (5, 5)), 0.03, 0.065),
        (World(500, (1, 3), (5, 5)), 0.01, 0.065),
        (World(200, (2, 2), (5, 5), languages=("de", "ja", "ko")), 0, 0.065),
        (World(500, (2, 2), (2, 10)), 0.03, 0.12),
        (World(500, (2, 2), (3, 3), effect=10), 0.15, 1),
        (World(500, (3, 3), (3, 3), effect=10), 0.5, 1),
        (World(500, (5, 5), (3, 3), effect=10), 0.85, 1),
    ],
)
def test_the_rates_that_the_manual_gives(world, low, high):
    share = share_significant(world, 1000)
    print(
        f"\n{world}: {share:.1%}; over instances alone {share_significant(world, 200, as_one_text=True):.0%}"
    )
    assert low <= share <= high
