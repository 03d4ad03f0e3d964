"""Result tables as data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

# Told by name, since a system may be called 1 or NA, and Norwegian is `no`.
_NUMBERS = {
    *("score", "ci_low", "ci_high", "delta", "delta_low", "delta_high", "p_value", "p_adjusted", "seed_sd"),
    *("wording_sd", "share", "planned_share", "trained_share", "passes", "loss", "versus_loss", "dev_loss"),
    *("predicted", "gold", "perplexity", "ratio", "ratio_low", "ratio_high", "jaccard", "neurons"),
    *("learning_rate", "gradient_norm"),
}
_COUNTS = {"seed", "seeds", "rank_low", "rank_high", "cluster", "n", "wordings", "units", "step", "layer"}
_COUNTS |= {"tokens", "trained_tokens", "segments", "exact", "ngram", "versus_neurons", "shared"}
_TEXT: tuple[type, str] = (str, "str")
_TYPES = dict.fromkeys(_NUMBERS, (float, "float64")) | dict.fromkeys(_COUNTS, (int, "Int64"))


def frame(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], as_text: Sequence[str] = ()
) -> pd.DataFrame:
    """A cell that is missing, None or empty becomes the missing value of its column's type."""
    rows = list(rows)

    def series(name: str) -> pd.Series:
        kind, dtype = _TEXT if name in as_text else _TYPES.get(name, _TEXT)
        return pd.Series(
            [None if row.get(name) in (None, "") else kind(row[name]) for row in rows], dtype=dtype
        )

    return pd.DataFrame({name: series(name) for name in columns})
