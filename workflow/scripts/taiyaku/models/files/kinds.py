"""What kind of model a folder, or a hub id that is at hand, holds. Asking imports no torch."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from taiyaku.config.errors import UserError

Kind = Literal["causal", "encoder-decoder", "endpoint", "other"]

CAUSAL: tuple[Kind, ...] = ("causal",)
TRANSLATORS: tuple[Kind, ...] = ("causal", "encoder-decoder", "endpoint")

ENDPOINT = "endpoint.json"
"""A folder that has this stands for a served model."""

_GENERATOR = re.compile(r"(ForCausalLM|HeadModel|ForConditionalGeneration|MTModel|EncoderDecoderModel)$")
_ENCODER = re.compile(r"bert|electra|mpnet")
_IN_WORDS = {
    "causal": "a causal language model",
    "encoder-decoder": "an encoder-decoder",
    "endpoint": "an endpoint",
    "other": "no model that writes text",
}


def settings_file(folder: Path | None, name: str) -> dict[str, Any]:
    """Return nothing for a file that cannot be had. If the model needs it, loading will tell why."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / name).read_bytes())) if folder else {}
    return {}


def kind_of(folder: Path | None) -> Kind | None:
    """Return None if the files do not tell. An adapter counts as causal."""
    if folder is None:
        return None
    if (folder / ENDPOINT).exists():
        return "endpoint"
    config = settings_file(folder, "config.json")
    # What `ctranslate2.contains_model` looks for. Its import would slow every other job down.
    if (folder / "model.bin").exists():
        return "encoder-decoder"
    classes = [name for name in config.get("architectures") or [] if isinstance(name, str)]
    is_encoder = _ENCODER.search(str(config.get("model_type"))) and not config.get("is_decoder")
    if is_encoder or "num_mel_bins" in config or (classes and not any(map(_GENERATOR.search, classes))):
        return "other"
    if config.get("is_encoder_decoder"):
        return "encoder-decoder"
    return "causal" if classes or (folder / "adapter_config.json").exists() else None


def in_words(kind: Kind) -> str:
    return _IN_WORDS[kind]


def check_kind(name: str, folder: Path | None, wanted: tuple[Kind, ...]) -> None:
    if (kind := kind_of(folder)) and kind not in wanted:
        [architecture, *_] = settings_file(folder, "config.json").get("architectures") or [""]
        raise UserError(
            f"{name} is {in_words(kind)}{f' ({architecture})' * bool(architecture)}, "
            f"and this takes {' or '.join(map(in_words, wanted))}"
        )
