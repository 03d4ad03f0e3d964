"""A running job's progress bar, and the request to stop by which Slurm announces a time limit or scancel."""

import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

SIGNALS = (signal.SIGTERM, signal.SIGUSR1)
BAR_FILE = "TAIYAKU_BAR_FILE"
"""The variable that names the file for a job's progress. The workers of a training job inherit it."""

_requested = False


class Bar(tqdm):
    """It also tells whoever watches the job, about once a second."""

    loss: float | None = None
    _told = 0.0

    def update(self, n: float | None = 1) -> bool | None:
        shown: bool | None = super().update(n)
        if not self.disable and (time.monotonic() - self._told >= 1 or self.n == self.total):
            self.tell()
        return shown

    def show_loss(self, loss: float) -> None:
        self.loss = loss if math.isfinite(loss) else None
        self.set_postfix_str(f"loss {loss:.3f}", refresh=False)

    def tell(self) -> None:
        self._told = time.monotonic()
        if self.disable or BAR_FILE not in os.environ:
            return
        path, elapsed = Path(os.environ[BAR_FILE]), self.format_dict["elapsed"]
        rate = (self.n - self.initial) / elapsed if elapsed else 0
        figures = {"step": self.n, "steps": self.total, "unit": self.unit, "per_second": rate or None}
        with suppress(OSError):
            (partial := path.with_name(f".{path.name}")).write_text(json.dumps(figures | {"loss": self.loss}))
            partial.replace(path)


def progress_bar(label: str, total: int, unit: str, done: int = 0, shown: bool = True) -> Bar:
    """Return a bar with the time left: on the terminal if there is one, or else now and then in the log."""
    on_terminal = sys.stderr.isatty()
    bar = Bar(
        desc=label,
        total=total,
        initial=done,
        unit=unit,
        mininterval=1 if on_terminal else 30,
        leave=not on_terminal,
        disable=not (shown and label),
    )
    bar.tell()
    return bar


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
