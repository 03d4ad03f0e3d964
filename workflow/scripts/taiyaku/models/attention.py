"""The choice of attention kernels."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch.nn.attention import SDPBackend, sdpa_kernel


def for_varying_shapes(device: str) -> AbstractContextManager[Any]:
    """Leave out cuDNN's attention, which stops to build a plan for each new shape."""
    if device != "cuda":
        return nullcontext()
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
