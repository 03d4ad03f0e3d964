import tracemalloc

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from taiyaku.stats.resampling import Measured, average, bootstrap, document_units, percentage


def mean_of(values):
    return Measured(np.column_stack([values, np.ones(len(values))]), percentage)


def estimate(values, **options):
    return bootstrap({"a": mean_of(values)}, **{"resamples": 5000, "seed": 0, **options})["a"]


VALUES = np.random.default_rng(0).random(400)


def test_the_interval_of_a_mean_is_the_textbook_one():
    result = estimate(VALUES)
    margin = 1.96 * 100 * VALUES.std() / 20
    assert result.score == pytest.approx(100 * VALUES.mean())
    assert result.interval == pytest.approx((result.score - margin, result.score + margin), abs=margin / 15)


@pytest.mark.parametrize(("right", "items"), [(0, 4), (4, 4), (0, 200), (1, 200), (60, 200)])
def test_the_interval_of_an_accuracy_is_the_exact_binomial_one(right, items):
    expected = 100 * np.array(binomtest(right, items).proportion_ci())
    assert estimate(np.arange(items) < right).interval == pytest.approx(expected, rel=0.05, abs=0.01)


def test_one_document_is_resampled_by_segment():
    assert estimate(VALUES, documents=["a"] * 400).interval == estimate(VALUES).interval


def test_scores_outside_the_range_are_not_squeezed_into_it():
    low, high = estimate(VALUES - VALUES.mean()).interval
    assert -low == pytest.approx(high) == pytest.approx(1.96 * 100 * VALUES.std() / 20, rel=0.05)


def test_resamples_follow_the_seed_and_stream_and_not_the_other_systems():
    alone = estimate(VALUES).resampled
    both = bootstrap({"other": mean_of(1 - VALUES), "a": mean_of(VALUES)}, resamples=5000, seed=0)
    assert both["a"].resampled == pytest.approx(alone)
    assert both["other"].resampled == pytest.approx(100 - alone)
    for options in ({"seed": 1}, {"stream": "de"}):
        assert abs(np.corrcoef(alone, estimate(VALUES, **options).resampled)[0, 1]) < 0.1


def test_repeating_segments_within_documents_adds_no_certainty():
    repeated, documents = np.tile(VALUES, 4), [f"d{n}" for n in range(400)] * 4
    assert estimate(repeated, documents=documents).resampled == pytest.approx(estimate(VALUES).resampled)
    assert estimate(repeated).resampled.std() == pytest.approx(estimate(VALUES).resampled.std() / 2, rel=0.1)


@pytest.mark.parametrize(
    ("documents", "units"),
    [
        (None, None),
        ([None, None], None),
        (["a", "a"], None),
        (["b", None, "1", "b", None], [0, 1, 2, 0, 3]),
    ],
)
def test_what_counts_as_a_document(documents, units):
    assert document_units(documents) == units


def test_macro_f1_fits():
    gold, predicted = np.eye(3)[np.random.default_rng(0).integers(3, size=(2, 200))]
    statistics = np.hstack([2 * gold * predicted, gold + predicted])
    measured = Measured(statistics, lambda sums: (sums[:, :3] / sums[:, 3:]).mean(axis=1))
    result = bootstrap({"a": measured}, resamples=200, seed=0)["a"]
    assert result.score == pytest.approx(f1_score(gold, predicted, average="macro"))
    assert result.interval[0] < result.score < result.interval[1]


def test_an_average_weighs_sets_alike_and_is_surer_than_each():
    first, second = estimate(VALUES, stream="de"), estimate(VALUES / 2, stream="fr")
    mean = average([first, second])
    assert mean.score == pytest.approx(0.75 * first.score)
    assert mean.resampled.std() == pytest.approx(first.resampled.std() * 1.25**0.5 / 2, rel=0.05)


def test_memory_does_not_grow_with_segments_times_resamples():
    tracemalloc.start()
    estimate(np.tile(VALUES, 25), resamples=2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 2000 * 8 / 10


@pytest.mark.parametrize(
    ("systems", "documents"),
    [([[1, 0], [1]], None), ([[]], None), ([[1, 0]], ["a"]), ([[1, float("nan")]], None)],
)
def test_unusable_statistics_are_refused(systems, documents):
    with pytest.raises(ValueError, match=r"same segments|finite"):
        bootstrap(dict(enumerate(map(mean_of, systems))), resamples=100, seed=0, documents=documents)
