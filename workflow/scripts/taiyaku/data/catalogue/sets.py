"""The catalogue: the named sets of every study, their files and licences, and what a config may override.

Each kind of set has a YAML file beside this module, and files.yaml has the published files of them all.
"""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import Field

from taiyaku.config.base import Settings, seldom
from taiyaku.config.datasets import Column, DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.synthetic import GeneratedPart
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, supplied_copy, supplied_path

FOLDER = Path(__file__).parent

# Enough for another way of counting empty lines, and too little for another release.
_SIZE_TOLERANCE = 0.01

InstanceLayout = Literal["table", "squad", "multils", "chinese-ls", "chinese-ls-as-csv"]
TextLayout = Literal["lines", "concept"]
Basis = Literal["published", "reported", "expected"]


class Entry(Settings):
    licence: str
    credit: str


class Reading(Settings):
    """How some files give one run of pairs."""

    layout: str
    """One of `READERS`, `table` or `aligned` to choose by file, `text` for one language, or `synthetic`."""
    per_language: tuple[int, ...] = seldom((1, 1))
    """How many of the aligned files each language has, or else one. Several are several references."""
    members: tuple[str, ...] = ()
    """If the file is an archive: what to read from it."""
    fields: tuple[str, ...] = ()
    """For the layout `fields`: what each column of a line holds. Two of them are language codes.
    For `wmt-xml`: the translators whose references count."""
    separator: str = "\t"
    direction: str | None = None
    generated: GeneratedPart | None = None
    size: int | None = None
    """The number of pairs that there must be."""
    size_confirmed: bool = True


class ListedPart(Reading):
    files: tuple[str, ...] = ()


class PairSet(Entry):
    languages: tuple[str, ...]
    parts: tuple[ListedPart, ...]


class Subset(Settings):
    """The authors' draw, made apart for each value of the file's label column."""

    counts: dict[str, int] = Field({})
    """Values of which so many rows are drawn first. Drawing all of them still changes their order."""
    test_share: float | None = None
    """The share of the remaining rows that is then kept."""


class Copy(Settings):
    """A file that TAIYAKU_DATA may hold in place of the published one."""

    name: str
    sha256: str
    layout: InstanceLayout
    note: str
    size: int | None = None
    """Its number of instances, if it is an excerpt."""


class Selection(Settings):
    """How the rows of a file become instances."""

    columns: dict[str, Column] = Field({})
    labels: dict[str, str | None] = Field({})
    """The label that each value of the label column stands for, or None if its rows are left out."""
    subset: Subset | None = None
    size: int | None = None
    """The catalogue's number of instances."""
    note: str | None = None


class InstanceSet(Entry, Selection):
    language: str
    fields: list[str]
    layout: InstanceLayout
    file: str | None = None
    shipped: str | None = None
    """In place of `file`: a path from this folder."""
    copies: list[Copy] = Field([])


class TextSet(Entry):
    """It has, for each language, a file or the sentences themselves."""

    layout: TextLayout = "lines"
    files: dict[str, str] = Field({})
    sentences: dict[str, list[str]] = Field({})


class Catalogue(Settings):
    pairs: dict[str, PairSet]
    instances: dict[str, InstanceSet]
    texts: dict[str, TextSet]
    files: dict[str, RemoteFile]


def _registered(name: str) -> Any:
    from sacrebleu.dataset import DATASETS

    return DATASETS[name]


def _file(name: str, sacrebleu: str | None = None, **fields: str) -> RemoteFile:
    if sacrebleu:
        [fields["url"]], [fields["md5"]] = _registered(sacrebleu).data, _registered(sacrebleu).md5
    return RemoteFile(name=name, **fields)


def _part(languages: list[str], sacrebleu: tuple[str, str] | None = None, **fields: Any) -> ListedPart:
    if sacrebleu:
        name, direction = sacrebleu
        # The registry lists the source first, and writes a column of a table as 2:path.
        members = list(dict.fromkeys(path.split(":")[-1] for path in _registered(name).langpairs[direction]))
        fields["members"] = members if direction == "-".join(languages) else members[::-1]
        if fields["layout"] == "wmt-xml":
            fields["fields"] = _registered(name).kwargs["refs"]
    return ListedPart(**fields)


@cache
def catalogue() -> Catalogue:
    listed = {kind: yaml.safe_load((FOLDER / f"{kind}.yaml").read_bytes()) for kind in Catalogue.model_fields}
    for entry in listed["pairs"].values():
        entry["parts"] = [_part(entry["languages"], **part) for part in entry["parts"]]
    listed["files"] = {name: _file(name, **each) for name, each in listed["files"].items()}
    return Catalogue.model_validate(listed)


def unknown_set(name: str, known: Collection[str], kind: str = "a set") -> UserError:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the catalogue has {', '.join(known)}"
    return UserError(f"{name!r} is neither {kind} in the catalogue nor a file; {hint}")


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


def files_to_read(names: Iterable[str], data: DataSet) -> tuple[dict[str, RemoteFile], list[str]]:
    """Return a set's files after `urls` and `checksums`, and warnings that go after the set's name."""
    files, label = {name: catalogue().files[name] for name in names}, str(data.name)
    for name, url in _by_full_name(data.urls, "urls", list(files), label).items():
        if not url.startswith(("http://", "https://")):
            raise UserError(f"`urls` needs an http or https address, not {url}; for a copy, use TAIYAKU_DATA")
        files[name] = files[name].model_copy(update={"url": url, "manual": None})
    replaced = []
    for name, sha256 in _by_full_name(data.checksums, "checksums", list(files), label).items():
        if files[name].checksum not in (None, sha256):
            replaced.append(name)
        files[name] = files[name].model_copy(update={"sha256": sha256, "md5": None})
    for name, file in files.items():
        # Without a published checksum, the supplied file's own makes a replacement rerun what depends on it.
        if not file.checksum and (supplied := supplied_copy(file)):
            files[name] = file.model_copy(update={"sha256": digest_file(supplied)})
    warning = f"may not be the published set: `checksums` overrides {', '.join(sorted(replaced))}"
    return files, [warning] if replaced else []


def stand_in(name: str, copies: Iterable[Copy], data: DataSet) -> Copy | None:
    """Return the copy that TAIYAKU_DATA holds in place of the published file, if it holds one."""
    for copy in [] if data.urls or data.checksums else copies:
        path = supplied_path(copy.name)
        if path and (copy.name == name or not supplied_path(name)) and digest_file(path) == copy.sha256:
            return copy
    return None


class Count(NamedTuple):
    """What one part of a set gave, and what the catalogue says."""

    found: int
    listed: int | None
    basis: Basis
    """Only a published number must be met exactly."""
    files: str
    direction: str | None = None


def check_size(label: str, unit: str, counts: Sequence[Count], accepted: int | None) -> list[str]:
    """Refuse what is likely to be another file or release, unless the config's `size` has `accepted` it.

    Any other difference gives a warning that goes after the set's name.
    """
    total, warnings = sum(count.found for count in counts), []
    if accepted not in (None, total):
        raise UserError(f"{label} has {total:,} {unit}, but its `size` is {accepted:,}")
    for found, listed, basis, files, direction in counts:
        if listed is None or found == listed:
            continue
        difference = f"has {found:,}{f' {direction}' if direction else ''} {unit}, not the {basis} {listed:,}"
        if accepted is None and (basis == "published" or abs(found - listed) > _SIZE_TOLERANCE * listed):
            raise UserError(
                f"{label} {difference}; check {files}, or accept it with `size: {total}` beside `name`"
            )
        warnings.append(difference)
    return warnings
