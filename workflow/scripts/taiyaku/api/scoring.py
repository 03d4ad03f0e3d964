"""`taiyaku.score`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from taiyaku.api.frames import frame
from taiyaku.api.manners import as_a_library, listed, texts
from taiyaku.api.scoring_run import Options, run_scoring
from taiyaku.config.errors import UserError
from taiyaku.data.formats.request import Segment
from taiyaku.data.formats.sides import within_limits
from taiyaku.translation.scoring.given_files import Given, GivenSystem
from taiyaku.translation.systems.scored_files import ScoredText

File = str | os.PathLike[str]
Text = File | Iterable[str]

_LONGEST_PATH = 4096


def _given(text: object, name: str) -> Given:
    if not isinstance(text, str | os.PathLike):
        return ScoredText(
            name, list(within_limits(map(Segment, texts(text, name)), name, lambda each: len(each.text)))
        )
    if "\n" in (path := os.fspath(text)) or len(path) > _LONGEST_PATH:
        raise UserError(
            f"{name} is one string, which is taken for a path; give a list with a text for each segment"
        )
    return path


def _references(references: object, source: Given | None) -> list[Given]:
    if isinstance(references, str | os.PathLike):
        return [_given(references, "references")]
    if not (several := listed(references, "references")):
        raise UserError("references is empty; give one or more, as in references=[lines]")
    words = [each for each in several if isinstance(each, str)]
    if (
        isinstance(source, ScoredText)
        and len(words) == len(several) == len(source.segments) > 1
        and not any(map(os.path.exists, words))
    ):
        raise UserError(
            "references holds lines of text, and takes a list for each reference: write references=[lines]"
        )
    return [_given(each, f"references[{place}]") for place, each in enumerate(several)]


def _system(name: object, outputs: object) -> GivenSystem:
    label = str(name)
    if isinstance(outputs, str | os.PathLike):
        return GivenSystem([_given(outputs, label)], label)
    items = listed(outputs, f"systems[{name!r}]")
    if not items or not all(
        isinstance(each, os.PathLike | Iterable) and not isinstance(each, str | bytes) for each in items
    ):
        return GivenSystem([_given(items, label)], label)
    return GivenSystem([_given(each, f"{label}[{seed}]") for seed, each in enumerate(items)], label)


def _systems(systems: object) -> list[GivenSystem]:
    if isinstance(systems, Mapping | pd.DataFrame):
        return [_system(name, outputs) for name, outputs in systems.items()]
    paths = [systems] if isinstance(systems, str | os.PathLike) else listed(systems, "systems")
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UserError(
            'systems that are lists of text need names, as in systems={"old": lines, "new": lines}'
        )
    return [GivenSystem([_given(each, "systems")]) for each in paths]


def _with_documents(source: Given | None, documents: Iterable[object]) -> ScoredText:
    names = listed(documents, "documents")
    if not isinstance(source, ScoredText) or len(names) != len(source.segments) or any(map(pd.isna, names)):
        raise UserError("documents needs a source that is a list, and a name for each of its segments")
    return source._replace(
        segments=[
            each._replace(document=str(name)) for each, name in zip(source.segments, names, strict=True)
        ]
    )


def score(
    *,
    pair: str,
    source: Text | None = None,
    references: File | Sequence[Text],
    systems: Mapping[str, Text | Sequence[Text]] | Sequence[File],
    documents: Iterable[object] | None = None,
    metrics: str | Sequence[str] | None = None,
    all_pairs: bool = False,
    out: File | None = None,
    report: File | None = None,
    resamples: int | None = None,
    bleu_tokenizer: str | None = None,
    comet_model: str | None = None,
    trust: str | Sequence[str] | None = None,
    num_refs: int = 1,
    encoding: str = "utf-8",
    columns: Sequence[str | int] | None = None,
    system: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Score systems and test each against the first, with the checks and numbers of `taiyaku score`.

    A text is a list with a string for each segment, or the path of a file that the command can read.

    - `pair`: Source and target language, as in `"en-de"`.
    - `source`: The text that was translated. It may be left out if the first reference's file has it.
    - `references`: A list of one or more texts, which are scored against together.
    - `systems`: Texts by name, or a list of paths. For several training seeds, a system is a folder, or a
      list of lists or of `Path` objects.
    - `documents`: For a source that is a list, each segment's document. Whole documents are then resampled.
    - `out`, `report`: Files to write, such as `"table.tex"` and `"scores.html"`.

    The others are [the command's options](commands.md#taiyaku-score), with a list where that takes commas.

    It returns a row for each system and metric, with [the command's columns](files.md#taiyaku-score).
    """
    with as_a_library(Options._fields, reference="references", source="source") as warn:
        given = None if source is None else _given(source, "source")
        options = Options(
            pair=str(pair),
            metrics=metrics if metrics is None or isinstance(metrics, str) else ",".join(map(str, metrics)),
            all_pairs=all_pairs,
            out=None if out is None else Path(out).expanduser(),
            report=None if report is None else Path(report).expanduser(),
            resamples=resamples,
            bleu_tokenizer=bleu_tokenizer,
            comet_model=comet_model,
            trust=trust,
            num_refs=num_refs,
            encoding=encoding,
            columns=columns,
            system=system,
            sheet=sheet,
        )
        given = given if documents is None else _with_documents(given, documents)
        scored = run_scoring(given, _references(references, given), _systems(systems), options, warn).scored
    return frame(scored.columns, scored.rows)
