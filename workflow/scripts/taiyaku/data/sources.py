"""From a data set as the config names it to everything that decides its content."""

import os
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import TypeVar

from taiyaku.config.base import Settings, seldom
from taiyaku.config.datasets import Column, DataSet, HubSet, Trust
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.catalogue.flores import FLORES_PARTS, flores_entry
from taiyaku.data.download import RemoteFile
from taiyaku.data.formats.lines import format_suffix
from taiyaku.data.formats.readers import CHOSEN_BY_FILE, SUFFIXES, layout_of
from taiyaku.data.languages.codes import check_code, label_in_name
from taiyaku.data.own_files import LocalFile, expanded, files_in, is_several, local_files

Value = TypeVar("Value")
Columns = tuple[Column | tuple[Column, ...], ...]
Languages = tuple[str, ...]

ALIGNED, TEXT = "aligned", "text"


class Part(sets.Reading):
    """The files that give one run of pairs."""

    files: tuple[LocalFile | RemoteFile, ...] = ()

    def narrowed(self, places: Sequence[int], languages: int) -> "Part":
        """Keep what belongs to the languages in these places, of so many."""
        if len(self.members) == languages:
            return self.model_copy(update={"members": tuple(self.members[place] for place in places)})
        if self.layout != ALIGNED:
            return self
        counts = self.per_language if len(self.per_language) == languages else (1,) * languages
        edges = [0, *accumulate(counts)]
        files = tuple(file for place in places for file in self.files[edges[place] : edges[place + 1]])
        return self.model_copy(update={"files": files, "per_language": tuple(counts[n] for n in places)})


class Source(Settings):
    """A set in any number of languages, described fully enough that equal sources give equal rows."""

    name: str | None = None
    """The catalogue's name for it, or None for the user's own files."""
    languages: Languages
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
    num_refs: tuple[int, ...] = seldom((1, 1))
    trust: Trust = seldom(())

    def narrowed(self, languages: Sequence[str]) -> "Source":
        places, count = [self.languages.index(code) for code in languages], len(self.languages)
        references = self.num_refs if len(self.num_refs) == count else (1,) * count
        return self.model_copy(
            update={
                "languages": tuple(languages),
                "parts": tuple(part.narrowed(places, count) for part in self.parts),
                "columns": self.columns and tuple(self.columns[place] for place in places),
                "num_refs": tuple(references[place] for place in places),
            }
        )

    @property
    def column_lists(self) -> list[tuple[Column, ...]] | None:
        return [each if isinstance(each, tuple) else (each,) for each in self.columns or ()] or None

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


def _by_language(key: str, values: Mapping[str, Value], languages: Languages) -> list[Value]:
    if set(values) != set(languages):
        raise UserError(f"`{key}` needs the keys {' and '.join(languages)}, not {', '.join(values)}")
    return [values[language] for language in languages]


def _ordered_columns(dataset: DataSet, languages: Languages) -> Columns | None:
    if (given := dataset.columns) is None:
        return None
    columns = _by_language("columns", given, languages) if isinstance(given, dict) else list(given)
    if not len(languages) == len(columns) == len(set(columns)):
        wanted = {1: "one column", 2: "two different columns"}.get(len(languages), "different columns")
        raise UserError(f"`columns` (--columns) needs {wanted}, for {' and '.join(languages)}")
    return tuple(columns)


def _check_aligned(sides: Sequence[Sequence[str]], languages: Languages) -> None:
    typed = [path for path in chain(*sides) if expanded(path).exists()]
    for number, path in enumerate(typed):
        if any(expanded(path).samefile(expanded(other)) for other in typed[:number]):
            raise UserError(f"{path} is given twice, or for both languages")
    suffixes, wanted = [format_suffix(Path(side[0])) for side in sides], [f".{c.lower()}" for c in languages]
    if suffixes != wanted and sorted(suffixes) == sorted(wanted):
        names = " and ".join(side[0] for side in sides)
        raise UserError(f"{names} are the wrong way round; list them as {', '.join(languages)}")


