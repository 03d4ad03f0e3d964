"""`taiyaku import` and `filter`: parallel text outside a study."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taiyaku.config.errors import UserError

if TYPE_CHECKING:
    from taiyaku.config.stage import Facts
    from taiyaku.translation.corpus.import_pairs import StageSettings

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE [FILE2]",
        help="A file, folder or pattern in any of the formats, or "
        "hf:ID:CONFIG:SPLIT; or one for each language.",
    ),
]
LanguagePair = Annotated[str, typer.Option(help="The two languages, in the order of the files: en-ja.")]
Out = Annotated[Path, typer.Option(help="Where to write the pairs: a .parquet, .jsonl or .tsv file.")]
Encoding = Annotated[str, typer.Option(help="The text encoding of the input, such as cp932.")]
Columns = Annotated[
    str | None, typer.Option(help="The two text columns, by name or number from 1, in the pair's order: 4,5.")
]


Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook in which several fit, or '*'.")]
Trusted = Annotated[str | None, typer.Option("--trust", help="Checks that only warn: alignment,languages.")]


def _import(settings: StageSettings, scratch: Path) -> Facts:
    from taiyaku.data.hub_sets import fetch_rows
    from taiyaku.translation.corpus.import_pairs import import_pairs

    if hub := settings.source.hub:
        typer.echo(f"revision {fetch_rows(hub, scratch)['revision']}")
    return import_pairs(settings, scratch, scratch, documents=True)


def _records(corpus: Path, languages: tuple[str, str]) -> Iterator[dict[str, str | float]]:
    from taiyaku.data.corpus import Corpus
    from taiyaku.data.export import DOCUMENT

    has_documents = Corpus(corpus).has_documents
    for pair in Corpus(corpus).pairs(languages):
        document = {DOCUMENT: pair.document or ""} if has_documents else {}
        yield {languages[0]: pair.first, languages[1]: pair.second, **document}


def print_counts(facts: Facts) -> None:
    """Print an import's counts, and its warnings on standard error."""
    for warning in facts["warnings"]:
        typer.echo(f"warning: {warning}", err=True)
    typer.echo(f"read {facts['read']}")
    for reason, count in facts["dropped"].items():
        typer.echo(f"dropped {count} {reason}")
    typer.echo(f"kept {facts['kept']}")


def import_command(
    files: Files,
    *,
    pair: LanguagePair,
    out: Out,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    sheet: Sheet = None,
    trust: Trusted = None,
) -> None:
    """Read parallel text, drop empty, overlong and repeated pairs, and print the counts."""
    from taiyaku.api.options import named_data
    from taiyaku.config.base import language_pair
    from taiyaku.data.export import PairsFile
    from taiyaku.data.sources import resolve
    from taiyaku.translation.corpus.import_pairs import StageSettings

    languages = language_pair(pair)
    source = resolve(
        named_data(files, columns, encoding=encoding, sheet=sheet, trust=trust), languages, key=""
    )
    destination = PairsFile(out, languages, source.local_paths)
    with destination.scratch() as corpus:
        facts = _import(StageSettings(source=source, languages=languages, role="corpus"), corpus)
        destination.write(_records(corpus, languages))
    print_counts(facts)


def filter_command(
    files: Files,
    *,
    pair: LanguagePair,
    encoder: Annotated[str, typer.Option(help="A multilingual sentence encoder: a hub id or a folder.")],
    out: Out,
    low: Annotated[
        float | None,
        typer.Option(
            "--min", help="Drop pairs with a lower cosine similarity.", show_default="0.4 for LEALLA-large"
        ),
    ] = None,
    high: Annotated[
        float | None,
        typer.Option(
            "--max", help="Drop pairs with this similarity or more.", show_default="0.95 for LEALLA-large"
        ),
    ] = None,
    pooling: Annotated[str, typer.Option(help="auto, pooler, cls or mean.")] = "auto",
    precision: Annotated[str, typer.Option(help="float32, or the faster bfloat16 or int8.")] = "float32",
    check_languages: Annotated[
        str | None, typer.Option(help="Drop pairs whose side in one of these is in another language: de,uk.")
    ] = None,
    min_length: Annotated[
        int | None,
        typer.Option(help="Drop pairs with a side of fewer characters. Han counts 3, kana and Hangul 2."),
    ] = None,
    max_length: Annotated[int | None, typer.Option(help="Drop pairs with a side of more characters.")] = None,
    max_length_ratio: Annotated[
        float | None, typer.Option(help="Drop pairs with one side over this many times the other's length.")
    ] = None,
    histogram: Annotated[
        bool, typer.Option("--histogram", help="Also print the similarities' histogram, and sample pairs.")
    ] = False,
    encoding: Encoding = "utf-8",
    columns: Columns = None,
    sheet: Sheet = None,
    trust: Trusted = None,
) -> None:
    """Import parallel text, and keep the pairs whose sides are alike, but not the same."""
    from pydantic import ValidationError

    from taiyaku.api.options import named_data
    from taiyaku.config.base import describe, language_pair
    from taiyaku.config.filtering import Filter
    from taiyaku.data.corpus import Corpus
    from taiyaku.data.export import PairsFile
    from taiyaku.data.sources import resolve
    from taiyaku.models.files.fetch import locate_model, model_source
    from taiyaku.report.translation.filter_page import similarity_summary
    from taiyaku.translation.corpus.cleaning import check_cleaning
    from taiyaku.translation.corpus.import_pairs import StageSettings
    from taiyaku.translation.corpus.select_pairs import describe_similarities, select_band

    languages = language_pair(pair)
    try:
        settings = Filter.model_validate(
            {
                "encoder": encoder,
                **{key: limit for key, limit in (("min", low), ("max", high)) if limit is not None},
                "pooling": pooling,
                "precision": precision,
                "check_languages": (check_languages or "").replace(",", " ").split(),
                "min_length": min_length,
                "max_length": max_length,
                "max_length_ratio": max_length_ratio,
            }
        )
    except ValidationError as error:
        as_flags = re.sub(r"\b(check|min|max)_\w+", lambda key: key[0].replace("_", "-"), describe(error))
        raise UserError(f"--{as_flags}") from None
    check_cleaning(settings, languages, "--check-languages")
    source = resolve(
        named_data(files, columns, encoding=encoding, sheet=sheet, trust=trust), languages, key=""
    )
    destination = PairsFile(out, [*languages, "similarity"], source.local_paths)
    model_source(encoder, "--encoder")

    with destination.scratch() as corpus:
        reading = StageSettings(
            source=source, languages=languages, role="corpus", cleaning=settings.cleaning()
        )
        facts = _import(reading, corpus)

        from taiyaku.models.encoder import Encoder
        from taiyaku.translation.corpus.embed import score_pairs

        model = Encoder(locate_model(encoder)[0], settings.encoder_pooling(), settings.precision)
        scores = score_pairs(model, Corpus(corpus).pairs(languages), facts["kept"], None, "embed")
        inside, outside = select_band(scores, settings, Corpus(corpus).pairs(languages))
        records = (
            record | {"similarity": float(score)}
            for record, score, keep in zip(_records(corpus, languages), scores, inside, strict=True)
            if keep
        )
        kept = destination.write(records)
        if histogram:
            described = describe_similarities(scores, settings, corpus)
            typer.echo("\n\n".join(similarity_summary(described, languages)) + "\n")
    print_counts(facts | {"kept": kept, "dropped": facts["dropped"] | outside})
