"""The files of a test set and of systems' outputs, in any format, read as segments that match one to one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import PLAIN_TEXT
from taiyaku.data.formats.lines import Text, read_lines
from taiyaku.data.formats.request import PairRequest, Segment
from taiyaku.data.formats.sides import read_side, same_text, within_limits
from taiyaku.data.formats.tables.records import first_record
from taiyaku.translation.systems.segments import SEGMENTS


class _StudySegment(BaseModel):
    source: str
    reference: str
    references: list[str] = []
    hypothesis: str
    document: str | None = None
    truncated: bool | None = None


class ScoredText(NamedTuple):
    name: str
    segments: Sequence[Segment]
    truncated: Sequence[bool] | None = None
    references: Sequence[str] = ()
    """Those that a study scored these outputs against, so that they can be scored against no others."""

    @property
    def lines(self) -> list[str]:
        return [segment.text for segment in self.segments]


def _study_segments(path: Path) -> Iterator[_StudySegment]:
    for number, line in enumerate(read_lines(path), start=1):
        try:
            yield from [_StudySegment.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            raise UserError(
                f"{path}, line {number}: this is no segment; the file is damaged or cut"
            ) from None


def _check_record(path: Path, count: int, direction: str) -> None:
    if path.name not in (SEGMENTS, PLAIN_TEXT) or not (path.parent / RECORD).exists():
        return
    record = read_record(path.parent)
    if (made := record["settings"].get("direction", direction)) != direction:
        raise UserError(f"{path} holds translations for {made}, but --pair is {direction}")
    if (written := record["facts"].get("segments", count)) != count:
        raise UserError(f"{path} has {count} segments, but the study wrote {written}; it was cut or edited")


def _of_a_study(request: PairRequest, path: Path) -> ScoredText:
    noted = list(within_limits(_study_segments(path), str(path), lambda each: len(each.hypothesis)))
    _check_record(path, len(noted), "-".join(request.languages))
    segments = [
        Segment(getattr(each, str(request.role)), each.document, (*each.references[1:],), each.source)
        for each in noted
    ]
    if request.role != "hypothesis":
        return ScoredText(str(path), segments)
    flags = [each.truncated for each in noted if each.truncated is not None]
    return ScoredText(
        str(path), segments, flags if len(flags) == len(noted) else None, [each.reference for each in noted]
    )


def is_of_a_study(text: Text) -> bool:
    record = first_record(Text(text.path) if text.path.suffix == ".jsonl" else text)
    return {"source", "reference", "hypothesis", "truncated"} <= record.keys()


def read_scored(request: PairRequest, num_refs: int = 1) -> ScoredText:
    path = request.path
    if is_of_a_study(request.text):
        return _of_a_study(request, path)
    name = f"{request.text}#{request.system}" if request.system else str(request.text)
    text = ScoredText(
        name, list(within_limits(read_side(request, num_refs=num_refs), name, lambda each: len(each.text)))
    )
    # The plain text in a study's output folder has its notes beside it.
    if path.name == PLAIN_TEXT and path.with_name(SEGMENTS).is_file():
        beside = _of_a_study(request, path.with_name(SEGMENTS))
        if len(beside.segments) == len(text.segments) and all(map(same_text, text.lines, beside.lines)):
            segments = [
                ours._replace(document=its.document)
                for ours, its in zip(text.segments, beside.segments, strict=True)
            ]
            return ScoredText(name, segments, beside.truncated)
    return text


def joined(name: str, texts: Sequence[ScoredText]) -> ScoredText:
    """Read files one after another."""
    if len(texts) == 1:
        return texts[0]
    segments = (segment for text in texts for segment in text.segments)
    return ScoredText(name, list(within_limits(segments, name, lambda each: len(each.text))))


def _by_document(segments: Iterable[Segment]) -> dict[str | None, list[int]]:
    places = defaultdict(list)
    for place, segment in enumerate(segments):
        places[segment.document].append(place)
    return places


def _places(text: ScoredText, reference: ScoredText) -> list[int] | None:
    """Find the reference's segments in a file that has more, or has its documents in another order."""
    ours, wanted = _by_document(text.segments), _by_document(reference.segments)
    if None not in wanted and all(len(ours.get(name, ())) == len(places) for name, places in wanted.items()):
        remaining = {name: iter(places) for name, places in ours.items()}
        return [next(remaining[segment.document]) for segment in reference.segments]
    if len(text.segments) <= len(reference.segments):
        return None
    # A reference leaves out the units that nobody translated.
    candidates = ((place, segment.source) for place, segment in enumerate(text.segments))
    found = [
        next(
            (place for place, source in candidates if source and same_text(source, segment.source or "")),
            None,
        )
        for segment in reference.segments
    ]
    return None if None in found else [place for place in found if place is not None]


def matched(text: ScoredText, reference: ScoredText) -> ScoredText:
    """Return a segment for each of the reference's."""
    if not text.references and not text.truncated and (places := _places(text, reference)):
        return text._replace(segments=[text.segments[place] for place in places])
    if len(text.segments) != len(reference.segments):
        # Blank lines are not dropped: one can be an empty translation, with a surplus line further up.
        longer = max(text, reference, key=lambda each: len(each.segments))
        raise UserError(
            f"{text.name} has {len(text.segments)} lines, but {reference.name} "
            f"has {len(reference.segments)}; "
            "each needs one per segment"
            + (
                ""
                if longer.segments[-1].text.strip()
                else f", and the blank lines at the end of {longer.name} count"
            )
        )
    return text


def check_same(text: ScoredText, side: str, own: Iterable[str | None], given: ScoredText) -> None:
    """Refuse a file that itself says which sources or references it is for, and names others."""
    for number, (ours, theirs) in enumerate(zip(own, given.lines, strict=False), start=1):
        if ours is not None and not same_text(ours, theirs):
            raise UserError(
                f"{text.name} is of another test set or direction: its {side} {number} is {ours!r:.60}, "
                f"but {given.name} has {theirs!r:.60}"
            )


def documents_of(texts: Sequence[ScoredText]) -> list[str | None] | None:
    """Return the test set's documents. Files may name them differently, but not part them differently."""
    named = [text for text in texts if any(segment.document for segment in text.segments)]
    for text in named[1:]:
        ours, theirs = _by_document(text.segments), _by_document(named[0].segments)
        if list(ours.values()) != list(theirs.values()) and len(ours) > 1 and len(theirs) > 1:
            raise UserError(f"{named[0].name} and {text.name} put the segments in different documents")
    return [segment.document for segment in named[0].segments] if named else None
