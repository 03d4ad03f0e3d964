"""What the hub's cache can tell about files: whether they are whole, and which revision they are from."""

import filecmp
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_file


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
