"""Stage: read a data set into stored rows, counting every pair that is dropped."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from taiyaku.config.base import Language, Settings
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.corpus import Corpus, Row, row_batches, write_corpus
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS
from taiyaku.data.formats.sides import within_limits
from taiyaku.data.hub_sets import ROWS
from taiyaku.data.languages.calibration import LanguageCheck
from taiyaku.data.rows import read_rows
from taiyaku.data.sources import Source
from taiyaku.translation.corpus.cleaning import fault, language_checks, reasons
from taiyaku.translation.corpus.inspection import EvenSample, Inspector, Objections
from taiyaku.translation.corpus.repeats import Repeats

STAGE = Stage(
    "import_pairs",
    version=3,
    change="The check of languages is calibrated on the corpus, a code in TMX no longer joins two words, and "
    "a line break inside a quoted cell is kept as it is.",
)

MAX_TRAINING_CHARACTERS = 10_000
"""For a side of a pair. A monolingual document may be as long as a line."""
_ROWS_AT_ONCE = 20_000
_EXPECTED = ("empty_row", "not_sampled", "other_languages", "test_suite")


class StageSettings(Settings):
    source: Source
    languages: tuple[Language, ...]
    role: Literal["corpus", "train", "test"]
    """A test set keeps every segment; the others lose the pairs that are no use for training."""
    deduplicate: bool = True
    """Whether a corpus loses exact repeats of a pair."""
    cleaning: Cleaning | None = None
    synthesis: str | None = None
    """Says who translated the source's text, if the pairs come from --translated."""

    @property
    def label(self) -> str:
        return self.source.label + (f" (synthetic: {self.synthesis})" if self.synthesis else "")


@dataclass
class _Tally:
    """It counts pairs, of which a row may hold several, or monolingual texts."""

    read: int = 0
    kept: int = 0
    empty_kept: int = 0
    held: set[int] = field(default_factory=set)
    """The places of the languages that any kept row has."""
    dropped: Counter[str] = field(default_factory=Counter)
    planted: Counter[str] = field(default_factory=Counter)
    planted_kept: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    def skip(self, reason: str, count: int = 1) -> None:
        self.read += count
        self.dropped[reason] += count


class _Reading(NamedTuple):
    settings: StageSettings
    fetched: Path | None
    documents: bool
    """Whether a table's column of document ids is read."""
    translated: Sequence[Path]


def _read(reading: _Reading, tally: _Tally, inspector: Inspector | None) -> Iterator[Row]:
    settings = reading.settings
    if not reading.translated:
        yield from read_rows(
            settings.source,
            settings.languages,
            complete=settings.role == "test",
            warn=tally.warnings.append,
            skip=tally.skip,
            documents=reading.documents,
            fetched=reading.fetched,
            inspect=inspector or attrgetter("pairs"),
        )
    for shard in reading.translated:
        for reason in ("truncated", "unanswered"):
            tally.skip(reason, read_record(shard)["facts"][reason])
        yield from Corpus(shard).rows(settings.languages)


def _without_blanks(row: Row, tally: _Tally) -> Row | None:
    if all(row.sides) and not any(map(str.isspace, filter(None, row.sides))):
        return row
    row = row._replace(sides=tuple(side if side and not side.isspace() else None for side in row.sides))
    if len(row.sides) - row.sides.count(None) < 2:
        tally.skip("empty")
        return None
    return row


def _trainable(row: Row, longest: int, tally: _Tally) -> Row | None:
    links = row.links
    tally.read += len(links)
    if len(row.sides) == 1 or longest <= MAX_TRAINING_CHARACTERS:
        return row
    long = [len(side or "") > MAX_TRAINING_CHARACTERS for side in row.sides]
    return row.sifted(
        ["too_long" if long[one] or long[other] else None for one, other in links], tally.dropped
    )


def _longest(row: Row) -> int:
    return max(map(len, filter(None, row.sides)), default=0)


def _candidates(reading: _Reading, tally: _Tally, inspector: Inspector | None = None) -> Iterator[Row]:
    settings = reading.settings

    def usable() -> Iterator[Row]:
        for row in _read(reading, tally, inspector):
            if row.planted:
                tally.planted[row.planted] += 1
            if (longest := _longest(row)) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{settings.label}, pair {tally.read + 1} ({row.pair(row.links[0]).preview}): "
                    f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
                )
            # With two languages a blank is a segment, as other tools count it. With more, it is a gap.
            keeps_blanks = settings.role == "test" and len(row.sides) == 2
            if not (filled := row if keeps_blanks else _without_blanks(row, tally)):
                continue
            if settings.role == "test":
                tally.read += len(filled.links)
                yield filled
            elif kept := _trainable(filled, longest, tally):
                yield kept

    if settings.role == "corpus" and settings.deduplicate:
        return Repeats().without(usable(), settings.languages, tally.dropped, "duplicate")
    return usable()


