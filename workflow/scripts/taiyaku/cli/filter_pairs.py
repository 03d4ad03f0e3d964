"""`taiyaku filter`."""

import re
from collections.abc import Iterator
from typing import Annotated

import typer

from taiyaku.cli.import_pairs import (
    Columns,
    Encoding,
    File,
    LanguagePair,
    Out,
    SecondFile,
    print_counts,
    source_from_arguments,
)
from taiyaku.config.errors import UserError


def filter_command(
    file: File,
    file2: SecondFile = None,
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
) -> None:
    """Import parallel text, and keep the pairs whose sides are alike, but not the same."""
    from pydantic import ValidationError

    from taiyaku.config.base import describe, language_pair
    from taiyaku.config.filtering import Filter
    from taiyaku.data.corpus import read_pairs
    from taiyaku.data.export import PairsFile
    from taiyaku.models.fetch import locate_model, model_source
    from taiyaku.report.filter_summary import similarity_summary
    from taiyaku.translation.cleaning import check_cleaning
    from taiyaku.translation.import_pairs import StageSettings, import_pairs
    from taiyaku.translation.select_pairs import select_band
    from taiyaku.translation.similarities import describe_similarities

    languages = language_pair(pair)
    try:
        settings = Filter.model_validate(
            {
                "encoder": encoder,
                **{key: limit for key, limit in (("min", low), ("max", high)) if limit is not None},
                "pooling": pooling,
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
    source = source_from_arguments(file, file2, languages, encoding, columns)
    destination = PairsFile(out, [*languages, "similarity"], source.local_paths)
    model_source(encoder, "--encoder")

    with destination.scratch() as corpus:
        reading = StageSettings(
            source=source, languages=languages, role="corpus", cleaning=settings.cleaning()
        )
        facts = import_pairs(reading, corpus)

        from taiyaku.models.encoder import Encoder
        from taiyaku.translation.embed import score_pairs

        model = Encoder(locate_model(encoder)[0], settings.encoder_pooling())
        scores = score_pairs(model, read_pairs(corpus, languages), facts["kept"], None, "embed")
        inside, outside = select_band(scores, settings, read_pairs(corpus, languages))
        records: Iterator[dict[str, str | float]] = (
            {languages[0]: row.first, languages[1]: row.second, "similarity": float(score)}
            for row, score, keep in zip(read_pairs(corpus, languages), scores, inside, strict=True)
            if keep
        )
        kept = destination.write(records)
        if histogram:
            described = describe_similarities(scores, settings, corpus, languages)
            typer.echo("\n\n".join(similarity_summary(described, languages)) + "\n")
    print_counts(facts | {"kept": kept, "dropped": facts["dropped"] | outside})
