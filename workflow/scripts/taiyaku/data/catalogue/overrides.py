"""A catalogue set's files after the config's `urls` and `checksums`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, supplied_copy


def _by_full_name(given: Mapping[str, str], key: str, names: list[str], label: str) -> dict[str, str]:
    found = {}
    for typed, value in given.items():
        matches = [name for name in names if typed in (name, Path(name).name)]
        if len(matches) != 1:
            raise UserError(
                f"`{key}` names {typed}, but the files of {label} are: {', '.join(names) or 'none'}"
            )
        found[matches[0]] = value
    return found


def apply_overrides(
    published: Iterable[RemoteFile], dataset: DataSet
) -> tuple[dict[str, RemoteFile], list[str]]:
    """Return the files to read, by name, and a warning if any is not known to be the published one."""
    files, label = {file.name: file for file in published}, str(dataset.name)
    for name, url in _by_full_name(dataset.urls, "urls", list(files), label).items():
        if not url.startswith(("http://", "https://")):
            raise UserError(f"`urls` needs an http or https address, not {url}; for a copy, use TAIYAKU_DATA")
        files[name] = files[name].model_copy(update={"url": url, "manual": None})
    replaced = []
    for name, sha256 in _by_full_name(dataset.checksums, "checksums", list(files), label).items():
        if files[name].checksum not in (None, sha256):
            replaced.append(name)
        files[name] = files[name].model_copy(update={"sha256": sha256, "md5": None})
    for name, file in files.items():
        # Without a published checksum, the supplied file's own makes a replacement rerun what depends on it.
        if not file.checksum and (supplied := supplied_copy(file)):
            files[name] = file.model_copy(update={"sha256": digest_file(supplied)})
    warning = f"{label} may not be the published set: `checksums` overrides {', '.join(sorted(replaced))}"
    return files, [warning] if replaced else []
