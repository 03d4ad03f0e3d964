"""Read any model's weights onto a device, and refuse a folder that would only seem to load."""

import os
import pickle
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open
from torch.nn.attention import SDPBackend, sdpa_kernel

from taiyaku.config.errors import UserError

Model = Any
"""A Hugging Face model, with or without an adapter."""
NO_HUB_KERNELS = {"use_kernels": False}
"""By default, a model on CUDA fetches kernels from the hub, and so runs code that no lock file pins."""


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    # MPS serves one process, and an empty list of GPUs asks for the CPU on a Mac too.
    is_wanted = os.environ.get("CUDA_VISIBLE_DEVICES") != "" and "WORLD_SIZE" not in os.environ
    return torch.device("mps" if is_wanted and torch.backends.mps.is_available() else "cpu")


def _stored_dtype(folder: Path) -> torch.dtype:
    """Return a type that rounds no weight. The library would believe config.json, which can be wrong."""
    kinds: set[str] = set()
    for path in folder.glob("*.safetensors"):
        with safe_open(path, framework="pt") as file:
            kinds.update(file.get_slice(name).get_dtype() for name in list(file.keys()))
    floating = sorted(kind for kind in kinds if "F" in kind)
    return {"BF16": torch.bfloat16, "F16": torch.float16}.get(" ".join(floating), torch.float32)


def read_pretrained(auto_class: Any, folder: Path, optional: tuple[str, ...] = (), **options: Any) -> Model:
    transformers.logging.disable_progress_bar()
    options |= NO_HUB_KERNELS
    try:
        model, loading = auto_class.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True, output_loading_info=True, **options
        )
    except (OSError, ValueError, pickle.UnpicklingError) as error:
        raise UserError(f"cannot load the model in {folder}: {str(error).splitlines()[0]}") from error
    # The library fills in missing weights at random, and only warns.
    missing = sorted(name for name in loading["missing_keys"] if not name.startswith(optional))
    if missing:
        raise UserError(
            f"{folder} lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]}"
        )
    return model


def load_weights(
    auto_class: Any,
    folder: Path,
    dtype: torch.dtype | None,
    optional: tuple[str, ...] = (),
    device: str | None = None,
) -> Model:
    """Load a whole model, running none of its own code. Only weights named as `optional` may be missing."""
    return read_pretrained(auto_class, folder, optional, dtype=dtype or _stored_dtype(folder)).to(
        device or best_device()
    )


def for_varying_shapes(device: str) -> AbstractContextManager[Any]:
    """Leave out cuDNN's attention, which stops to build a plan for each new shape."""
    if device != "cuda":
        return nullcontext()
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
