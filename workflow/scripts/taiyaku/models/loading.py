"""Load causal language models, and refuse those that would only seem to load."""

import pickle
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.folder import base_of, noted_base
from taiyaku.models.quantising import compute_in, four_bits

Model = Any
"""A Hugging Face model, with or without an adapter."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(precision: str) -> torch.dtype:
    if precision == "auto":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if native else "float32"
    return getattr(torch, precision)


def _read(auto_class: Any, folder: Path, optional: tuple[str, ...] = (), **options: Any) -> Model:
    transformers.logging.disable_progress_bar()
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
    return _read(auto_class, folder, optional, dtype=dtype or "auto").to(device or best_device())


def load_base(folder: Path, dtype: torch.dtype | None, device: str | None, *, quantised: bool) -> Model:
    """Load a whole causal model. In 4 bits it goes straight to the GPU, if there is one, which rounds it."""
    if not quantised:
        return load_weights(transformers.AutoModelForCausalLM, folder, dtype, device=device)
    dtype = dtype or torch.float32
    own = torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else best_device()
    model = _read(transformers.AutoModelForCausalLM, folder, **four_bits(dtype, own))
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