def _sampled(rows: Iterable[Row], reading: _Reading, size: int, tally: _Tally) -> Iterator[Row]:
    """Keep `size` rows of each direction, in file order. Reading twice spares holding any text."""
    chosen, settings = {}, reading.settings
    for direction, count in Counter(row.direction for row in _candidates(reading, _Tally())).items():
        if count < size:
            tally.warnings.append(f"{settings.label}: `sample` is {size}, but there are {count} pairs")
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        flags = np.zeros(count, bool)
        flags[:size] = True
        np.random.RandomState(settings.source.seed).shuffle(flags)
        chosen[direction] = iter(flags)
    for row in rows:
        if next(chosen[row.direction]):
            yield row
        else:
            tally.dropped["not_sampled"] += len(row.links)
            # The filter never meets this pair, so it must get no credit for catching it.
            if row.planted:
                tally.planted -= Counter([row.planted])


def _language_checks(reading: _Reading, cleaning: Cleaning, tally: _Tally) -> dict[int, LanguageCheck]:
    """These must be calibrated before the first pair is judged, which takes a pass of its own."""
    if not cleaning.check_languages:
        return {}
    sample, settings = EvenSample[Row](), reading.settings
    for batch in row_batches(_candidates(reading, _Tally()), settings.languages, _ROWS_AT_ONCE):
        sample.offer(batch)
    return language_checks(
        sample.pairs,
        cleaning,
        settings.languages,
        lambda text: tally.warnings.append(f"{settings.label}: {text}"),
    )


def _cleaned(rows: Iterable[Row], reading: _Reading, cleaning: Cleaning, tally: _Tally) -> Iterator[Row]:
    checks = _language_checks(reading, cleaning, tally)
    tally.dropped.update(dict.fromkeys(reasons(cleaning), 0))
    for row in rows:
        faults = [fault(row.pair(link), cleaning, checks, link) for link in row.links]
        if kept := row.sifted(faults, tally.dropped):
            yield kept


def _counted(rows: Iterable[Row], tally: _Tally, *, is_test: bool) -> Iterator[Row]:
    for row in rows:
        tally.kept += len(links := row.links)
        tally.held.update(*links)
        if is_test:
            tally.empty_kept += sum(not all(map(str.strip, row.pair(link).sides)) for link in links)
        if row.planted:
            tally.planted_kept[row.planted] += 1
        yield row


def _check_counts(settings: StageSettings, tally: _Tally) -> None:
    label, languages = settings.label, settings.languages
    lacking = [code for place, code in enumerate(languages) if place not in tally.held]
    if tally.kept == tally.empty_kept or lacking:
        counts = ", ".join(f"{count} {reason}" for reason, count in tally.dropped.items() if count)
        detail = f"{tally.read} read" + (f"; dropped: {counts}" if counts else "")
        what = (
            f"text in {lacking[0]}"
            if lacking and len(languages) != 2
            else f"pair of {' and '.join(languages)}"
        )
        raise UserError("; ".join([f"{label} has no usable {what} ({detail})", *tally.warnings]))
    if tally.empty_kept:
        tally.warnings.append(f"{label}: {tally.empty_kept} of {tally.kept} segments have an empty side")
    unusable = ", ".join(f"{count} {why}" for why, count in tally.dropped.items() if why not in _EXPECTED)
    if unusable and settings.role != "corpus":
        tally.warnings.append(f"{label}: dropped {unusable}")


def import_pairs(
    settings: StageSettings,
    folder: Path,
    fetched: Path | None = None,
    translated: Sequence[Path] = (),
    *,
    documents: bool = False,
) -> Facts:
    """Write the source's rows into an existing folder, and return the counts and warnings.

    `fetched` is the output of `fetch_dataset`, and `translated` are those of `synthesise`. Training makes no
    use of a table's `documents`, so a corpus leaves them out, and its models do not depend on them.
    """
    source, tally, is_test = settings.source, _Tally(), settings.role == "test"
    reading = _Reading(settings, fetched and fetched / ROWS, documents or is_test, translated)
    inspector = Inspector(Objections(source.trusted, tally.warnings.append))
    rows: Iterable[Row] = _candidates(reading, tally, inspector)
    if source.sample and not translated:
        rows = _sampled(rows, reading, source.sample, tally)
    if settings.cleaning:
        rows = _cleaned(rows, reading, settings.cleaning, tally)
    rows = _counted(rows, tally, is_test=is_test)
    if is_test:
        rows = list(within_limits(rows, source.label, _longest))
    write_corpus(rows, folder, settings.languages, others=is_test and any(any(row.others) for row in rows))
    inspector.finish(source.label)
    _check_counts(settings, tally)
    return {
        "read": tally.read,
        "kept": tally.kept,
        "dropped": dict(sorted(tally.dropped.items())),
        "planted": dict(sorted(tally.planted.items())),
        "planted_kept": {kind: tally.planted_kept[kind] for kind in sorted(tally.planted)},
        "warnings": list(dict.fromkeys(tally.warnings)),
        "label": settings.label,
        "licence": source.licence,
        "synthetic": source.synthetic,
        "languages": settings.languages,
        "translated": bool(translated),
    }


def run(settings: StageSettings, job: Job) -> Facts:
    fetched = job.input("hub") if job.inputs.get("hub") else None
    facts = import_pairs(settings, job.out, fetched, job.inputs.get("translated", []))
    return facts | ({"revision": read_record(fetched)["facts"]["revision"]} if fetched else {})
