"""The command `taiyaku score`."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taiyaku.config.errors import UserError
from taiyaku.config.scoring import DEFAULT_METRICS, Comet

if TYPE_CHECKING:
    from taiyaku.translation.scoring.comet import CometScorer


def _chosen_metrics(options: list[str] | None) -> list[str]:
    from taiyaku.translation.scoring.metrics.table import METRICS

    known = [name for name, metric in METRICS.items() if not metric.needs_decoder]
    names = " ".join(options or ()).lower().replace(",", " ").split()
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


def _summary(rows: list[dict[str, Any]]) -> str:
    from taiyaku.report.markdown import escape, paragraph, table

    seeded = any(row["seeds"] > 1 for row in rows)
    lines = [
        [
            escape(row["system"]),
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
    return f"{table(header, lines, text_columns=2)}\n\n{paragraph(note)}"


def score_command(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="BASELINE [SYSTEM...]",
            help="Files of translations, a line for each source line, or a study's segments.jsonl. A folder"
            " is one system, with such a file for each training seed.",
        ),
    ],
    pair: Annotated[str, typer.Option(help="Source and target language, as in en-ja.")],
    source: Annotated[Path, typer.Option(help="The text that was translated.")],
    reference: Annotated[Path, typer.Option(help="The reference translations.")],
    out: Annotated[Path, typer.Option(help="The TSV file to write.")],
    metrics: Annotated[
        list[str] | None,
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
) -> None:
    """Score files of translations, and test each against the first."""
    from pydantic import ValidationError

    from taiyaku.config.base import describe
    from taiyaku.config.scoring import Statistics
    from taiyaku.data.destinations import Destination, Kind
    from taiyaku.stats.tables import write_table
    from taiyaku.translation.scoring.compare import SCORE_COLUMNS
    from taiyaku.translation.scoring.score_files import score_files, seed_files

    try:
        statistics = Statistics.model_validate({} if resamples is None else {"resamples": resamples})
    except ValidationError as error:
        raise UserError(f"--{describe(error)}") from None
    if folder := next((each for each in systems if Path(each).resolve() == out.parent.resolve()), None):
        raise UserError(f"--out: every file in {folder} counts as a seed, so write the table elsewhere")
    given = (source, reference, *(path for each in systems for path in seed_files(Path(each))))
    inputs = [path for path in given if not path.is_dir()]
    destination = Destination(out, Kind("a table of scores", _is_score_table), inputs)
    chosen = _chosen_metrics(metrics)
    if comet_model and "comet" not in chosen:
        raise UserError("--comet-model: add comet to --metrics")
    with ExitStack() as stack:
        rows = score_files(
            source,
            reference,
            systems,
            direction=pair,
            metrics=chosen,
            bleu_tokenizer=bleu_tokenizer,
            statistics=statistics,
            encoding=encoding,
            models={"comet": lambda: _start_comet(comet_model or Comet().model, stack)},
        )
    with destination.writing() as path:
        write_table(path, SCORE_COLUMNS, rows)
    typer.echo(_summary(rows), err=destination.is_standard_output)
