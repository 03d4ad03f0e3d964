"""From a source of two languages to its pairs, file by file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue import sets
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text, format_suffix
from taiyaku.data.formats.readers import READERS, PairReader, SideReader, read_pairs, reader_of
from taiyaku.data.formats.request import OtherLanguages, PairRequest, Role, Skip, Warn, uncounted
from taiyaku.data.formats.sides import aligned_pairs, read_side
from taiyaku.data.own_files import pair_by_name, paths_of, shared_name, zipped_sides
from taiyaku.data.sources import ALIGNED, Part, Source

_ROLES: tuple[Role, Role] = ("source", "reference")


class Run(NamedTuple):
    """The pairs of one file, or of aligned ones, with their sides in the source's order."""

    pairs: Iterable[Pair]
    files: Sequence[Sequence[str]]
    """For aligned files, those of each language. Otherwise the one file."""
    languages: Sequence[str] = ()
    """Of monolingual text there is one, and the second sides are empty."""


Inspect = Callable[[Run], Iterable[Pair]]
PassOver = Callable[[Text, str], None]
"""Called with a file that holds none of the pairs, and a warning that says so."""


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


def _check_partners(given: Sequence[Sequence[Text]], codes: Sequence[str], label: str) -> None:
    """Files go together by their order, which a missing one and a surplus one would break unseen."""
    if len(set(map(len, given))) > 1:
        counts = " and ".join(str(len(texts)) for texts in given)
        raise UserError(f"{label}: these have {counts} files, which must match one to one")
    paths = [
        [(shared_name(text.path, code) or (0, text.path.name))[1] for text in texts]
        for texts, code in zip(given, codes, strict=True)
    ]
    for names in (paths, [[Path(each).name for each in side] for side in paths]):
        for texts, ours in zip(given[1:], names[1:], strict=True):
            odd = [place for place, name in enumerate(ours) if name != names[0][place]]
            if odd and not set(ours).isdisjoint(names[0]):
                raise UserError(
                    f"{label}: {given[0][odd[0]]} would go with {texts[odd[0]]}; give partners one name"
                )


def _unless_foreign(pairs: Iterable[Pair], text: Text, pass_over: PassOver) -> Iterator[Pair]:
    try:
        yield from pairs
    except OtherLanguages as error:
        pass_over(text, f"{str(error).partition(';')[0]}, and was passed over")


def _kinds(text: Text) -> set[str]:
    """A third language's file shares the start of its name with its pair's, or the end."""
    start, _, end = text.path.name.partition(".")
    return {f"{start}.", f".{end}"} - {".txt"}


def _own_runs(
    texts: Sequence[Text], part: Part, source: Source, request: PairRequest, pass_over: PassOver
) -> Iterator[Run]:
    """Files of one language go with their partners, and any other holds both."""
    readers = {text: reader_of(text, refuse=False) for text in texts if len(texts) > 1}
    one_sided = [text for text, reader in readers.items() if not isinstance(reader, PairReader)]
    pairs = pair_by_name(one_sided, source.languages, source.label)
    partner_of, paired = {pair[0]: pair[1] for pair in pairs}, set(chain(*pairs))
    kinds = {each for text in paired for each in _kinds(text)}
    for text in (each for each in texts if each in partner_of or each not in paired):
        if text in partner_of:
            yield _aligned([[text], [partner_of[text]]], part, source, request)
        elif format_suffix(text.path) == ".zip" and not text.member:
            sides, ids = zipped_sides(text.path, source.languages, source.encoding)
            yield _with_documents(_aligned([[side] for side in sides], part, source, request), ids)
        elif (
            pairs
            and not readers[text]
            and kinds & _kinds(text)
            and not any(shared_name(text.path, code) for code in source.languages)
        ):
            pass_over(text, f"{text} was passed over, as a third file beside two aligned ones")
        elif source.num_refs != (1, 1):
            raise UserError(f"`num_refs` is for aligned files; name the references of {text} in `columns`")
        else:
            found = read_pairs(part.layout, request._replace(text=text))
            yield Run(_unless_foreign(found, text, pass_over) if readers else found, [[str(text)]])


def _runs(
    part: Part, source: Source, request: PairRequest, fetched: Path | None, pass_over: PassOver
) -> Iterator[Run]:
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
        codes = [
            code
            for code, count in zip(source.languages, part.per_language, strict=True)
            for _ in range(count)
        ]
        _check_partners(given, codes, source.label)
        for texts in zip(*given, strict=True):
            yield _aligned(
                [texts[: part.per_language[0]], texts[part.per_language[0] :]], part, source, request
            )
        return
    yield from _own_runs(given[0], part, source, request, pass_over)


def read_source(
    source: Source,
    languages: Sequence[str],
    *,
    complete: bool,
    warn: Warn,
    skip: Skip = uncounted,
    documents: bool = True,
    fetched: Path | None = None,
    inspect: Inspect = lambda run: run.pairs,
    pass_over: PassOver | None = None,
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
    shared = PairRequest(
        Text(Path()), source.languages, source.column_lists, complete, warn, skip, source.sheet, documents
    )
    counts = []
    for part in source.parts:
        found, request = 0, shared._replace(cells=part.fields, separator=part.separator)
        homes: dict[str, str] = {}
        for run in _runs(part, source, request, fetched, pass_over or (lambda _, warning: warn(warning))):
            for pair in inspect(run._replace(languages=source.languages)):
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
