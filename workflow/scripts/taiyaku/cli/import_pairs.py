"""The command `taiyaku import`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taiyaku.config.errors import UserError

if TYPE_CHECKING:
    from taiyaku.config.job import Facts
    from taiyaku.data.sources import Source

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="TSV, CSV, JSON Lines, Parquet or TMX; or the first language's lines."
    ),
]
SecondFile = Annotated[
    Path | None, typer.Argument(metavar="FILE2", help="The second language's lines, aligned with FILE.")
]
LanguagePair = Annotated[str, typer.Option(help="The two languages, in the order of the files: en-ja.")]
Out = Annotated[Path, typer.Option(help="Where to write the pairs: a .parquet, .jsonl or .tsv file.")]
Encoding = Annotated[str, typer.Option(help="The text encoding of the input, such as cp932.")]
Columns = Annotated[
    str | None, typer.Option(help="The two text columns, by name or number from 1, in the pair's order: 4,5.")
]


def source_from_arguments(
    file: Path,
    file2: Path | None,
    languages: tuple[str, str],
    encoding: str = "utf-8",
    columns: str | None = None,
) -> Source:
    """Check FILE, FILE2, --encoding and --columns, and describe the pairs that they name."""
    from pydantic import ValidationError

    from taiyaku.config.base import describe
    from taiyaku.config.datasets import DataSet
    from taiyaku.data.sources import resolve

    names = None if columns is None else [name.strip() for name in columns.split(",")]
    try:
        dataset = DataSet.model_validate(
            {
                "path": [str(path) for path in (file, file2) if path],
                "encoding": encoding,
                "columns": names and [int(name) if name.isdecimal() else name for name in names],
            }
        )
    except ValidationError as error:
        raise UserError(f"--{describe(error)}") from None
    return resolve(dataset, languages, key="")


def print_counts(facts: Facts) -> None:
    """Print an import's counts, and its warnings on standard error."""
    for warning in facts["warnings"]:
        typer.echo(f"warning: {warning}", err=True)
    typer.echo(f"read {facts['read']}")
    for reason, count in facts["dropped"].items():
        typer.echo(f"dropped {count} {reason}")
    typer.echo(f"kept {facts['kept']}")


def import_command(
    file: File,
    file2: SecondFile = None,
    *,
    pair: LanguagePair,
    out: Out,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
) -> None:
    """Read parallel text, drop empty, overlong and repeated pairs, and print the counts."""
    from taiyaku.config.base import language_pair
    from taiyaku.data.corpus import read_pairs
    from taiyaku.data.export import PairsFile
    from taiyaku.translation.import_pairs import StageSettings, import_pairs

    languages = language_pair(pair)
    source = source_from_arguments(file, file2, languages, encoding, columns)
    destination = PairsFile(out, languages, source.local_paths)
    with destination.scratch() as corpus:
        facts = import_pairs(StageSettings(source=source, languages=languages, role="corpus"), corpus)
        stored = read_pairs(corpus, languages)
        destination.write({languages[0]: pair.first, languages[1]: pair.second} for pair in stored)
    print_counts(facts)
