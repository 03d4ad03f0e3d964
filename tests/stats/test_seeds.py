import re

import numpy as np
import pytest
from scipy.stats import ttest_1samp, ttest_rel

from benchmarks.calibration import Seeded, rates
from taiyaku.stats.comparisons import contrast, paired_test
from taiyaku.stats.power import Spread, what_it_takes
from taiyaku.stats.resampling import Measured, Variance, average, bootstrap, mean_over_seeds, ratio

EASE = np.random.default_rng(0).normal(0, 1, 400)


def system(scores, lineage, stream=""):
    runs = [
        Measured(np.column_stack([score + EASE - EASE.mean(), np.ones(len(EASE))]), ratio) for score in scores
    ]
    return bootstrap({0: mean_over_seeds(runs, lineage)}, resamples=2000, seed=0, stream=stream)[0]


def test_where_only_seeds_vary_the_test_is_students():
    ours, theirs = [31.0, 35.0, 32.0], [29.0, 33.5, 29.0]
    paired = paired_test(system(ours, "a"), system(theirs, "a"))
    assert paired.p_value == pytest.approx(ttest_rel(ours, theirs).pvalue, rel=1e-3)
    assert paired_test(system(ours, "a"), system(theirs, "b")).p_value > 0.3 > 0.05 > paired.p_value
    against_one = paired_test(system(ours, "a"), system([28.0], "b"))
    expected = ttest_1samp(np.subtract(ours, 28), 0)
    assert against_one[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue), rel=1e-3)


def test_more_test_sets_do_not_average_the_seeds_luck_away():
    def luck(*streams):
        ours, theirs = (
            average([system(each, str(each), name) for name in streams]) for each in ([30, 34], [20])
        )
        return contrast([(1, ours), (-1, theirs)]).luck

    assert luck("news", "talks", "web") == pytest.approx(luck("news")) == (4, 1)


@pytest.mark.parametrize(
    ("sampling", "luck", "words"),
    [
        (0.01, 1.0, r"about \d+ more seeds"),
        (1.0, 0.01, r"about [\d,]+ more segments"),
        (0.3, 0.3, r"about \d+ more seeds, or [\d,]+ more segments|about \d+ more seeds"),
        (1.0, 1.0, r"about \d+ more seeds and [\d,]+ more segments"),
        (50, 50, "over 10 times the seeds and segments"),
    ],
)
def test_the_advice_names_what_holds_a_comparison_back(sampling, luck, words):
    spread = Spread(Variance(sampling, 999), 1000, Variance(luck, 4), 3)
    assert re.fullmatch(words, what_it_takes(spread, 2, 0.05))


def test_the_advised_number_of_seeds_has_about_the_promised_power():
    spread = Spread(Variance(1, 99), 100, Variance(2 * 3**2 / 3, 4), 3)
    more = int(re.match(r"about (\d+) more seed", what_it_takes(spread, 6, 0.05))[1])
    [found] = rates(Seeded(3 + more, 3, "seeded").trial, 200).values()
    assert 0.72 < found.found < 0.92
