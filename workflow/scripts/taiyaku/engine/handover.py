"""A job's side of `engine/warm.py`: it has a warm process do its work, and stands in for that meanwhile.

Every job runs this first, so it imports next to nothing.
"""

import json
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress

WARM = "TAIYAKU_WARM"
"""The variable that names the folder of a run's sockets. Set to nothing, it turns the warm processes off."""
PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


def socket_name(stage: str, threads: object) -> str:
    return f"{stage}-{threads}"


def _pass_on(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def hand_over(words: Sequence[str]) -> None:
    """End this process as the job ends. Return only if no warm process has taken the job."""
    if not (folder := os.environ.get(WARM)) or "--threads" not in words[:-1]:
        return
    order = {
        "words": words,
        "environment": dict(os.environ),
        "folder": os.path.realpath("."),
        "pid": os.getpid(),
    }
    with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as replies:
        try:
            line.connect(f"{folder}/{socket_name(words[0], words[words.index('--threads') + 1])}")
            socket.send_fds(line, [b"\n"], [0, 1, 2])
            line.sendall(json.dumps(order).encode() + b"\n")
            pid = int(replies.readline())
        except (OSError, ValueError):
            return
        for number in PASSED_ON:
            signal.signal(number, lambda received, _: _pass_on(pid, received))
        # Without a status, the warm process itself has died, and nothing vouches for the output.
        status = int(replies.readline() or -signal.SIGKILL)
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
