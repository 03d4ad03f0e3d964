"""Ask the model hub about a model, without downloading it."""

from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


def cached_config(model: str) -> Path | None:
    """Return the model's config.json if it was downloaded before. Uses no network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, "config.json")
    return Path(found) if isinstance(found, str) else None


def fetch_config(model: str) -> None:
    """Bring a hub model's config.json into the cache. If that fails, the model's download will tell why."""
    from huggingface_hub import hf_hub_download

    with suppress(Exception):
        if not cached_config(model):
            hf_hub_download(model, "config.json")


def refusal(model: str) -> str | None:
    """Say why the hub will not give this model. If the hub cannot be asked, the download will tell."""
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    with suppress(Exception):
        try:
            if not cached_config(model):
                model_info(model, timeout=10)
        except HfHubHTTPError as error:
            if error.response.status_code in _REFUSALS:
                return (
                    f"{model} is not a folder, and the hub does not give a model of that name "
                    f"(status {error.response.status_code}; a gated one needs HF_TOKEN)"
                )
    return None
