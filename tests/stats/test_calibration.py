"""A quick part of `python -m benchmarks.calibration`, whose limits allow for the noise of its few trials."""

from functools import partial

import numpy as np
import pytest

from benchmarks import calibration
from benchmarks.calibration import Seeded, Wordings, rates

CASES = {
    "2 documents": (partial(calibration.translation_trial, 2, True), 0),
    "6 documents": (partial(calibration.translation_trial, 6, False), 0.4),
    "12 documents": (partial(calibration.translation_trial, 12, True), 0.55),
    "findings": (partial(calibration.findings_trial, 3), 0.1),
    "passages": (partial(calibration.instruction_trial, 6), 0.05),
    "ablation": (partial(calibration.ablation_trial, 6), 0.15),
    "2 seeds against none": (Seeded(2, 3, "none").trial, 0),
    "3 seeds": (Seeded(3, 3, "seeded", gain=15).trial, 0.7),
    "3 seeds without spread": (Seeded(3, 0, "seeded").trial, 0.9),
    "2 wordings": (Wordings((2, 2), (0, 15), instances=200).trial, 0),
    "4 wordings": (Wordings((4, 4), (2, 2), instances=100, gain=15).trial, 0.7),
}
# Without spread the level is the full 5%, which 200 trials put above 8% by chance once in 40 times.
TRIALS = dict.fromkeys(CASES, 200) | {"3 seeds without spread": 1000}


@pytest.mark.parametrize("case", CASES)
def test_tests_keep_their_level_and_intervals_their_coverage(case):
    trial, power = CASES[case]
    found = rates(trial, TRIALS[case]).values()
    for each in found:
        assert each.false_positive <= 0.08
        assert np.nanmin([each.difference_covered, each.score_covered]) >= 0.91
    assert max(each.found for each in found) >= power
