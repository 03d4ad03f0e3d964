"""Scoring from its options to its files, as `taiyaku score` and `taiyaku.score` both do it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pydantic import ValidationError

from taiyaku.api.options import named_data
from taiyaku.config.base import describe, language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import DEFAULT_METRICS, Comet, Statistics
from taiyaku.data.destinations import Destination, Kind
from taiyaku.data.formats.request import Warn
from taiyaku.data.languages.codes import check_code
from taiyaku.data.own_files import expanded, files_in
from taiyaku.report.blocks import Table
from taiyaku.report.table_files import Records, format_of
from taiyaku.report.translation.files_table import files_table, is_files_table
from taiyaku.translation.corpus.inspection import Objections
from taiyaku.translation.scoring.comet import CometScorer
from taiyaku.translation.scoring.given_files import Given, GivenFiles, GivenSystem, seed_files
from taiyaku.translation.scoring.measurement import note_in
from taiyaku.translation.scoring.metrics.table import METRICS
from taiyaku.translation.scoring.score_files import ScoredFiles, score_files


class Options(NamedTuple):
    """As the command names them."""

    pair: str
    metrics: str | None
    all_pairs: bool
    out: Path | None
    report: Path | None
    resamples: int | None
    bleu_tokenizer: str | None
    comet_model: str | None
    trust: str | Sequence[str] | None
    num_refs: int
    encoding: str
    columns: str | Sequence[str | int] | None
    system: str | None
    sheet: str | None


class Outcome(NamedTuple):
    scored: ScoredFiles
    table: Table
    took_standard_output: bool


def _chosen_metrics(options: Options) -> list[str]:
    known = [name for name, metric in METRICS.items() if not metric.needs_decoder]
    names = (options.metrics or "").lower().replace(",", " ").split()
    for name in names:
        if name not in known:
            raise UserError(f"--metrics: cannot score {name!r} from files; choose from {', '.join(known)}")
    if options.comet_model and "comet" not in names:
        raise UserError("--comet-model: add comet to --metrics")
    return names or list(DEFAULT_METRICS)


def _start_comet(model: str, stack: ExitStack) -> CometScorer:
    from taiyaku.models.environment import python_of
    from taiyaku.plan.commands import ROOT
    from taiyaku.translation.scoring.fetch_comet import comet_source, gather

    source = comet_source(model, "--comet-model")
    folder = Path(stack.enter_context(TemporaryDirectory()))
    for name, path in gather(source.model).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(path.resolve())
    comet = CometScorer(python_of(ROOT / "envs" / "comet"), folder, model)
    stack.callback(comet.close)
    return comet


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b": Taiyaku report</title>" in file.read(4000)


def _remarks(scored: ScoredFiles) -> Iterator[str]:
    for row in scored.first_rows:
        if note := note_in(row["signature"]):
            yield f"{row['metric']} of {row['system']}: {note}"
        if row["metric"] == "normalisation" and row["score"]:
            yield (
                f"{row['score']:.1f}% of the segments of {row['system']} are in another Unicode "
                "normalisation than the reference, such as NFD, which lowers BLEU and chrF; convert both "
                "files to NFC, or to NFKC if they differ in width"
            )


def _seeds(system: str, test_set: Sequence[Path]) -> list[Path]:
    for path in paths if len(paths := seed_files(system)) > 1 else ():
        if any(each.exists() and path.samefile(each) for each in test_set):
            raise UserError(
                f"{path} is the source or the reference, and would count as a seed of {system}; move it out"
            )
    return paths


def _destinations(
    options: Options, test_set: Sequence[str], systems: Sequence[str]
) -> tuple[Destination | None, Destination | None]:
    out, report = options.out, options.report
    if out and report and out.resolve() == report.resolve():
        raise UserError("--out and --report name one file")
    for option, path in {"--out": out, "--report": report}.items():
        if path and (
            folder := next(
                (each for each in systems if expanded(each).resolve() == path.parent.resolve()), None
            )
        ):
            raise UserError(f"{option}: every file in {folder} counts as a seed, so write it elsewhere")
    tested = [path for each in test_set for path in files_in(each)]
    inputs = [*tested, *(path for each in systems for path in _seeds(each, tested))]
    table = Destination(out, Kind("a table of scores", is_files_table), inputs) if out else None
    page = Destination(report, Kind("a report", _is_report), inputs, option="--report") if report else None
    return table, page


def run_scoring(
    source: Given | None,
    references: Sequence[Given],
    systems: Sequence[GivenSystem],
    options: Options,
    say: Warn,
) -> Outcome:
    """All that can be checked is checked before the work, and the files are written after it."""
    if not systems:
        raise UserError("there is no system to score")
    try:
        statistics = Statistics.model_validate(
            {} if options.resamples is None else {"resamples": options.resamples}
        )
    except ValidationError as error:
        raise UserError(describe(error, "--")) from None
    languages, metrics = language_pair(options.pair), _chosen_metrics(options)
    reading = named_data(
        [references[0] if isinstance(references[0], str) else references[0].name],
        options.columns,
        encoding=options.encoding,
        sheet=options.sheet,
        trust=options.trust,
        num_refs=None if options.num_refs == 1 else {languages[1]: options.num_refs},
    )
    for code in languages if "languages" not in reading.trust else ():
        check_code(code)
    tested = [each for each in (source, *references[bool(reading.hub) :]) if isinstance(each, str)]
    typed = [each for system in systems for each in system.runs if isinstance(each, str)]
    table_file, page_file = _destinations(options, tested, typed)
    table_format = options.out and format_of(options.out)
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        say(message)

    with ExitStack() as stack:
        files = GivenFiles(languages, reading, warn, Path(stack.enter_context(TemporaryDirectory())))
        test = files.test_set(source, references)
        scored = score_files(
            test,
            [found for each in systems for found in files.systems(each, test, options.system)],
            direction=options.pair,
            metrics=metrics,
            bleu_tokenizer=options.bleu_tokenizer,
            statistics=statistics,
            objections=Objections(reading.trust, warn),
            models={"comet": lambda: _start_comet(options.comet_model or Comet().model, stack)},
            all_pairs=options.all_pairs,
        )
    for remark in _remarks(scored):
        warn(remark)
    table = files_table(scored)
    if table_file and table_format:
        with table_file.writing() as path:
            table_format(path, table, Records(scored.columns, scored.rows))
    if page_file:
        from taiyaku.report.translation.files_page import files_page

        page_file.write_text(files_page(scored, table, warnings))
    return Outcome(scored, table, any(each.is_standard_output for each in (table_file, page_file) if each))
