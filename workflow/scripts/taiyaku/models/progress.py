"""Progress bars that reach the user even while a stage's output goes to its log."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str, done: int = 0, shown: bool = True) -> "tqdm[Any]":
    """Return a bar with the time left: on the terminal if there is one, or else now and then in the log."""
    watched = sys.__stderr__ is not None and sys.__stderr__.isatty()
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=unit,
        file=sys.__stderr__ if watched else sys.stderr,
        mininterval=1 if watched else 30,
        leave=not watched,
        disable=not shown,
    )
