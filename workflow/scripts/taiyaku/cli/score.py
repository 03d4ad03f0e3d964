"""The command `taiyaku score`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taiyaku.cli.pairs import Sheet, Trusted
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Comet

if TYPE_CHECKING:
    from taiyaku.report.blocks import Table
    from taiyaku.translation.scoring.given_files import GivenSystem


def _system(word: str) -> "GivenSystem":
    """A file's own name may hold an equals sign, as lr=0.1.de does."""
    from taiyaku.data.own_files import expanded, is_several
    from taiyaku.translation.scoring.given_files import GivenSystem

    name, named, path = word.partition("=")
    if not named or os.path.lexists(expanded(word)) or (is_several(word) and "/" in name):
        return GivenSystem([word])
    if not (name.strip() and path):
        raise UserError(f"{word}: write a system as NAME=PATH, or as its path alone")
    return GivenSystem([path], name.strip())


def _printed(scores: "Table") -> str:
    from taiyaku.report.blocks import visible
    from taiyaku.report.markdown import paragraph, table

    lines = [[visible(cell.text) + "*" * cell.star for cell in row] for row in scores.cells()]
    notes = "\n".join(paragraph(visible(note)) for note in scores.notes)
    return f"{scores.caption}\n\n{table(scores.header, lines, scores.text_columns)}\n\n{notes}"


def score_command(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="BASELINE [SYSTEM...]",
            help="Files of translations in any of the formats, or a study's segments.jsonl. A folder"
            " is one system, with such a file for each training seed. NAME=PATH names a system.",
        ),
    ],
    pair: Annotated[str, typer.Option(help="Source and target language, as in en-ja.")],
    reference: Annotated[
        list[str],
        typer.Option(
            metavar="FILE", help="The reference translations. Repeat it for each further reference."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="A table to write: .tsv, .csv or .json with every number, or .md or .tex."),
    ] = None,
    all_pairs: Annotated[
        bool,
        typer.Option("--all-pairs", help="Test every pair of systems, and give rank ranges and clusters."),
    ] = False,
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
    from taiyaku.api.scoring_run import Options, run_scoring

    options = Options(
        pair=pair,
        metrics=metrics,
        all_pairs=all_pairs,
        out=out,
        report=report,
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
    outcome = run_scoring(
        source,
        reference,
        list(map(_system, systems)),
        options,
        lambda text: typer.echo(f"warning: {text}", err=True),
    )
    typer.echo(_printed(outcome.table), err=outcome.took_standard_output)
