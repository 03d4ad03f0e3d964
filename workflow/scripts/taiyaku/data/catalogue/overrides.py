"""A catalogue set's files after the config's `urls` and `checksums`, and the check of its published size."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, supplied_copy
from taiyaku.data.formats.columns import Warn
from taiyaku.data.sources import Source

# Enough for another way of counting empty lines, and too little for another release.
UNCONFIRMED_TOLERANCE = 0.01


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


def check_size(source: Source, counts: Sequence[int], warn: Warn) -> None:
    """Compare the number of pairs in each part with the catalogue's, or their sum with `size`."""
    total = sum(counts)
    if source.size not in (None, total):
        raise UserError(f"{source.label} has {total:,} pairs, but its `size` is {source.size:,}")
    for part, count in zip(source.parts, counts, strict=True):
        if part.size is None or count == part.size:
            continue
        way = f" {part.direction}" if part.direction else ""
        basis = "published" if part.size_confirmed else "reported"
        difference = f"{source.label} has {count:,}{way} pairs, not the {basis} {part.size:,}"
        is_near = not part.size_confirmed and abs(count - part.size) <= UNCONFIRMED_TOLERANCE * part.size
        if source.size is None and not is_near:
            files = " and ".join(file.name for file in source.remote_files if file in part.files)
            raise UserError(f"{difference}; check {files}, or accept it with `size: {total}` beside `name`")
        warn(difference)
