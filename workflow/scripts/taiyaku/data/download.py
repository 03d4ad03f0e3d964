"""Published files: found in TAIYAKU_DATA or in the cache, or else downloaded, and always verified."""

import os
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.data.digests import cache_folder, digest_file, digest_json

RETRIES = 3
TIMEOUT_SECONDS = 60


class RemoteFile(Settings):
    """A file that someone else publishes."""

    name: str
    """Its place under TAIYAKU_DATA, as <set>/<file>."""
    url: str | None = None
    """Where it is downloaded from."""
    sha256: str | None = None
    """Its checksum, where one is known."""
    manual: str | None = None
    """For a file that no program may download: what to get, and from where."""


def _cached_path(file: RemoteFile) -> Path:
    # Two versions of one file never meet, and a mirror of a known file shares its download.
    version = file.sha256 or digest_json(file.url)
    return cache_folder() / "downloads" / version[:16] / file.name


def _is_intact(path: Path, file: RemoteFile) -> bool:
    return file.sha256 is None or digest_file(path) == file.sha256


def how_to_supply(file: RemoteFile) -> str:
    """Say how to put a file in place by hand."""
    origin = file.manual.rstrip(". ") if file.manual else f"get it from {file.url}"
    return f"{origin}; save it as {file.name} in the folder that TAIYAKU_DATA names"


def locate(file: RemoteFile) -> Path | None:
    """Return a verified copy on this machine, if there is one. Uses no network."""
    folder = os.environ.get("TAIYAKU_DATA")
    if folder and (supplied := Path(folder).expanduser() / file.name).is_file():
        if not _is_intact(supplied, file):
            raise UserError(
                f"{supplied} is not the published file: its SHA-256 should be {file.sha256}; "
                "replace or remove it, or give it as a `path` to use it as it is"
            )
        return supplied
    cached = _cached_path(file)
    return cached if cached.is_file() and _is_intact(cached, file) else None


def fetch(file: RemoteFile) -> Path:
    """Return a verified copy, downloading it if need be."""
    if found := locate(file):
        return found
    if file.manual or not file.url:
        raise UserError(f"{file.name} cannot be downloaded: {how_to_supply(file)}")
    # Importing these takes longer than most calls, which find the file in place.
    import filelock
    import pooch

    target = _cached_path(file)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{target}.lock"):
            store = pooch.Pooch(
                path=target.parent,
                base_url="",
                registry={target.name: file.sha256},
                urls={target.name: file.url},
                retry_if_failed=RETRIES,
            )
            store.fetch(target.name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS))
    # The errors of requests are OSErrors, so this covers the network and the disk.
    except OSError as error:
        raise UserError(
            f"could not download {file.name} ({error}); try again, give another address in `urls`, "
            f"or {how_to_supply(file)}"
        ) from None
    except ValueError:
        raise UserError(
            f"{file.url} did not send the published {file.name}, whose SHA-256 is {file.sha256}; "
            "give another address in `urls`, or put the file in the folder that TAIYAKU_DATA names"
        ) from None
    return target
