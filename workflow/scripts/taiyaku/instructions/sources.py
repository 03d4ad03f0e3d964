"""From a set of instances as the config names it to everything that decides its content."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.datasets import Column, DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import (
    FOLDER,
    InstanceLayout,
    InstanceSet,
    Subset,
    catalogue,
    files_to_read,
    stand_in,
    unknown_set,
)
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, locate
from taiyaku.data.sources import LocalFile, local_file, path_of


class ShippedFile(Settings):
    shipped: str
    digest: str


class Source(Settings):
    """A set of instances, described fully enough that equal sources give equal instances."""

    name: str
    """The catalogue's name, or the path as the user typed it."""
    file: LocalFile | RemoteFile | ShippedFile
    layout: InstanceLayout | None = None
    """None for a file of the user's, whose content shows its layout."""
    encoding: str = "utf-8"
    columns: dict[str, Column] = Field({})
    labels: dict[str, str | None] = Field({})
    subset: Subset | None = None
    size: int | None = None
    """The catalogue's number of instances."""
    accepted_size: int | None = None
    """The number to expect in its place."""
    warnings: list[str] = Field([])
    note: str | None = None
    licence: str | None = None
    sample: int | None = None
    seed: int = 0

    def path(self) -> Path:
        return FOLDER / self.file.shipped if isinstance(self.file, ShippedFile) else path_of(self.file)


def _published(entry: InstanceSet, name: str, data: DataSet) -> dict[str, object]:
    """Return the keys of a source that depend on which copy of the file this machine has."""
    if copy := stand_in(name, entry.copies, data):
        file = RemoteFile(name=copy.name, sha256=copy.sha256, manual=f"this is {copy.note}")
        size = data.size or copy.size
        return {"file": file, "layout": copy.layout, "note": copy.note, "accepted_size": size}
    files, warnings = files_to_read([name], data)
    locate(files[name])  # which refuses a supplied file that has the wrong checksum
    # The tables put the set's name before its warnings.
    return {"file": files[name], "warnings": [f"it {each}" for each in warnings], "accepted_size": data.size}


def _named_set(
    data: DataSet, name: str, language: str, fields: Sequence[str], labels: Sequence[str]
) -> dict[str, object]:
    entry = catalogue().instances[name]
    if entry.language != language.split("_")[0]:
        raise UserError(f"the set {name} is in {entry.language}, not in {language}")
    if set(fields) - set(entry.fields):
        raise UserError(f"the set {name} has {', '.join(entry.fields)}; this task needs {', '.join(fields)}")
    if missing := sorted(set(filter(None, entry.labels.values())) - set(labels)):
        raise UserError(f"the set {name} has the label {missing[0]}, which the task's `labels` lack")
    keys = entry.model_dump(include={"layout", "columns", "labels", "subset", "size", "note", "licence"})
    if entry.file:
        return keys | {"name": name} | _published(entry, entry.file, data)
    if data.overrides_catalogue:
        raise UserError(f"`urls`, `checksums` and `size` do not apply to {name}, which ships with Taiyaku")
    shipped = ShippedFile(shipped=str(entry.shipped), digest=digest_file(FOLDER / str(entry.shipped)))
    return keys | {"name": name, "file": shipped}


def _own_file(data: DataSet, typed: str, fields: Sequence[str]) -> dict[str, object]:
    columns = data.columns if isinstance(data.columns, dict) else {}
    if unknown := [name for name in columns if name not in fields]:
        raise UserError(f"`columns` names {unknown[0]}, but this task's fields are {', '.join(fields)}")
    return {"name": typed, "file": local_file(typed), "encoding": data.encoding, "columns": columns}


def resolve(data: DataSet, language: str, fields: Sequence[str], labels: Sequence[str]) -> Source:
    """Check, without the network, that a set can give a task its fields, the gold one included."""
    name = str(data.name or data.path)
    if data.name in catalogue().instances:
        keys = _named_set(data, name, language, fields, labels)
    elif data.path or (os.path.lexists(name) and not data.overrides_catalogue):
        keys = _own_file(data, name, fields)
    else:
        raise unknown_set(name, catalogue().instances)
    return Source.model_validate(keys | {"sample": data.sample, "seed": data.seed if data.sample else 0})
