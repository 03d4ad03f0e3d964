"""What the model hub and its cache can tell about a model, without downloading it."""

import filecmp
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from http import HTTPStatus
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.digests import NOTES, digest_file

_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


def cached_config(model: str) -> Path | None:
    """Return the model's config.json if it was downloaded before. Uses no network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, "config.json")
    return Path(found) if isinstance(found, str) else None


def fetch_settings(model: str) -> None:
    """Bring a hub model's small files into the cache. If that fails, the model's download will tell why."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    with suppress(Exception):
        for name in ("config.json", "tokenizer_config.json", NOTES):
            with suppress(RemoteEntryNotFoundError):
                if try_to_load_from_cache(model, name) is None:
                    hf_hub_download(model, name)


def how_to_sign_in(model: str, error: BaseException | None) -> str | None:
    """Return the remedy, if a gate is behind this error."""
    from huggingface_hub.errors import GatedRepoError

    while error and not isinstance(error, GatedRepoError):
        error = error.__cause__
    if error is None:
        return None
    return (
        f"{model} is gated. Accept its terms at https://huggingface.co/{model}, and then sign in with "
        "`hf auth login`, or set HF_TOKEN to a token of that account"
    )


def refusal(model: str) -> str | None:
    """Say why the hub will not give this model. If the hub cannot be asked, the download will tell."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    with suppress(Exception):
        try:
            # Anyone may read a gated model's description, so this asks for a file.
            if not cached_config(model):
                get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=10)
        except HfHubHTTPError as error:
            if error.response.status_code in _REFUSALS and not isinstance(error, EntryNotFoundError):
                return how_to_sign_in(model, error) or (
                    f"{model} is not a folder, and the hub does not give a model of that name "
                    f"(status {error.response.status_code}; for a private one, sign in with `hf auth login`)"
                )
    return None


def _is_damaged(path: Path) -> bool:
    """A snapshot's file links to a blob named by its SHA-256, or by git's hash if it is not in LFS."""
    from huggingface_hub.utils.sha import git_hash

    name = path.readlink().name if path.is_symlink() else ""
    if re.fullmatch("[0-9a-f]{64}", name):
        return digest_file(path) != name
    return bool(re.fullmatch("[0-9a-f]{40}", name)) and git_hash(path.read_bytes()) != name


def repair(model: str, snapshot: Path, patterns: Sequence[str]) -> None:
    """Download damaged files again. Results are hard links to them, so an edit there reaches the cache."""
    from huggingface_hub import hf_hub_download

    for path in sorted(filter(Path.is_file, snapshot.rglob("*"))):
        name = path.relative_to(snapshot).as_posix()
        if any(fnmatch(name, pattern) for pattern in patterns) and _is_damaged(path):
            try:
                hf_hub_download(model, name, revision=snapshot.name, force_download=True)
            except (OSError, ValueError) as error:
                raise UserError(
                    f"{path} is damaged, and the hub did not give it again; rerun with a network"
                ) from error


def revision_with(model: str, files: Mapping[str, Path]) -> str | None:
    """Return a cached revision that has these very files, if one has. Uses no network."""
    from huggingface_hub import constants

    cached = Path(constants.HF_HUB_CACHE) / f"models--{model.replace('/', '--')}"
    for snapshot in sorted(cached.glob("snapshots/*")) if files else ():
        pairs = [(snapshot / name, path) for name, path in files.items()]
        if all(theirs.is_file() and filecmp.cmp(theirs, ours) for theirs, ours in pairs):
            return snapshot.name
    return None
