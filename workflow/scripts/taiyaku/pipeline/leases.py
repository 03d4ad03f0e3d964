"""Give each job GPUs of its own. Snakemake counts devices, but assigns none."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from taiyaku.config.errors import UserError
from taiyaku.data.digests import cache_folder
from taiyaku.pipeline.locks import take, try_take

_VISIBLE = "CUDA_VISIBLE_DEVICES"


@cache
def ask_driver(field: str) -> list[str]:
    """Return one of nvidia-smi's fields for each installed GPU. Without a working driver there are none."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if _VISIBLE not in os.environ:
        # CUDA numbers devices in another order than nvidia-smi does.
        return ask_driver("uuid")
    names = (name.strip() for name in os.environ[_VISIBLE].split(","))
    # As in CUDA, the list ends at the first name that is no device, such as -1.
    return list(takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), names))


def _folder() -> Path:
    # The cache may be shared between machines, and Slurm numbers each job's GPUs from 0.
    return cache_folder() / "leases" / f"{socket.gethostname()}-{os.environ.get('SLURM_JOB_ID', 'local')}"


@contextmanager
def lease_gpus(count: int) -> Iterator[None]:
    """Wait for that many GPUs, and hide the others from this process. Without GPUs, do nothing."""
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
        os.environ[_VISIBLE] = ",".join(leased)
        print(f"{_VISIBLE}={os.environ[_VISIBLE]}")
        yield
