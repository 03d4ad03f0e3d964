"""The test set and the systems that `taiyaku score` is given, as files or from Python as lists."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.datasets import MAX_TEST_CHARACTERS, MAX_TEST_SEGMENTS, DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.parallel.wmt import systems_in
from taiyaku.data.formats.parallel.xml_stream import root_name
from taiyaku.data.formats.request import EMPTY_ROW, PairRequest, Role, Segment, Warn
from taiyaku.data.formats.sides import within_limits
from taiyaku.data.hub_sets import ROWS, fetch_rows
from taiyaku.data.own_files import expanded, files_in
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve
from taiyaku.translation.systems.scored_files import (
    ScoredText,
    check_same,
    is_of_a_study,
    joined,
    matched,
    read_scored,
)
from taiyaku.translation.systems.segments import SEGMENTS

Given = str | ScoredText
"""A path as it was typed, or a text that is in memory."""


class GivenSystem(NamedTuple):
    runs: Sequence[Given]
    """A folder is one of these, and holds several."""
    name: str | None = None


class System(NamedTuple):
    label: str
    """Its name if it `is_named`, and else its path."""
    is_named: bool
    runs: Sequence[ScoredText]


class TestSet(NamedTuple):
    source: ScoredText
    references: Sequence[ScoredText]
    """Each has one text for each segment."""


def seed_files(system: str) -> list[Path]:
    """Return a system's file, or a folder's file for each seed."""
    folder = expanded(system)
    # A study's output folder holds one run in several forms.
    if (folder / SEGMENTS).is_file() and (folder / RECORD).is_file():
        return [folder / SEGMENTS]
    inner = (path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if folder.is_dir() and (found := next(inner, None)):
        raise UserError(f"{found} is a folder; a system's folder holds a file of translations for each seed")
    return files_in(system)


def _apart(text: ScoredText) -> Iterator[ScoredText]:
    """Give each reference of a file a text of its own."""
    yield text
    for number in range(max((len(segment.others) for segment in text.segments), default=0)):
        segments = [each._replace(text="".join(each.others[number : number + 1])) for each in text.segments]
        yield ScoredText(f"reference {number + 2} of {text.name}", segments)


class GivenFiles:
    def __init__(self, languages: tuple[str, str], reading: DataSet, warn: Warn, scratch: Path) -> None:
        """`reading` names the first reference, and says how the test set's files are read."""
        self._languages, self._reading, self._warn, self._scratch = languages, reading, warn, scratch
        self._piped: dict[Path, Text] = {}
        self._skipped: Counter[str] = Counter()

    def _skip(self, reason: str) -> None:
        self._skipped[reason] += 1

    def _text(self, path: Path) -> Text:
        """A format is known by the start of its file, which a pipe gives only once."""
        if path.is_file() or not path.exists():
            return Text(path, encoding=self._reading.encoding)
        if path not in self._piped:
            copy = self._scratch / f"{len(self._piped)}{''.join(path.suffixes)}"
            with path.open("rb") as pipe:
                if copy.write_bytes(pipe.read(4 * MAX_TEST_CHARACTERS)) and pipe.read(1):
                    raise UserError(f"{path} holds more than the limit of {MAX_TEST_CHARACTERS:,} characters")
            self._piped[path] = Text(copy, encoding=self._reading.encoding, label=str(path))
        return self._piped[path]

    def _read(self, path: Path, role: Role, system: str | None = None) -> ScoredText:
        reading, is_test_set = self._reading, role != "hypothesis"
        columns = [(each,) for each in reading.columns] if is_test_set and reading.columns else None
        request = PairRequest(
            self._text(path), self._languages, columns, warn=self._warn, role=role, system=system
        )
        request = request._replace(skip=self._skip) if role == "reference" else request
        counts = reading.num_refs if role == "reference" else None
        return read_scored(request._replace(sheet=reading.sheet), (counts or {}).get(self._languages[1], 1))

    def _whole(
        self, typed: str, paths: Sequence[Path], role: Role, segments: int | None, system: str | None = None
    ) -> list[ScoredText]:
        """Each of several files covers the test set, or else they do together."""
        texts, parts = [], 0
        for path in paths:
            texts.append(self._read(path, role, system))
            parts += 0 if len(texts[-1].segments) == segments else len(texts[-1].segments)
            if parts > MAX_TEST_SEGMENTS:
                raise UserError(f"{typed} is over a test set's limit of {MAX_TEST_SEGMENTS:,} segments")
        return (
            [joined(typed, texts)]
            if segments is None or 0 < parts == segments == sum(len(text.segments) for text in texts)
            else texts
        )

    def _both_sides(self, typed: str) -> list[ScoredText]:
        reading, source = self._reading, resolve(self._reading, self._languages, "")
        if not reading.hub and is_of_a_study(Text(source.local_paths[0], encoding=reading.encoding)):
            return [self._read(source.local_paths[0], role) for role in ("source", "reference")]
        if reading.hub:
            self._warn(f"{typed} was read at revision {fetch_rows(reading.hub, self._scratch)['revision']}")
        read = read_source(
            source,
            self._languages,
            complete=True,
            warn=self._warn,
            skip=self._skip,
            fetched=self._scratch / ROWS,
        )
        ours = (pair for pair in read if pair.direction in (None, "-".join(self._languages)))
        pairs = list(within_limits(ours, typed, lambda pair: len(pair.second)))
        references = [
            Segment(pair.second, pair.document, (*pair.second_others,), pair.first) for pair in pairs
        ]
        return [
            ScoredText(f"the source in {typed}", [Segment(pair.first, pair.document) for pair in pairs]),
            ScoredText(typed, references),
        ]

    def _texts(self, given: Given, role: Role, segments: int | None) -> list[ScoredText]:
        return self._whole(given, files_in(given), role, segments) if isinstance(given, str) else [given]

    def test_set(self, source: Given | None, references: Sequence[Given]) -> TestSet:
        first = references[0]
        if isinstance(first, str) and (
            source is None or (isinstance(source, str) and Path(source) == Path(first))
        ):
            try:
                sources, *texts = self._both_sides(first)
            except UserError as error:
                raise UserError(
                    f"without a --source of its own, --reference must hold both sides: {error}"
                ) from None
            references = references[1:]
        elif source is None:
            raise UserError("give a --source, which the checks and the rates of faults need")
        else:
            [sources], texts = self._texts(source, "source", None), []
        for given in references:
            texts += self._texts(given, "reference", len(sources.segments))
        for text in texts:
            if not any(map(str.strip, text.lines)):
                raise UserError(f"{text.name} holds no text to score against")
        surplus = max(len(text.segments) for text in texts) - len(texts[0].segments)
        sources, *texts = (matched(text, texts[0]) for text in (sources, *texts))
        for text in texts:
            check_same(text, "source", (segment.source for segment in text.segments), sources)
        if left_out := [
            f"{count:,} {reason}" for reason, count in self._skipped.items() if reason != EMPTY_ROW
        ]:
            self._warn(f"left out of the test set: {', '.join(left_out)}")
        if surplus:
            self._warn(
                f"{texts[0].name} lacks {surplus:,} segments of another reference, which are not scored"
            )
        return TestSet(sources, [each for text in texts for each in _apart(text)])

    def _runs(self, given: Given, segments: int, chosen: str | None) -> dict[str, list[ScoredText]]:
        """Return a system's runs under "", or of a file of WMT's each system's under `#` and its name."""
        if not isinstance(given, str):
            return {"": [given]}
        paths = seed_files(given)
        if paths != [expanded(given)] or root_name(text := self._text(paths[0])) != "dataset":
            return {"": self._whole(given, paths, "hypothesis", segments, chosen)}
        if not (names := systems_in(text)):
            raise UserError(f"{given} holds no system's output, which would stand in <hyp>")
        if chosen and chosen not in names:
            raise UserError(f"--system: {given} has no {chosen}, only {', '.join(names)}")
        return {
            f"#{name}" * (len(names) > 1): [self._read(paths[0], "hypothesis", name)]
            for name in ([chosen] if chosen else names)
        }

    def systems(self, given: GivenSystem, test: TestSet, chosen: str | None) -> list[System]:
        found: dict[str, list[ScoredText]] = defaultdict(list)
        for each in given.runs:
            for part, runs in self._runs(each, len(test.references[0].segments), chosen).items():
                found[part] += (self._checked(run, test) for run in runs)
        is_named = given.name is not None
        label = given.name if is_named else given.runs[0]
        return [
            System(f"{label}{part * (len(found) > 1 or not is_named)}", is_named, runs)
            for part, runs in found.items()
        ]

    @staticmethod
    def _checked(outputs: ScoredText, test: TestSet) -> ScoredText:
        outputs = matched(outputs, test.references[0])
        check_same(outputs, "source", (segment.source for segment in outputs.segments), test.source)
        if not any(each.lines == outputs.references for each in test.references):
            check_same(outputs, "reference", outputs.references, test.references[0])
        return outputs
