"""Check the direction of the baseline's models against their settings files, before any job."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.models.target_language import check_direction


def _settings_file(model: str, name: str, ask_hub: bool) -> dict[str, Any]:
    """Return nothing for a file that cannot be had. If the model needs it, its own job will tell why."""
    from huggingface_hub import hf_hub_download

    folder = Path(model).expanduser()
    with suppress(Exception):
        path = (
            folder / name if folder.is_dir() else hf_hub_download(model, name, local_files_only=not ask_hub)
        )
        return dict(json.loads(Path(path).read_bytes()))
    return {}


def check_baseline_model(model: str, direction: str, prefix: str | None, *, ask_hub: bool) -> None:
    tokenizer = _settings_file(model, "tokenizer_config.json", ask_hub)
    tasks = _settings_file(model, "config.json", ask_hub).get("task_specific_params") or {}
    try:
        check_direction(tokenizer, tasks, *language_pair(direction), prefix)
    except UserError as error:
        raise UserError(
            f"translation.baseline.model: {model} cannot serve {direction}: {error}; give `model` by "
            "direction, as in {en-de: A}, and leave out a direction that has none. If it does serve, give "
            "that direction a `prefix`, which may be empty"
        ) from None
