"""Stage: find published files in TAIYAKU_DATA or the cache, or else download them, and always verify them."""

import gzip
import hashlib
import json
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, is_offline
from taiyaku.data.digests import cache_folder, digest_file, digest_json

STAGE = Stage("download", version=1, fetches=True)

_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?(<!doctype html|<(html|head|body)[\s>])",
    re.IGNORECASE | re.DOTALL,
)


class RemoteFile(Settings):
    """A file that someone else publishes."""

    name: str
    """Its place under TAIYAKU_DATA, as <set>/<file>."""
    url: str | None = None
    """Where it is downloaded from."""
    sha256: str | None = None
    """Its checksum, where one is known."""
    md5: str | None = None
    """Its checksum, where only this kind is known."""
    manual: str | None = None
    """For a file that no program may download: what to get, and from where."""

    @property
    def checksum(self) -> str | None:
        return self.sha256 or self.md5


def _cached_path(file: RemoteFile) -> Path:
    # Two versions of one file never meet, and a mirror of a known file shares its download.
    version = file.checksum or digest_json(file.url)
    return cache_folder() / "downloads" / version[:16] / file.name


def _fault(path: Path, file: RemoteFile) -> str | None:
    """Say why this cannot be the file, if it cannot."""
    if file.sha256 and digest_file(path) == file.sha256:
        return None
    with path.open("rb") as stream:
        if not (start := stream.read(1024)):
            return "it is empty"
        if _WEB_PAGE.match(start):
            return "it is a web page"
        if file.sha256:
            return f"its SHA-256 is {digest_file(path)}, and should be {file.sha256}"
        if file.md5:
            stream.seek(0)
            md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
            if md5 != file.md5:
                return f"its MD5 is {md5}, and should be {file.md5}"
    return None


def how_to_supply(file: RemoteFile) -> str:
    """Say how to put a file in place by hand."""
    origin = file.manual.rstrip(". ") if file.manual else f"get it from {file.url}"
    return f"{origin}; save it as {file.name} in the folder that TAIYAKU_DATA names"


def supplied_path(name: str) -> Path | None:
    """Return the file of that name in TAIYAKU_DATA, whatever it holds."""
    folder = os.environ.get("TAIYAKU_DATA")
    return path if folder and (path := Path(folder).expanduser() / name).is_file() else None


def supplied_copy(file: RemoteFile) -> Path | None:
    """Return the verified copy in TAIYAKU_DATA, if there is one."""
    if not (supplied := supplied_path(file.name)):
        return None
    try:
        fault = _fault(supplied, file)
    except OSError as error:
        raise UserError(f"cannot read {supplied}: {error.strerror}") from None
    if fault:
        raise UserError(f"{supplied} is not the published file: {fault}; replace or remove it")
    return supplied


def locate(file: RemoteFile) -> Path | None:
    """Return a verified copy on this machine, if there is one. Uses no network."""
    if supplied := supplied_copy(file):
        return supplied
    cached = _cached_path(file)
    return cached if cached.is_file() and not _fault(cached, file) else None


def _download(file: RemoteFile, url: str, target: Path) -> None:
    from taiyaku.data.transfer import transfer

    draft = target.with_name(f"{target.name}.part")
    # A second try from the start, in case the pieces of the first did not fit together.
    for _ in range(2):
        media_type = transfer(url, draft, checked_later=bool(file.checksum))
        if url.endswith(".gz") and not file.name.endswith("gz"):
            # Only small files are listed so, and their checksum is that of the text.
            with suppress(gzip.BadGzipFile, EOFError, zlib.error):
                draft.write_bytes(gzip.decompress(draft.read_bytes()))
        is_page = media_type.lower().startswith("text/html") and not file.checksum
        if not (fault := "it is a web page" if is_page else _fault(draft, file)):
            draft.replace(target)
            return
        draft.unlink()
    raise UserError(
        f"{url} did not send the published {file.name}: {fault}; "
        "give another address in `urls`, or put the file in the folder that TAIYAKU_DATA names"
    )


def fetch(file: RemoteFile) -> Path:
    """Return a verified copy, downloading it if need be."""
    if found := locate(file):
        return found
    if file.manual or not file.url:
        raise UserError(f"{file.name} cannot be downloaded: {how_to_supply(file)}")
    if is_offline():
        raise UserError(
            f"{file.name} is no longer in the cache or TAIYAKU_DATA, and this job may not use the network; "
            "give the same command once with `--forcerun download`"
        )
    # Importing this and requests takes longer than most calls, which find the file in place.
    import filelock

    target = _cached_path(file)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{target}.lock"):
            # Another run may have fetched it while this one waited.
            if not locate(file):
                _download(file, file.url, target)
    # The errors of requests are OSErrors, so this covers the network and the disk.
    except OSError as error:
        raise UserError(
            f"could not download {file.name} ({error}); try again, give another address in `urls`, "
            f"or {how_to_supply(file)}"
        ) from None
    return target


class StageSettings(Settings):
    files: list[RemoteFile]


def run(settings: StageSettings, job: Job) -> Facts:
    digests = {file.name: digest_file(fetch(file)) for file in settings.files}
    (job.out / "receipt.json").write_text(json.dumps(digests, indent=2, sort_keys=True) + "\n")
    return {"files": len(digests)}
