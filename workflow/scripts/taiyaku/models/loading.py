"""Load causal language models: whole, in 4 bits, or as an adapter on its base."""

from functools import lru_cache
from pathlib import Path

import torch
import transformers

from taiyaku.models.folder import base_of, noted_base
from taiyaku.models.quantising import compute_in, four_bits
from taiyaku.models.weights import Model, best_device, load_weights, read_pretrained


def compute_dtype(precision: str) -> torch.dtype:
    if precision == "auto":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if native else "float32"
    return getattr(torch, precision)


def load_base(folder: Path, dtype: torch.dtype | None, device: str | None, *, quantised: bool) -> Model:
    """Load a whole causal model. In 4 bits it goes straight to the GPU, if there is one, which rounds it."""
    if not quantised:
        return load_weights(transformers.AutoModelForCausalLM, folder, dtype, device=device)
    dtype = dtype or torch.float32
    own = torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else best_device()
    model = read_pretrained(transformers.AutoModelForCausalLM, folder, **four_bits(dtype, own))
    compute_in(model, dtype)
    return model


def load_model(folder: Path, dtype: torch.dtype | None, device: str | None = None) -> Model:
    """Load a causal model, or an adapter on its base, in 4 bits if trained so. No dtype means as stored."""
    base, noted = base_of(folder), noted_base(folder)
    model = load_base(base or folder, dtype, device, quantised=bool(noted and noted.quantised))
    if base is None:
        return model
    from taiyaku.models.lora import load_adapter

    return load_adapter(model, folder)


@lru_cache(maxsize=1)
def load_for_inference(folder: Path, precision: str) -> Model:
    """Load a model once for all the sets or conditions of a job."""
    return load_model(folder, compute_dtype(precision)).eval()


def context_length(model: Model) -> int | None:
    """Return the most tokens that the model takes, or None if it states no limit."""
    return getattr(model.config.get_text_config(), "max_position_embeddings", None)
