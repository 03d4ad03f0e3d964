import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from taiyaku.stats.bootstrap import Measured, bootstrap, percentage
from taiyaku.stats.significance import ALPHA, enough_resamples, holm, paired_test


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


@pytest.mark.parametrize("seed", range(4))
def test_ties_count_against_significance_in_both_tails(seed):
    wins = np.arange(200) < 8
    losses = np.arange(200) >= 196
    draws = np.random.default_rng(1).multinomial(200, [8 / 200, 4 / 200, 188 / 200], size=200_000)
    lead = draws[:, 0] - draws[:, 1]
    assert compare(wins, losses, seed=seed).p_value == pytest.approx(np.mean(abs(lead - 4) >= 4), abs=0.02)


@pytest.mark.parametrize(("segments", "p_value"), [(1, 1), (2, 0.5), (5, 0.0625)])
def test_winning_a_handful_of_segments_proves_nothing(segments, p_value):
    assert compare(np.ones(segments), np.zeros(segments)).p_value == p_value


def test_under_the_null_about_five_percent_are_significant():
    random = np.random.default_rng(0)
    p_values = [
        compare(*(random.random(200) + random.normal(0, 0.2, (2, 200))), resamples=1000, seed=trial).p_value
        for trial in range(2000)
    ]
    share = np.mean(np.array(p_values) < ALPHA)
    print(f"{share:.2%} of {len(p_values)} trials")
    assert 0.035 < share < 0.065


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
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


@given(st.integers(1, 2000))
def test_a_family_gets_enough_resamples_to_reach_significance(size):
    assert holm([1 / (enough_resamples(100, size) + 1)] * size)[0] < ALPHA
    assert enough_resamples(50_000, size) == 50_000
