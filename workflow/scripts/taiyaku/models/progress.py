"""A running job's progress bar, and the request to stop by which Slurm announces a time limit or scancel."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

SIGNALS = (signal.SIGTERM, signal.SIGUSR1)

_requested = False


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
        disable=not (shown and label),
    )


def request_stop() -> None:
    global _requested
    _requested = True


def take_stop_request() -> bool:
    """Return whether a stop was requested, and count that request as answered."""
    global _requested
    if not _requested:
        return False
    _requested = False
    return True


@contextmanager
def on_stop_signal(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` on each of the signals, which would otherwise end the process."""
    before = {number: signal.signal(number, lambda *_: action()) for number in SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
