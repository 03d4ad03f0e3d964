"""Load causal language models, and refuse those that would only seem to load."""

import pickle
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.folder import base_of

Model = Any
"""A Hugging Face model, with or without an adapter."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(precision: str) -> torch.dtype:
    if precision == "auto":
        native = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if native else "float32"
    return getattr(torch, precision)


def load_weights(
    auto_class: Any,
    folder: Path,
    dtype: torch.dtype,
    optional: tuple[str, ...] = (),
    device: str | None = None,
) -> Model:
    """Load a whole model, running none of its own code. Only weights named as `optional` may be missing."""
    transformers.logging.disable_progress_bar()
    try:
        model, loading = auto_class.from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, local_files_only=True, output_loading_info=True
        )
    except (OSError, ValueError, pickle.UnpicklingError) as error:
        raise UserError(f"cannot load the model in {folder}: {str(error).splitlines()[0]}") from error
    # The library fills in missing weights at random, and only warns.
    missing = sorted(name for name in loading["missing_keys"] if not name.startswith(optional))
    if missing:
        raise UserError(
            f"{folder} lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]}"
        )
    return model.to(device or best_device())


def load_model(folder: Path, dtype: torch.dtype, device: str | None = None) -> Model:
    """Load a causal model, or an adapter on its base."""
    base = base_of(folder)
    model = load_weights(transformers.AutoModelForCausalLM, base or folder, dtype, device=device)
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