def _own_part(dataset: DataSet, languages: Languages) -> Part:
    path = dataset.path or str(dataset.name)
    if len(languages) == 1:
        named = dataset.columns.values() if isinstance(dataset.columns, dict) else ()
        if dataset.num_refs or any(isinstance(each, tuple) and len(each) > 1 for each in named):
            raise UserError("monolingual text has one column, and no `num_refs`")
        typed = _by_language("path", path, languages)[0] if isinstance(path, dict) else path
        return Part(layout=TEXT, files=tuple(map(local_files, [typed] if isinstance(typed, str) else typed)))
    if isinstance(path, tuple) and len(path) != len(languages):
        raise UserError(
            "give one path, or an aligned file for each of "
            f"{', '.join(languages)}, not {len(path)} files. Say "
            "in `languages` which ones it holds, or to read several files one after another, give their "
            "folder, or a pattern in quotes"
        )
    if isinstance(path, str):
        layout = CHOSEN_BY_FILE if is_several(path) else layout_of(Path(path))
        return Part(layout=layout, files=(local_files(path),))
    sides = _by_language("path", path, languages) if isinstance(path, dict) else [(each,) for each in path]
    files = tuple(map(local_files, chain(*sides)))
    _check_aligned(sides, languages)
    if dataset.columns and SUFFIXES.isdisjoint(format_suffix(Path(file.path)) for file in files):
        raise UserError("`columns` (--columns) does not apply to aligned files of plain lines")
    return Part(layout=ALIGNED, files=files, per_language=tuple(map(len, sides)))


def _own_set(dataset: DataSet, languages: Languages) -> Source:
    counts = _by_language("num_refs", dict.fromkeys(languages, 1) | (dataset.num_refs or {}), languages)
    return Source(
        languages=languages,
        parts=(Part(layout=CHOSEN_BY_FILE) if dataset.hub else _own_part(dataset, languages),),
        columns=_ordered_columns(dataset, languages),
        num_refs=tuple(counts),
        seed=dataset.seed if dataset.sample else 0,
        **dataset.model_dump(include={"encoding", "sample", "hub", "sheet", "trust"}),
    )


def _named_set(dataset: DataSet, name: str, languages: Languages) -> Source:
    entry = sets.catalogue().pairs[name]
    if not set(languages) <= set(entry.languages) and name in FLORES_PARTS:
        entry = flores_entry(name, languages if len(languages) > 1 else (*languages, "en"))
    if not set(languages) <= set(entry.languages):
        raise UserError(
            f"the set {name} holds {' and '.join(entry.languages)}, not {' and '.join(languages)}"
        )
    files, warnings = sets.files_to_read((file for part in entry.parts for file in part.files), dataset)
    parts = tuple(
        Part(**part.model_dump(exclude={"files"}), files=tuple(files[file] for file in part.files))
        for part in entry.parts
    )
    whole = Source(
        name=name,
        languages=entry.languages,
        parts=parts,
        size=dataset.size,
        warnings=tuple(f"{name} {warning}" for warning in warnings),
        sample=dataset.sample,
        seed=dataset.seed if dataset.sample else 0,
        trust=dataset.trust,
    )
    if len(entry.languages) <= max(2, len(languages)):
        return whole
    # One language of a parallel set is read as a side of pairs.
    wanted = sorted(entry.languages, key=lambda code: code not in languages)
    return whole.narrowed(wanted[: max(2, len(languages))])


def _resolve(dataset: DataSet, languages: Languages) -> Source:
    for code in languages if "languages" not in dataset.trust else ():
        check_code(code)
    if dataset.path is not None or dataset.hub:
        return _own_set(dataset, languages)
    if dataset.name is None:
        raise UserError("`split` names pairs held out from the corpus, and cannot be used here")
    if dataset.name in sets.catalogue().pairs:
        return _named_set(dataset, dataset.name, languages)
    if os.path.lexists(expanded(dataset.name)) and not dataset.overrides_catalogue:
        return _own_set(dataset, languages)
    raise sets.unknown_set(dataset.name, sets.catalogue().pairs)


def languages_of(dataset: DataSet, study: Languages) -> Languages:
    """Return those of the study's languages that a set holds, in the order of its files or columns."""
    keyed = next((each for each in (dataset.path, dataset.columns) if isinstance(each, dict)), {})
    if foreign := [code for code in dataset.languages or keyed if code not in study]:
        raise UserError(f"{foreign[0]} is none of translation.languages ({', '.join(study)})")
    if dataset.languages:
        return dataset.languages
    if keyed:
        return tuple(code for code in study if code in keyed)
    if (entry := sets.catalogue().pairs.get(dataset.name or "")) and dataset.name not in FLORES_PARTS:
        shared = tuple(code for code in study if code in entry.languages)
        return shared if len(shared) > 1 else study
    if isinstance(dataset.path, tuple) and len(dataset.path) < len(study):
        named = [[code for code in study if label_in_name(Path(path), code)] for path in dataset.path]
        if all(len(codes) == 1 for codes in named) and len(set(chain(*named))) == len(named):
            return tuple(chain(*named))
    return study


def resolve(dataset: DataSet, languages: Languages, key: str) -> Source:
    """Check a data set without the network. An error starts with `key`, its place in the config."""
    try:
        return _resolve(dataset, languages)
    except UserError as error:
        raise UserError(f"{key}: {error}" if key else str(error)) from None
