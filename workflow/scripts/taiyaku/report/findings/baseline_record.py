"""Each system's wins, ties and losses against the baseline, over the test sets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from taiyaku.config.scoring import BASELINE, RATES
from taiyaku.stats.significance import ALPHA

RESULTS = ("wins", "ties", "losses")

Records = dict[tuple[str, str, str], Counter[str]]
"""By direction, system and metric."""


def baseline_records(scores: Sequence[Mapping[str, str]], counted: Collection[tuple[str, str]]) -> Records:
    """Count the rows of scores.tsv whose test set and direction are in `counted`."""
    records: Records = defaultdict(Counter)
    for row in scores:
        if (
            row["versus"] == BASELINE
            and row["metric"] not in RATES
            and (row["test_set"], row["direction"]) in counted
        ):
            settled = float(row["p_adjusted"]) < ALPHA
            result = ("wins" if float(row["delta"]) > 0 else "losses") if settled else "ties"
            records[row["direction"], row["system"], row["metric"]][result] += 1
    return dict(records)
