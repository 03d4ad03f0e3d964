"""From a parallel set as the config names it to everything that decides its content, and to its pairs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.datasets import Column, DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.catalogue.flores import FLORES_PARTS, flores_entry
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, fetch
from taiyaku.data.formats.columns import OnEmptyRow, PairRequest, Warn, uncounted
from taiyaku.data.formats.lines import Text, format_suffix
from taiyaku.data.formats.readers import SUFFIXES, layout_of, read_pairs


class LocalFile(Settings):
    """A file of the user's own."""

    path: str
    """As the user typed it, so that moving the project changes no setting."""
    digest: str
    """The SHA-256 of its content, so that an edit changes the settings."""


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
    columns: tuple[Column, Column] | None = None
    size: int | None = None
    """The number of pairs that the config expects, in place of the catalogue's."""
    warnings: tuple[str, ...] = ()
    sample: int | None = None
    seed: int = 0

    @property
    def local_files(self) -> list[LocalFile]:
        return [file for part in self.parts for file in part.files if isinstance(file, LocalFile)]

    @property
    def local_paths(self) -> list[Path]:
        return [_expand(file.path) for file in self.local_files]

    @property
    def remote_files(self) -> list[RemoteFile]:
        files = (file for part in self.parts for file in part.files if isinstance(file, RemoteFile))
        return list(dict.fromkeys(files))

    @property
    def label(self) -> str:
        return self.name or " + ".join(file.path for file in self.local_files)

    @property
    def synthetic(self) -> bool:
        return any(part.layout == "synthetic" for part in self.parts)

    @property
    def licence(self) -> str | None:
        return sets.catalogue().pairs[self.name].licence if self.name else None


def path_of(file: LocalFile | RemoteFile) -> Path:
    """Return where the file can be read, downloading it if need be."""
    if isinstance(file, RemoteFile):
        return fetch(file)
    if local_file(file.path) != file:
        raise UserError(f"{file.path} has changed since this run started; start the run again")
    return _expand(file.path)


def _expand(typed: str) -> Path:
    # Path.expanduser raises on a name such as ~$book.csv, which this leaves alone.
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def local_file(typed: str) -> LocalFile:
    """Check that the user's file can be read, and record its content."""
    path = _expand(typed)
    try:
        if not path.exists():
            raise UserError(f"{typed} does not exist")
        if path.is_dir():
            raise UserError(f"{typed} is a folder; name a file")
        if not path.is_file():
            raise UserError(f"{typed} is a pipe or a device, which cannot be read twice; save it as a file")
        return LocalFile(path=typed, digest=digest_file(path))
    except OSError as error:
        raise UserError(f"cannot read {typed}: {error.strerror}") from None


def _ordered_columns(dataset: DataSet, languages: tuple[str, str]) -> tuple[Column, Column] | None:
    columns = dataset.columns
    if columns is None:
        return None
    if isinstance(columns, dict):
        if set(columns) != set(languages):
            raise UserError(f"`columns` needs the keys {' and '.join(languages)}, not {', '.join(columns)}")
        columns = tuple(columns[language] for language in languages)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise UserError(f"`columns` (--columns) needs two different columns, for {' and '.join(languages)}")
    return columns[0], columns[1]


def _check_aligned(dataset: DataSet, typed: Sequence[str], languages: tuple[str, str]) -> None:
    if dataset.columns is not None:
        raise UserError("`columns` (--columns) does not apply to two aligned files")
    if _expand(typed[0]).samefile(_expand(typed[1])):
        raise UserError(f"{typed[0]} is given for both languages")
    suffixes = [format_suffix(Path(path)) for path in typed]
    for path, suffix in zip(typed, suffixes, strict=True):
        if suffix in SUFFIXES or suffix == ".xlsx":
            raise UserError(
                f"two paths mean plain text aligned by line, but {path} is a {suffix} file; "
                "give one table at a time, or rename it to .txt if it is plain text"
            )
    if suffixes[::-1] == [f".{language.lower()}" for language in languages]:
        raise UserError(
            f"{typed[0]} and {typed[1]} are the wrong way round; list them as {', '.join(languages)}"
        )


def _own_files(dataset: DataSet, typed: Sequence[str], languages: tuple[str, str]) -> Source:
    files = tuple(map(local_file, typed))
    if len(files) == 2:
        _check_aligned(dataset, typed, languages)
    return Source(
        languages=languages,
        parts=(Part(layout="aligned" if len(files) == 2 else layout_of(Path(typed[0])), files=files),),
        encoding=dataset.encoding,
        columns=_ordered_columns(dataset, languages),
        sample=dataset.sample,
        seed=dataset.seed if dataset.sample else 0,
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
    )


def _resolve(dataset: DataSet, languages: tuple[str, str]) -> Source:
    if dataset.path is not None:
        return _own_files(
            dataset, [dataset.path] if isinstance(dataset.path, str) else dataset.path, languages
        )
    if dataset.name is None:
        raise UserError("`split` names pairs held out from the corpus, and cannot be used here")
    if dataset.name in sets.catalogue().pairs:
        return _named_set(dataset, dataset.name, languages)
    if os.path.lexists(dataset.name) and not dataset.overrides_catalogue:
        return _own_files(dataset, [dataset.name], languages)
    raise sets.unknown_set(dataset.name, sets.catalogue().pairs)


def resolve(dataset: DataSet, languages: tuple[str, str], key: str) -> Source:
    """Check a data set without the network. An error starts with `key`, its place in the config."""
    try:
        return _resolve(dataset, languages)
    except UserError as error:
        raise UserError(f"{key}: {error}" if key else str(error)) from None


def _read_part(
    part: Part, source: Source, complete: bool, warn: Warn, on_empty_row: OnEmptyRow
) -> Iterable[Pair]:
    if part.generated:
        return synthetic_pairs(part.generated)
    paths = [path_of(file) for file in part.files]
    texts = [Text(path, member, source.encoding) for path in paths for member in part.members or [None]]
    request = PairRequest(
        texts, source.languages, source.columns, complete, warn, on_empty_row, part.fields, part.separator
    )
    return read_pairs(part.layout, request)


def read_source(
    source: Source,
    languages: Sequence[str],
    *,
    complete: bool,
    warn: Warn,
    on_empty_row: OnEmptyRow = uncounted,
) -> Iterator[Pair]:
    """Stream every pair as it is written, with its sides in the order of `languages`.

    With `complete`, a row that lacks a side is an error; otherwise that side is empty.
    A catalogue set's size is checked after its last pair.
    """
    if set(languages) != set(source.languages):
        raise UserError(
            f"{source.label} holds {' and '.join(source.languages)}, not {' and '.join(languages)}"
        )
    swap = languages[0] != source.languages[0]
    for warning in source.warnings:
        warn(warning)
    counts = []
    for part in source.parts:
        found = 0
        for pair in _read_part(part, source, complete, warn, on_empty_row):
            found += 1
            if swap:
                pair = pair._replace(first=pair.second, second=pair.first)
            yield pair._replace(direction=part.direction) if part.direction else pair
        files = " and ".join(file.name for file in source.remote_files if file in part.files)
        basis: sets.Basis = "published" if part.size_confirmed else "reported"
        counts.append(sets.Count(found, part.size, basis, files, part.direction))
    for warning in sets.check_size(source.label, "pairs", counts, source.size):
        warn(f"{source.label} {warning}")
