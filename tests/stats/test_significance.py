import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from taiyaku.stats.comparisons import (
    ALPHA,
    Comparison,
    correct_rows,
    enough_resamples,
    is_marked,
    paired_test,
)
from taiyaku.stats.resampling import Measured, bootstrap, percentage


def compare(first, second, **options):
    measured = {
        key: Measured(np.column_stack([values, np.ones(len(values))]), percentage)
        for key, values in enumerate([first, second])
    }
    return paired_test(*bootstrap(measured, **{"resamples": 10_000, "seed": 0, **options}).values())


def test_identical_systems_give_p_of_one():
    values = np.random.default_rng(0).random(100)
    difference = compare(values, values)
    assert difference.p_value == 1
    assert difference[:3] == pytest.approx((0, 0, 0), abs=1e-9)


@pytest.mark.parametrize("gain", [0.0, 0.005, 0.01, 0.02])
def test_a_mean_agrees_with_the_paired_t_test_in_both_directions(gain):
    random = np.random.default_rng(0)
    first = random.random(500)
    second = first + random.normal(gain, 0.1, 500)
    forward, backward = compare(first, second), compare(second, first)
    assert forward.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue, abs=0.02)
    assert backward == pytest.approx(
        (-forward.delta, -forward.delta_high, -forward.delta_low, forward.p_value)
    )


@pytest.mark.parametrize(("wins", "losses"), [(8, 4), (10, 3), (7, 0)])
def test_few_wins_and_losses_agree_with_mcnemars_mid_p(wins, losses):
    chance = stats.binom(wins + losses, 0.5)
    found = compare(np.arange(200) < wins, np.arange(200) >= 200 - losses)
    assert found.p_value == pytest.approx(2 * chance.cdf(losses) - chance.pmf(losses), abs=0.025)


def test_agreeing_on_a_few_items_does_not_prove_two_accuracies_equal():
    assert compare([1, 0, 1, 1], [1, 0, 1, 1]) == (0, -100, 100, 1)


@pytest.mark.parametrize("documents", [2, 3, 6, 12])
def test_documents_of_one_size_give_students_interval(documents):
    first, second = 0.5 + np.random.default_rng(0).normal(0, 0.1, (2, documents, 5))
    ids = [str(segment // 5) for segment in range(first.size)]
    found = compare(first.ravel(), second.ravel(), documents=ids)
    low, high = stats.ttest_rel(100 * first.mean(axis=1), 100 * second.mean(axis=1)).confidence_interval()
    assert found.delta_high - found.delta_low == pytest.approx(high - low, rel=0.03)


@pytest.mark.parametrize(("segments", "p_value"), [(1, 1), (2, 0.5), (5, 0.0625)])
def test_winning_a_handful_of_segments_proves_nothing(segments, p_value):
    assert compare(np.ones(segments), np.zeros(segments)).p_value == p_value


def test_only_resampling_documents_keeps_the_level_when_their_segments_go_together():
    random = np.random.default_rng(0)
    documents = [str(segment // 5) for segment in range(300)]
    trials = [np.repeat(random.random((2, 60)), 5, axis=1) for _ in range(300)]
    by_document, by_segment = (
        np.mean([compare(*trial, resamples=200, documents=ids).p_value < ALPHA for trial in trials])
        for ids in (documents, None)
    )
    assert by_document < 0.1
    assert by_segment > 0.25


def test_holm_on_a_worked_example():
    comparison = Comparison({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert comparison.p_adjusted == pytest.approx({"a": 0.03, "b": 0.06, "c": 0.06, "d": 0.02})
    assert [key for key in "abcd" if comparison.marks(key)] == ["a", "d"]
    assert Comparison({"a": 0.6, "b": 0.7}).p_adjusted == {"a": 1, "b": 1}
    assert [is_marked(cell) for cell in ("0.049", "0.05", "")] == [True, False, False]


def test_each_family_of_rows_is_corrected_alone():
    rows = [{"p_value": p_value} for p_value in (0.01, 0.02, 0.04)]
    correct_rows(zip("aba", rows, strict=True))
    assert [row["p_adjusted"] for row in rows] == [0.02, 0.02, 0.04]


@given(st.integers(1, 2000))
def test_a_family_gets_enough_resamples_to_reach_significance(size):
    assert Comparison(dict.fromkeys(range(size), 1 / (enough_resamples(100, size) + 1))).marks(0)
    assert enough_resamples(50_000, size) == 50_000
