"""Run programs with the network refused, and with models that seem to lie on CUDA."""

import os
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def network_refused(folder):
    """Yield the variables that guard new processes, and fail at the end if any of those tried the network."""
    attempts = folder / ".network-attempts"
    paths = [str(Path(__file__).with_name("no_network")), os.environ.get("PYTHONPATH")]
    yield {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "NETWORK_ATTEMPTS": str(attempts)}
    assert not attempts.exists(), attempts.read_text()
