"""The visible GPUs, and what torch can do with them. It is asked in a process of its own."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.digests import cache_folder, digest_json

VISIBLE = "CUDA_VISIBLE_DEVICES"

# It allocates nothing, since another run may be filling the same GPUs.
_PROBE = """
import json, torch
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
print(json.dumps({
    "torch": torch.__version__,
    "cuda": torch.version.cuda,
    "capabilities": [torch.cuda.get_device_capability(index) for index in range(count)],
    "architectures": torch.cuda.get_arch_list() if count else [],
}))
"""
_BFLOAT16_FROM = 8
_ON_THE_CPU = "To run on the CPU on purpose, set CUDA_VISIBLE_DEVICES to nothing: CUDA_VISIBLE_DEVICES="


class _Sight(NamedTuple):
    """What torch reports."""

    torch: str
    cuda: str | None
    capabilities: list[list[int]]
    """The major and minor compute capability of each GPU that it sees."""
    architectures: list[str]
    """What its kernels were compiled for, such as sm_90."""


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
    if VISIBLE not in os.environ:
        # CUDA numbers devices in another order than nvidia-smi does.
        return ask_driver("uuid")
    names = (name.strip() for name in os.environ[VISIBLE].split(","))
    # As in CUDA, the list ends at the first name that is no device, such as -1.
    return list(takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), names))


def _has_kernels(capability: list[int], architectures: list[str]) -> bool:
    major, minor = capability
    for kind, *numbers in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures)):
        built_major, built_minor = map(int, numbers)
        # Machine code runs within its generation. The driver compiles `compute` code for any later GPU.
        if (built_major, built_minor) <= (major, minor) and (kind == "compute" or built_major == major):
            return True
    return False


def _fault(sight: _Sight, gpus: list[str]) -> str | None:
    if not sight.capabilities:
        build = f"is built for CUDA {sight.cuda}" if sight.cuda else "is built without CUDA"
        return f"torch {sight.torch}, which {build}, can use none"
    # A process sees one slice of a divided GPU, however many are named.
    if len(sight.capabilities) < len(gpus) and not gpus[0].startswith("MIG-"):
        return f"torch finds only {len(sight.capabilities)}"
    for major, minor in sight.capabilities:
        if sight.cuda and not _has_kernels([major, minor], sight.architectures):
            return f"torch {sight.torch} has no kernels for compute capability {major}.{minor}"
    return None


def _fitting_build(driver: int, capabilities: list[float]) -> str | None:
    """Name the build by NVIDIA's oldest driver for its CUDA version, and by the GPUs that it has code for."""
    if driver >= 580 and min(capabilities, default=7.5) >= 7.5:
        return "cu130"
    if driver >= 570 and max(capabilities, default=0) >= 10:
        return "cu128"
    return "cu126" if driver >= 525 else None


def _remedy(sight: _Sight, gpus: list[str], python: str) -> str:
    drivers = ask_driver("driver_version")
    if not drivers:
        return "nvidia-smi finds no GPU or no working driver, so check CUDA_VISIBLE_DEVICES and the driver."
    if 0 < len(sight.capabilities) < len(gpus):
        return "Check that CUDA_VISIBLE_DEVICES names only GPUs that `nvidia-smi -L` lists."
    capabilities = [float(each) for each in ask_driver("compute_cap") if each[0].isdigit()]
    build = _fitting_build(int(drivers[0].split(".")[0]), capabilities)
    if build is None:
        return f"Driver {drivers[0]} is too old for any supported torch: update it to 525 or newer."
    if not sight.capabilities and sight.cuda and sight.cuda.split(".")[0] == build[2:4]:
        return (
            f"Driver {drivers[0]} is new enough for it, so check that CUDA_VISIBLE_DEVICES names GPUs that "
            "`nvidia-smi -L` lists, and see what `python -c 'import torch; torch.cuda.init()'` says."
        )
    is_own = python == sys.executable
    where = "" if is_own else f"--python {shlex.quote(python)} "
    return (
        f"The {build} build of torch fits driver {drivers[0]}: install it with `uv pip install {where}"
        f"--reinstall-package torch --torch-backend {build} 'torch>=2.11'`"
        f"{', and from then on use `uv run --no-sync`, which keeps it' * is_own}."
    )


def _ask_torch(python: str, gpus: list[str]) -> _Sight:
    asked = subprocess.run([python, "-c", _PROBE], capture_output=True, text=True)
    if asked.returncode:
        reason = asked.stderr.strip().rpartition("\n")[2] or f"status {asked.returncode}"
        raise UserError(f"torch failed when asked about the GPUs ({reason}). {_ON_THE_CPU}")
    sight = _Sight(**json.loads(asked.stdout.splitlines()[-1]))
    if fault := _fault(sight, gpus):
        seen = "1 GPU is" if len(gpus) == 1 else f"{len(gpus)} GPUs are"
        raise UserError(f"{seen} visible, but {fault}. {_remedy(sight, gpus, python)} {_ON_THE_CPU}")
    return sight


def _capabilities() -> list[list[int]]:
    """Return the compute capability of each visible GPU, or refuse if torch cannot use them all."""
    gpus = visible_gpus()
    if not gpus:
        return []
    # Importing torch takes seconds. Slurm calls each job's first GPU 0, so the names alone would not do.
    machine = [socket.gethostname(), ask_driver("driver_version"), ask_driver("uuid")]
    note = cache_folder() / "devices" / digest_json([machine, sys.prefix, version("torch"), gpus])
    if note.exists() and (remembered := note.read_text()).endswith("\n"):
        return list(json.loads(remembered))
    sight = _ask_torch(sys.executable, gpus)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(json.dumps(sight.capabilities) + "\n")
    return sight.capabilities


def check_devices() -> None:
    """Refuse a visible GPU that torch cannot use, since its jobs would run on the CPU without a word."""
    _capabilities()


def check_environment(python: Path) -> None:
    """Do the same for a side environment, which has a torch of its own."""
    if gpus := visible_gpus():
        _ask_torch(str(python), gpus)


def auto_precision(also_on_cpu: bool = False) -> str:
    """Return what `precision: auto` means on the GPUs visible now. It refuses what `check_devices` does."""
    majors = [major for major, _ in _capabilities()]
    has_bfloat16 = min(majors) >= _BFLOAT16_FROM if majors else also_on_cpu and cpu_has_bfloat16()
    return "bfloat16" if has_bfloat16 else "float32"


@cache
def cpu_has_bfloat16() -> bool:
    """Say whether the CPU multiplies it in hardware, where it is twice as fast as float32."""
    listed = Path("/proc/cpuinfo")
    return listed.exists() and "avx512_bf16" in listed.read_text().split()
