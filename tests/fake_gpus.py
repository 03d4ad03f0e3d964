"""GPUs that are not there: an nvidia-smi that lists them, and a torch that describes them."""

import os
import shutil

_NVIDIA_SMI = """#!/bin/sh
case "$1" in
    --query-gpu=uuid) printf '%s\\n' {uuids} ;;
    --query-gpu=driver_version) echo {driver} ;;
    --query-gpu=compute_cap) echo {major}.{minor} ;;
    *) exit 2 ;;
esac
"""
# Any other program gets the real torch, and so computes on the CPU.
_TORCH = """
import os, sys, types

if "get_arch_list" in " ".join(sys.orig_argv):
    with open({asked!r}, "a") as file:
        print("asked", file=file)
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = min({usable}, len(named.split(","))) if named else {usable}
    __version__, version = "2.16.0", types.SimpleNamespace(cuda={cuda!r})
    cuda = types.SimpleNamespace(
        is_available=lambda: count > 0,
        device_count=lambda: count,
        get_device_capability=lambda index: {capability},
        get_arch_list=lambda: ["sm_75", "sm_80", "sm_90", "sm_100", "compute_120"],
    )
else:
    sys.path.remove(os.path.dirname(__file__))
    del sys.modules["torch"]
    import torch
"""


def fake_gpus(folder, *, count=1, driver="580.65.06", capability=(9, 0), cuda="13.0", usable=True):
    """Return the variables under which new processes see these GPUs. `folder/asked` counts the questions."""
    folder.mkdir(parents=True, exist_ok=True)
    uuids = " ".join(f"GPU-{number}" for number in range(count))
    major, minor = capability
    program = folder / "nvidia-smi"
    program.write_text(_NVIDIA_SMI.format(uuids=uuids, driver=driver, major=major, minor=minor))
    program.chmod(0o755)
    answers = {"usable": count * usable, "cuda": cuda, "capability": capability}
    # Python would not notice a new file of the same size within a second.
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    (folder / "torch.py").write_text(_TORCH.format(asked=str(folder / "asked"), **answers))
    return {
        "PATH": os.pathsep.join([str(folder), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count))),
    }
