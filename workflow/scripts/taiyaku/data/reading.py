"""From a source to its pairs, file by file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text, format_suffix
from taiyaku.data.formats.readers import READERS, SideReader, read_pairs
from taiyaku.data.formats.request import PairRequest, Role, Skip, Warn, uncounted
from taiyaku.data.formats.sides import aligned_pairs, read_side
from taiyaku.data.own_files import pair_by_name, paths_of, zipped_sides
from taiyaku.data.sources import ALIGNED, Part, Source

_ROLES: tuple[Role, Role] = ("source", "reference")


class Run(NamedTuple):
    """The pairs of one file, or of aligned ones, with their sides in the source's order."""

    pairs: Iterable[Pair]
    files: Sequence[Sequence[str]]
    """For aligned files, those of each language. Otherwise the one file."""


def _aligned(sides: Sequence[Sequence[Text]], part: Part, source: Source, request: PairRequest) -> Run:
    layout = part.layout if isinstance(READERS.get(part.layout), SideReader) else ""
    streams = [
        [(str(text), read_side(request._replace(text=text, role=role), layout, count)) for text in texts]
        for texts, role, count in zip(sides, _ROLES, source.num_refs, strict=True)
    ]
    return Run(aligned_pairs(streams), [list(map(str, texts)) for texts in sides])


def _with_documents(run: Run, ids: Text | None) -> Run:
    """Each line of OPUS's list starts with the document of its pair."""
    names = (line.partition("\t")[0] if "\t" in line else None for line in (ids.lines() if ids else ()))
    named = zip(run.pairs, chain(names, repeat(None)), strict=False)
    return run._replace(pairs=(pair._replace(document=name) for pair, name in named)) if ids else run


def _runs(part: Part, source: Source, request: PairRequest, fetched: Path | None) -> Iterator[Run]:
    if part.generated:
        yield Run(synthetic_pairs(part.generated), [[source.label]])
        return
    if source.hub:
        yield Run(read_pairs(part.layout, request._replace(text=Text(Path(str(fetched))))), [[source.label]])
        return
    given = [
        [Text(path, member, source.encoding) for path in paths_of(file)]
        for file in part.files
        for member in part.members or [None]
    ]
    if part.layout == ALIGNED or len(given) > 1:
        if len(set(map(len, given))) > 1:
            counts = " and ".join(str(len(texts)) for texts in given)
            raise UserError(f"{source.label}: these have {counts} files, which must match one to one")
        for texts in zip(*given, strict=True):
            yield _aligned(
                [texts[: part.per_language[0]], texts[part.per_language[0] :]], part, source, request
            )
        return
    for group in pair_by_name(given[0], source.languages, source.label):
        ids = None
        if len(group) == 1 and format_suffix(group[0].path) == ".zip" and not group[0].member:
            group, ids = zipped_sides(group[0].path, source.languages, source.encoding)
        if len(group) == 2:
            yield _with_documents(_aligned([[text] for text in group], part, source, request), ids)
        elif source.num_refs != (1, 1):
            raise UserError(
                f"`num_refs` is for aligned files; name the references of {group[0]} in `columns`"
            )
        else:
            yield Run(read_pairs(part.layout, request._replace(text=group[0])), [[str(group[0])]])


def read_source(
    source: Source,
    languages: Sequence[str],
    *,
    complete: bool,
    warn: Warn,
    skip: Skip = uncounted,
    documents: bool = True,
    fetched: Path | None = None,
    inspect: Callable[[Run], Iterable[Pair]] = lambda run: run.pairs,
) -> Iterator[Pair]:
    """Stream every pair as it is written, with its sides in the order of `languages`.

    With `complete`, a row that lacks a side is an error; otherwise that side is empty. `fetched` has the rows
    of a set on the hub. A catalogue set's size is checked after its last pair.
    """
    if set(languages) != set(source.languages):
        raise UserError(
            f"{source.label} holds {' and '.join(source.languages)}, not {' and '.join(languages)}"
        )
    swap = languages[0] != source.languages[0]
    for warning in source.warnings:
        warn(warning)
    columns = source.columns and [each if isinstance(each, tuple) else (each,) for each in source.columns]
    shared = PairRequest(
        Text(Path()), source.languages, columns, complete, warn, skip, source.sheet, documents
    )
    counts = []
    for part in source.parts:
        found, request = 0, shared._replace(cells=part.fields, separator=part.separator)
        homes: dict[str, str] = {}
        for run in _runs(part, source, request, fetched):
            for pair in inspect(run):
                found += 1
                # Two files may each call a document f1.
                if pair.document and homes.setdefault(pair.document, run.files[0][0]) != run.files[0][0]:
                    pair = pair._replace(document=f"{Path(run.files[0][0]).name}/{pair.document}")
                pair = pair.turned() if swap else pair
                yield pair._replace(direction=part.direction) if part.direction else pair
        files = " and ".join(file.name for file in source.remote_files if file in part.files)
        basis: sets.Basis = "published" if part.size_confirmed else "reported"
        counts.append(sets.Count(found, part.size, basis, files, part.direction))
    for warning in sets.check_size(source.label, "pairs", counts, source.size):
        warn(f"{source.label} {warning}")
