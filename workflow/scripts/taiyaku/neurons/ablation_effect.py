"""Does a language need its neurons? Perplexities with neurons switched off, and the tests of their ratios."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from taiyaku.config.scoring import Statistics
from taiyaku.neurons.files import RANDOM, SPECIFIC, Losses
from taiyaku.stats.comparisons import correct_rows, enough_resamples, paired_test
from taiyaku.stats.resampling import Estimate, Measured, bootstrap, ratio

NONE = "none"
CONTRASTS = ((SPECIFIC, NONE), (RANDOM, NONE), (SPECIFIC, RANDOM))
"""What is switched off, and what is switched off in the pass that it is compared with."""

Row = dict[str, Any]


def _test(estimate: Estimate, versus: Estimate) -> Row:
    """Test the difference in loss, whose resamples are about symmetric, as those of perplexity are not."""
    delta, low, high, p_value = paired_test(estimate, versus)
    # Two sentences can leave the upper end beyond what a float holds.
    highest = math.exp(high) if high < math.log(sys.float_info.max) else math.inf
    ratios = {"ratio": math.exp(delta), "ratio_low": math.exp(low), "ratio_high": highest}
    return ratios | {"p_value": p_value}


def ablation_rows(losses: Mapping[str, Losses], owners: Sequence[str], settings: Statistics) -> list[Row]:
    """Compare the passes over each language's text. `owners` are the languages that have neurons.

    The rows of one contrast are one Holm family.
    """
    texts = {language: each for language, each in losses.items() if len(each.tokens)}
    resamples = enough_resamples(settings.resamples, len(texts) * len(owners))
    rows: list[Row] = []
    for language, (tokens, intact, ablated) in texts.items():
        passes = {(NONE, ""): intact, **ablated}
        estimates = bootstrap(
            {key: Measured(np.column_stack([sums, tokens]), ratio, math.inf) for key, sums in passes.items()},
            resamples=resamples,
            seed=settings.seed,
            stream=language,
        )
        head: Row = {"language": language, "n": len(tokens)}
        whole = estimates[NONE, ""]
        rows.append(head | {"switched_off": NONE, "perplexity": math.exp(whole.score)})
        for owner in owners:
            by_kind = {NONE: whole} | {kind: estimates[kind, owner] for kind in (SPECIFIC, RANDOM)}
            for kind, versus in CONTRASTS:
                row = head | {"neuron_language": owner, "switched_off": kind, "versus": versus}
                row |= {"perplexity": math.exp(by_kind[kind].score)} | _test(by_kind[kind], by_kind[versus])
                rows.append(row)
    correct_rows(((row["switched_off"], row["versus"]), row) for row in rows if "versus" in row)
    return rows
