"""Locks that the system frees when their process dies, so that a crash leaves nothing to unlock."""

import fcntl
import sys
from pathlib import Path
from typing import IO

from taiyaku.config.errors import UserError


def take(path: Path, *, shared: bool = False) -> IO[str]:
    """Wait for the lock. It is held until the returned file is closed."""
    return _lock(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def try_take(path: Path) -> IO[str] | None:
    try:
        return _lock(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def _lock(path: Path, mode: int) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    try:
        fcntl.flock(file, mode)
    except BaseException:
        file.close()
        raise
    return file


def job_lock(store: Path) -> IO[str]:
    """Announce a running job. It can outlive the run that started it, on a cluster or after a kill."""
    return take(store / "jobs.lock", shared=True)


def run_lock(store: Path) -> IO[str]:
    """Take sole charge of one name's results."""
    lock = try_take(store / "run.lock")
    if not lock:
        raise UserError(f"another run is using {store.parent}; wait for it, or give this one another `name`")
    if not (idle := try_take(store / "jobs.lock")):
        print(f"Waiting for the jobs that an earlier run left running in {store.parent}", file=sys.stderr)
        idle = take(store / "jobs.lock")
    idle.close()
    return lock
