"""Load causal language models: whole, in 4 bits through bitsandbytes, or as an adapter on its base."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers

from taiyaku.models.files.folder import base_of, noted_base
from taiyaku.models.files.kinds import settings_file
from taiyaku.models.files.weights import Model, best_device, load_weights, read_pretrained
from taiyaku.models.products import check_int8, pack_weights

# From here on, bfloat16 counts in halves or worse. Most models stay under 40, and GPT-2 lies near 100.
_LARGEST_BFLOAT16_LOGIT = 64


@contextmanager
def hidden(package: str) -> Iterator[None]:
    """Let a package seem not to be installed."""
    imported = sys.modules.get(package)
    sys.modules[package] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[package]
        if imported:
            sys.modules[package] = imported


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


def compute_dtype(precision: str) -> torch.dtype:
    if precision == "auto":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if native else "float32"
    # Only the linear layers round to int8.
    return torch.float32 if precision == "int8" else getattr(torch, precision)


def causal_class(model_type: str | None) -> Any:
    """Some models that also take images, such as Mistral 3, are not listed among the causal ones."""
    from transformers.models.auto import modeling_auto as listed

    only_with_images = (
        listed.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.keys()
        - listed.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys()
    )
    return (
        transformers.AutoModelForImageTextToText
        if model_type in only_with_images
        else transformers.AutoModelForCausalLM
    )


def language_model(model: Model) -> Model:
    """Return the text layers, without the output head or any tower for images. Adapters stay in place."""
    body = getattr(model, "get_base_model", lambda: model)().base_model
    return getattr(body, "language_model", body)


def load_base(folder: Path, dtype: torch.dtype | None, device: str | None, *, quantised: bool) -> Model:
    """Load a whole causal model. In 4 bits it goes straight to the GPU, if there is one, which rounds it."""
    auto_class = causal_class(settings_file(folder, "config.json").get("model_type"))
    if not quantised:
        return load_weights(auto_class, folder, dtype, device=device)
    dtype = dtype or torch.float32
    own = torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else best_device()
    model = read_pretrained(auto_class, folder, **four_bits(dtype, own))
    compute_in(model, dtype)
    return model


def load_model(folder: Path, dtype: torch.dtype | None, device: str | None = None) -> Model:
    """Load a causal model, or an adapter on its base, in 4 bits if trained so. No dtype means as stored."""
    base, noted = base_of(folder), noted_base(folder)
    model = load_base(base or folder, dtype, device, quantised=bool(noted and noted.quantised))
    if base is None:
        return model
    from taiyaku.models.training.adapters import load_adapter

    return load_adapter(model, folder)


@torch.no_grad()
def _overflows_bfloat16(model: Model) -> bool:
    """Small Pythias add some 1,000 to every logit. bfloat16 counts in steps of 8 there, and ruins them."""
    # That number comes from the last norm's bias. Newer models have none, and some run only on a GPU.
    if not any(isinstance(part, torch.nn.LayerNorm) for part in language_model(model).modules()):
        return False
    vocabulary = model.config.get_text_config().vocab_size
    tokens = torch.arange(100, 108, device=model.device)[None] % vocabulary
    logits = model(input_ids=tokens, use_cache=False).logits
    return bool(logits.amax(dim=-1).abs().max() >= _LARGEST_BFLOAT16_LOGIT)


def in_fitting_precision(load: Callable[[torch.dtype], Model], precision: str) -> Model:
    """Load a model for that precision or, if it would not survive it, for float32."""
    model = load(dtype := compute_dtype(precision))
    if dtype == torch.bfloat16 and _overflows_bfloat16(model):
        print("This model's logits are too large for bfloat16, so it computes in float32", file=sys.stderr)
        del model
        model = load(torch.float32)
        model.needs_float32 = True
    return model


def dtype_for(model: Model, precision: str) -> torch.dtype:
    return torch.float32 if getattr(model, "needs_float32", False) else compute_dtype(precision)


@lru_cache(maxsize=1)
def load_for_inference(folder: Path, precision: str) -> Model:
    """Load a model once for all the sets or conditions of a job."""
    check_int8(precision)
    return pack_weights(in_fitting_precision(partial(load_model, folder), precision), precision)


def context_length(model: Model) -> int | None:
    """Return the most tokens that the model takes, or None if it states no limit."""
    return getattr(model.config.get_text_config(), "max_position_embeddings", None)
