"""Means over directions, whose intervals must know which directions share their segments."""

import numpy as np
import pytest

from taiyaku.config.scoring import Statistics
from taiyaku.stats.comparisons import paired_test
from taiyaku.translation.scoring.means import mean_over, resample_systems
from taiyaku.translation.scoring.measurement import Measurement
from taiyaku.translation.scoring.runs import Runs

SETTINGS = Statistics(resamples=400)


def runs(*seeds, anchors, documents=None, signature="model:a"):
    """A system whose segments have these scores, from 0 to 1, with each seed."""
    return Runs(
        [
            Measurement(
                "",
                documents or [None] * len(scores),
                {"comet": signature},
                {"comet": [[each, 1] for each in scores]},
                list(map(str, anchors)),
            )
            for scores in seeds
        ]
    )


def estimates(parts, settings=SETTINGS):
    means = mean_over(parts, {direction for _, direction in parts})
    return {system: each for (system, _), each in resample_systems(means, bool, settings).estimates.items()}


def width(estimate):
    return np.ptp(estimate.interval)


def test_each_direction_counts_alike_and_within_it_each_set():
    parts = {
        ("a", "en-de"): {
            "one": runs([0.1] * 10, anchors=range(10)),
            "other": runs([1] * 10, anchors=range(10)),
        },
        ("b", "en-de"): {"one": runs([0.3] * 50, anchors=range(100, 150), signature="model:b")},
        ("a", "en-fr"): {"one": runs([0.8] * 10, anchors=range(10))},
        ("a", "de-en"): {"one": runs([0.0] * 10, anchors=range(10))},
    }
    [(name, mean)] = mean_over(parts, ["en-de", "en-fr"]).items()
    assert (name, mean.signatures) == ("one", {"comet": "model:a,b|mean:en-de,en-fr"})
    assert mean.scores("comet") == pytest.approx([50])
    assert resample_systems({name: mean}, bool, SETTINGS).estimates[name, "comet"].score == pytest.approx(50)


@pytest.mark.parametrize("in_documents", [False, True])
def test_nine_directions_of_the_same_sentences_are_worth_one_and_of_others_nine(in_documents):
    scores, settings = np.random.default_rng(0).random(200), Statistics(resamples=4000)

    def part(start, order):
        documents = [f"{order[0]}-{number // 4}" for number in order] if in_documents else None
        return {"one": runs(scores[order], anchors=start + order, documents=documents)}

    def spread(starts):
        orders = [np.random.default_rng(number).permutation(200) for number in range(len(starts))]
        parts = {("set", f"en-{n}"): part(*each) for n, each in enumerate(zip(starts, orders, strict=True))}
        return width(estimates(parts, settings)["one"])

    assert spread([0] * 9) == pytest.approx(spread([0]), rel=0.05)
    assert spread(range(0, 9000, 1000)) == pytest.approx(spread([0]) / 3, rel=0.08)


@pytest.mark.parametrize("kept", [1, 0.5])
def test_equal_systems_are_seldom_told_apart_on_a_multi_way_set(kept):
    """Each sentence favours one system in all directions. Taken for independent, 40% would be marked."""
    rng, marked = np.random.default_rng(0), 0
    for _ in range(200):
        lead, parts = rng.normal(0, 0.1, 60), {}
        for number in range(6):
            rows = np.flatnonzero(rng.random(60) < kept)
            one, other = 0.5 + lead[rows] + rng.normal(0, 0.03, len(rows)), np.full(len(rows), 0.5)
            parts["set", f"en-{number}"] = {
                "one": runs(one, anchors=rows),
                "other": runs(other, anchors=rows),
            }
        found = estimates(parts)
        marked += paired_test(found["one"], found["other"]).p_value < 0.05
    assert 2 <= marked <= 18


def test_the_luck_of_a_seed_does_not_average_out_over_directions():
    parts = {
        ("set", f"en-{number}"): {
            "one": runs([0.4] * 30, [0.5] * 30, [0.6] * 30, anchors=range(30 * number, 30 * number + 30))
        }
        for number in range(5)
    }
    assert estimates(parts)["one"].seeds.scores == pytest.approx([40, 50, 60])


def test_a_tiny_direction_beside_a_large_one_gives_a_wide_interval_and_no_nan():
    scores = np.random.default_rng(0).random(300)
    large = {("set", "en-de"): {"one": runs(scores, anchors=range(300))}}
    both = large | {("set", "en-fr"): {"one": runs([0.1, 0.9, 0.4], anchors=range(3))}}
    assert width(estimates(both)["one"]) > 5 * width(estimates(large)["one"])


def test_documents_that_say_everything_twice_are_still_tied():
    scores = np.random.default_rng(0).random(40).repeat(2)
    part = {"one": runs(scores, anchors=np.arange(80) // 2, documents=[str(n // 4) for n in range(80)])}
    alone, both = (estimates({("set", f"en-{n}"): part for n in range(count)})["one"] for count in (1, 2))
    assert width(both) == pytest.approx(width(alone))
