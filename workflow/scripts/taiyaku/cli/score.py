"""The command `taiyaku score`."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taiyaku.cli.pairs import Sheet, Trusted, named_data
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import DEFAULT_METRICS, Comet
from taiyaku.report.blocks import Table

if TYPE_CHECKING:
    from taiyaku.translation.scoring.comet import CometScorer


def _chosen_metrics(option: str | None) -> list[str]:
    from taiyaku.translation.scoring.metrics.table import METRICS

    known = [name for name, metric in METRICS.items() if not metric.needs_decoder]
    names = (option or "").lower().replace(",", " ").split()
    for name in names:
        if name not in known:
            raise UserError(f"--metrics: cannot score {name!r} from files; choose from {', '.join(known)}")
    return names or list(DEFAULT_METRICS)


def _is_score_table(path: Path) -> bool:
    from taiyaku.data.formats.lines import read_lines
    from taiyaku.translation.scoring.compare import SCORE_COLUMNS

    # Columns are added from release to release, so an earlier table may lack some.
    header = set(next(read_lines(path), "").split("\t"))
    return {"test_set", "system", "metric", "score", "signature"} <= header <= set(SCORE_COLUMNS)


def _start_comet(model: str, stack: ExitStack) -> "CometScorer":
    from taiyaku.models.environment import python_of
    from taiyaku.plan.commands import ROOT
    from taiyaku.translation.scoring.comet import CometScorer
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


def _summary(rows: list[dict[str, Any]]) -> Table:
    seeded = any(row["seeds"] > 1 for row in rows)
    lines = [
        [
            row["system"],
            row["metric"],
            f"{row['score']:.2f}" if "score" in row else "",
            f"{row['ci_low']:.2f} to {row['ci_high']:.2f}" if "score" in row else "",
            f"{row['delta']:+.2f}" if row["versus"] else "",
            *(f"{row[column]:.4f}" if row["versus"] else "" for column in ("p_value", "p_adjusted")),
            *(
                [str(row["seeds"]), "" if row.get("seed_sd") is None else f"{row['seed_sd']:.2f}"]
                if seeded
                else []
            ),
        ]
        for row in rows
    ]
    header = ["System", "Metric", "Score", "95% interval", "Delta", "p", "Holm's p"]
    header += ["Seeds", "Their SD"] * seeded
    note = (
        "Intervals and tests cover the sampling of test items, and the luck of the seed in systems that have"
        " several. A single file is taken as it is."
        if seeded
        else "Intervals and tests cover the sampling of test items, not the luck of a training seed. To cover"
        " that too, give each system as a folder with a file for each seed."
    )
    return Table("scores", "Each system against the first", header, lines, [note], text_columns=2)


def _printed(summary: Table) -> str:
    from taiyaku.report.markdown import escape, paragraph, table

    lines = [[escape(cell.text) for cell in row] for row in summary.cells()]
    return f"{table(summary.header, lines, summary.text_columns)}\n\n{paragraph(summary.notes[0])}"


def _remarks(rows: list[dict[str, Any]]) -> Iterator[str]:
    from taiyaku.translation.scoring.measurement import note_in

    for row in rows:
        if note := note_in(row["signature"]):
            yield f"{row['metric']} of {row['system']}: {note}"
        if row["metric"] == "normalisation" and row["score"]:
            yield (
                f"{row['score']:.1f}% of the segments of {row['system']} are in another Unicode "
                "normalisation than the reference, such as NFD, which lowers BLEU and chrF; convert both "
                "files to NFC, or to NFKC if they differ in width"
            )


def _seeds(system: str, paths: list[Path], test_set: list[Path]) -> list[Path]:
    for path in paths if len(paths) > 1 else ():
        if any(each.exists() and path.samefile(each) for each in test_set):
            raise UserError(
                f"{path} is the source or the reference, and would count as a seed of {system}; move it out"
            )
    return paths


def score_command(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="BASELINE [SYSTEM...]",
            help="Files of translations in any of the formats, or a study's segments.jsonl. A folder"
            " is one system, with such a file for each training seed.",
        ),
    ],
    pair: Annotated[str, typer.Option(help="Source and target language, as in en-ja.")],
    reference: Annotated[
        list[str],
        typer.Option(
            metavar="FILE", help="The reference translations. Repeat it for each further reference."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The TSV file to write.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="An HTML page to write, with the scores and an explorer of segments.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The text that was translated.", show_default="from --reference"),
    ] = None,
    num_refs: Annotated[
        int, typer.Option(min=1, help="The references on each line of --reference, between tabs.")
    ] = 1,
    metrics: Annotated[
        str | None,
        typer.Option(help="Separated by commas. The rates are always reported.", show_default="bleu,chrf"),
    ] = None,
    bleu_tokenizer: Annotated[
        str | None, typer.Option(help="A sacreBLEU tokenizer.", show_default="by target language")
    ] = None,
    comet_model: Annotated[
        str | None,
        typer.Option(help="For the metric comet: a hub id or a folder.", show_default=Comet().model),
    ] = None,
    resamples: Annotated[int | None, typer.Option(help="Bootstrap resamples.", show_default="10000")] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of the plain input files.")] = "utf-8",
    columns: Annotated[
        str | None, typer.Option(help="The columns of source and reference, in a test set that is a table.")
    ] = None,
    system: Annotated[
        str | None,
        typer.Option(help="The column that holds the outputs, or the one system to take of WMT's XML."),
    ] = None,
    sheet: Sheet = None,
    trust: Trusted = None,
) -> None:
    """Score files of translations, and test each against the first."""
    from pydantic import ValidationError

    from taiyaku.config.base import describe, language_pair
    from taiyaku.config.scoring import Statistics
    from taiyaku.data.destinations import Destination, Kind
    from taiyaku.data.languages.codes import check_code
    from taiyaku.data.own_files import files_in
    from taiyaku.stats.tables import write_table
    from taiyaku.translation.corpus.inspection import Objections
    from taiyaku.translation.scoring.compare import SCORE_COLUMNS
    from taiyaku.translation.scoring.given_files import GivenFiles, seed_files
    from taiyaku.translation.scoring.score_files import score_files

    try:
        statistics = Statistics.model_validate({} if resamples is None else {"resamples": resamples})
    except ValidationError as error:
        raise UserError(describe(error, "--")) from None
    written = {option: path for option, path in {"--out": out, "--report": report}.items() if path}
    if not written:
        raise UserError("give --out for a table, --report for a page, or both")
    if out and report and out.resolve() == report.resolve():
        raise UserError("--out and --report name one file")
    for option, path in written.items():
        if folder := next((each for each in systems if Path(each).resolve() == path.parent.resolve()), None):
            raise UserError(f"{option}: every file in {folder} counts as a seed, so write it elsewhere")
    languages = language_pair(pair)
    counts = {languages[1]: num_refs} if num_refs > 1 else None
    reading = named_data(reference[:1], columns, encoding=encoding, sheet=sheet, trust=trust, num_refs=counts)
    for code in languages if "languages" not in reading.trust else ():
        check_code(code)
    tested = [
        path for each in filter(None, (source, *reference[bool(reading.hub) :])) for path in files_in(each)
    ]
    inputs = [*tested, *(path for each in systems for path in _seeds(each, seed_files(each), tested))]
    table = out and Destination(out, Kind("a table of scores", _is_score_table), inputs)
    page = report and Destination(report, Kind("a report", _is_report), inputs, option="--report")
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        typer.echo(f"warning: {message}", err=True)

    chosen = _chosen_metrics(metrics)
    if comet_model and "comet" not in chosen:
        raise UserError("--comet-model: add comet to --metrics")
    with ExitStack() as stack:
        files = GivenFiles(languages, reading, warn, Path(stack.enter_context(TemporaryDirectory())))
        test = files.test_set(source, reference)
        scored = score_files(
            test,
            [found for each in systems for found in files.systems(each, test, system)],
            direction=pair,
            metrics=chosen,
            bleu_tokenizer=bleu_tokenizer,
            statistics=statistics,
            objections=Objections(reading.trust, warn),
            models={"comet": lambda: _start_comet(comet_model or Comet().model, stack)},
        )
    if table:
        with table.writing() as path:
            write_table(path, SCORE_COLUMNS, scored.rows)
    summary = _summary(scored.rows)
    typer.echo(_printed(summary), err=any(each.is_standard_output for each in (table, page) if each))
    for remark in _remarks(scored.rows):
        warn(remark)
    if page:
        from taiyaku.report.translation.files_page import files_page

        page.write_text(files_page(scored, summary, warnings))
