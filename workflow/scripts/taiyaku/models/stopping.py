"""A request to stop training, which is how Slurm announces a time limit, pre-emption and scancel."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGTERM, signal.SIGUSR1)

_requested = False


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
