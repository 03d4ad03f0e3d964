"""Frozen weights in 4 bits, through bitsandbytes."""

import logging
from typing import Any

import torch
import transformers

from taiyaku.models.imports import hidden


def _import_bitsandbytes() -> None:
    """On a CPU with AVX512-BF16, its import would ask the hub for a kernel that `compute_in` turns off."""
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    with hidden("kernels"):
        import bitsandbytes  # noqa: F401


def four_bits(dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
    """Return what `from_pretrained` needs in order to round a model's linear layers as it reads them."""
    _import_bitsandbytes()
    # An adapter fits one rounding of its base, so that must be the same for any precision and device. Hence
    # it starts from the exact values, and the blocks' scales are not rounded a second time.
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
    )
    return {"quantization_config": config, "dtype": torch.float32, "device_map": {"": device}}


def is_quantised(model: Any) -> bool:
    return getattr(model, "is_loaded_in_4bit", False)


def compute_in(model: Any, dtype: torch.dtype) -> None:
    """Bring a model that was loaded with `four_bits` to the precision that it computes in."""
    from bitsandbytes.nn import Linear4bit

    for parameter in model.parameters():
        if parameter.is_floating_point():
            parameter.data = parameter.data.to(dtype)
    for layer in model.modules():
        if isinstance(layer, Linear4bit):
            layer.weight.quant_state.dtype = dtype
            # On such a CPU, the first evaluation would repack the weights for a 16-bit kernel that passes no
            # gradient on, and training would go on without a warning.
            layer.support_avx512bf16_for_cpu = False


def dequantised(layer: Any) -> torch.Tensor:
    """Return the values that a 4-bit layer computes with: [outputs, inputs]."""
    from bitsandbytes.functional import dequantize_4bit

    return dequantize_4bit(layer.weight.data, layer.weight.quant_state)
