"""From a parallel set as the config names it to everything that decides its content."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from taiyaku.config.base import Settings
from taiyaku.config.datasets import Column, DataSet, HubSet, Trust, seldom
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.catalogue.flores import FLORES_PARTS, flores_entry
from taiyaku.data.download import RemoteFile
from taiyaku.data.formats.lines import format_suffix
from taiyaku.data.formats.readers import CHOSEN_BY_FILE, SUFFIXES, layout_of
from taiyaku.data.languages.codes import check_code
from taiyaku.data.own_files import LocalFile, expanded, files_in, is_several, local_files

Value = TypeVar("Value")
Columns = tuple[Column | tuple[Column, ...], Column | tuple[Column, ...]]

ALIGNED = "aligned"


class Part(sets.Reading):
    """The files that give one run of pairs."""

    files: tuple[LocalFile | RemoteFile, ...] = ()


class Source(Settings):
    """A parallel set, described fully enough that equal sources give equal pairs."""

    name: str | None = None
    """The catalogue's name for it, or None for the user's own files."""
    languages: tuple[str, str]
    """The order of aligned files, of `columns`, and of columns without a header."""
    parts: tuple[Part, ...]
    encoding: str = "utf-8"
    columns: Columns | None = None
    size: int | None = None
    """The number of pairs that the config expects, in place of the catalogue's."""
    warnings: tuple[str, ...] = ()
    sample: int | None = None
    seed: int = 0
    hub: HubSet | None = seldom(None)
    sheet: str | None = seldom(None)
    num_refs: tuple[int, int] = seldom((1, 1))
    trust: Trust = seldom(())

    @property
    def local_files(self) -> list[LocalFile]:
        return [file for part in self.parts for file in part.files if isinstance(file, LocalFile)]

    @property
    def local_paths(self) -> list[Path]:
        return [path for file in self.local_files for path in files_in(file.path)]

    @property
    def remote_files(self) -> list[RemoteFile]:
        files = (file for part in self.parts for file in part.files if isinstance(file, RemoteFile))
        return list(dict.fromkeys(files))

    @property
    def label(self) -> str:
        return self.name or str(self.hub or " + ".join(file.path for file in self.local_files))

    @property
    def synthetic(self) -> bool:
        return any(part.layout == "synthetic" for part in self.parts)

    @property
    def licence(self) -> str | None:
        return sets.catalogue().pairs[self.name].licence if self.name else None

    @property
    def trusted(self) -> Trust:
        """Nobody can mend a set that is read as its makers published it."""
        is_published = self.name and not self.warnings and not any(file.manual for file in self.remote_files)
        return ("alignment", "languages") if is_published else self.trust


def _by_language(key: str, values: Mapping[str, Value], languages: tuple[str, str]) -> list[Value]:
    if set(values) != set(languages):
        raise UserError(f"`{key}` needs the keys {' and '.join(languages)}, not {', '.join(values)}")
    return [values[language] for language in languages]


def _ordered_columns(dataset: DataSet, languages: tuple[str, str]) -> Columns | None:
    if (given := dataset.columns) is None:
        return None
    columns = _by_language("columns", given, languages) if isinstance(given, dict) else list(given)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise UserError(f"`columns` (--columns) needs two different columns, for {' and '.join(languages)}")
    return columns[0], columns[1]


def _check_aligned(sides: Sequence[Sequence[str]], languages: tuple[str, str]) -> None:
    typed = [path for path in chain(*sides) if expanded(path).exists()]
    for number, path in enumerate(typed):
        if any(expanded(path).samefile(expanded(other)) for other in typed[:number]):
            raise UserError(f"{path} is given twice, or for both languages")
    if [format_suffix(Path(side[0])) for side in sides[::-1]] == [f".{code.lower()}" for code in languages]:
        raise UserError(
            f"{sides[0][0]} and {sides[1][0]} are the wrong way round; list them as {', '.join(languages)}"
        )


def _own_part(dataset: DataSet, languages: tuple[str, str]) -> Part:
    path = dataset.path or str(dataset.name)
    if isinstance(path, str):
        layout = CHOSEN_BY_FILE if is_several(path) else layout_of(Path(path))
        return Part(layout=layout, files=(local_files(path),))
    sides = _by_language("path", path, languages) if isinstance(path, dict) else [(each,) for each in path]
    files = tuple(map(local_files, chain(*sides)))
    _check_aligned(sides, languages)
    if dataset.columns and SUFFIXES.isdisjoint(format_suffix(Path(file.path)) for file in files):
        raise UserError("`columns` (--columns) does not apply to aligned files of plain lines")
    return Part(layout=ALIGNED, files=files, per_language=(len(sides[0]), len(sides[1])))


def _own_set(dataset: DataSet, languages: tuple[str, str]) -> Source:
    counts = _by_language("num_refs", dict.fromkeys(languages, 1) | (dataset.num_refs or {}), languages)
    return Source(
        languages=languages,
        parts=(Part(layout=CHOSEN_BY_FILE) if dataset.hub else _own_part(dataset, languages),),
        columns=_ordered_columns(dataset, languages),
        num_refs=(counts[0], counts[1]),
        seed=dataset.seed if dataset.sample else 0,
        **dataset.model_dump(include={"encoding", "sample", "hub", "sheet", "trust"}),
    )


def _named_set(dataset: DataSet, name: str, languages: tuple[str, str]) -> Source:
    entry = sets.catalogue().pairs[name]
    if set(entry.languages) != set(languages) and name in FLORES_PARTS:
        entry = flores_entry(name, languages)
    if set(entry.languages) != set(languages):
        raise UserError(
            f"the set {name} holds {' and '.join(entry.languages)}, not {' and '.join(languages)}"
        )
    files, warnings = sets.files_to_read((file for part in entry.parts for file in part.files), dataset)
    parts = tuple(
        Part(**part.model_dump(exclude={"files"}), files=tuple(files[file] for file in part.files))
        for part in entry.parts
    )
    return Source(
        name=name,
        languages=entry.languages,
        parts=parts,
        size=dataset.size,
        warnings=tuple(f"{name} {warning}" for warning in warnings),
        sample=dataset.sample,
        seed=dataset.seed if dataset.sample else 0,
        trust=dataset.trust,
    )


def _resolve(dataset: DataSet, languages: tuple[str, str]) -> Source:
    for code in languages if "languages" not in dataset.trust else ():
        check_code(code)
    if dataset.path is not None or dataset.hub:
        return _own_set(dataset, languages)
    if dataset.name is None:
        raise UserError("`split` names pairs held out from the corpus, and cannot be used here")
    if dataset.name in sets.catalogue().pairs:
        return _named_set(dataset, dataset.name, languages)
    if os.path.lexists(dataset.name) and not dataset.overrides_catalogue:
        return _own_set(dataset, languages)
    raise sets.unknown_set(dataset.name, sets.catalogue().pairs)


def resolve(dataset: DataSet, languages: tuple[str, str], key: str) -> Source:
    """Check a data set without the network. An error starts with `key`, its place in the config."""
    try:
        return _resolve(dataset, languages)
    except UserError as error:
        raise UserError(f"{key}: {error}" if key else str(error)) from None
