"""Locks that the system frees when their process dies, and with them the leases of GPUs."""

import fcntl
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from taiyaku.config.errors import UserError
from taiyaku.data.digests import cache_folder
from taiyaku.models.devices import VISIBLE, visible_gpus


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


def _folder() -> Path:
    # The cache may be shared between machines, and Slurm numbers each job's GPUs from 0.
    return cache_folder() / "leases" / f"{socket.gethostname()}-{os.environ.get('SLURM_JOB_ID', 'local')}"


@contextmanager
def lease_gpus(count: int) -> Iterator[None]:
    """Wait for that many GPUs, and hide the others. Snakemake counts devices, but assigns none."""
    visible = visible_gpus()
    if not visible:
        yield
        return
    if count > len(visible):
        raise UserError(f"resources.devices is {count}, but this job can see {len(visible)} GPUs")
    with ExitStack() as held:
        leased: list[str] = []
        # One job collects at a time. Two that each held half of what they need would wait for ever.
        with take(_folder() / "queue"):
            while True:
                for name in visible:
                    if len(leased) < count and (lock := try_take(_folder() / quote(name, safe=""))):
                        held.enter_context(lock)
                        leased.append(name)
                if len(leased) == count:
                    break
                time.sleep(0.2)
        os.environ[VISIBLE] = ",".join(leased)
        print(f"{VISIBLE}={os.environ[VISIBLE]}")
        yield
