"""`taiyaku filter`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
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
    low: Annotated[float, typer.Option("--min", help="Drop pairs with a lower cosine similarity.")] = 0.4,
    high: Annotated[float, typer.Option("--max", help="Drop pairs with this similarity or more.")] = 0.95,
    pooling: Annotated[str, typer.Option(help="auto, pooler, cls or mean.")] = "auto",
    encoding: Encoding = "utf-8",
    columns: Columns = None,
) -> None:
    """Import parallel text, and keep the pairs whose sides are alike, but not the same."""
    from pydantic import ValidationError

    from taiyaku.config.base import describe, language_pair
    from taiyaku.config.filtering import Filter
    from taiyaku.data.corpus import read_pairs
    from taiyaku.data.export import check_destination, export_pairs
    from taiyaku.models.fetch import locate_model, model_source
    from taiyaku.translation.import_pairs import StageSettings, import_pairs
    from taiyaku.translation.select_pairs import select_band

    languages = language_pair(pair)
    try:
        settings = Filter.model_validate({"encoder": encoder, "min": low, "max": high, "pooling": pooling})
    except ValidationError as error:
        raise UserError(f"--{describe(error)}") from None
    source = source_from_arguments(file, file2, languages, encoding, columns)
    check_destination(out, source.local_paths)
    model_source(encoder, "--encoder")

    # Beside the output, because the system's temporary folder is often too small for a corpus.
    with tempfile.TemporaryDirectory(prefix=".taiyaku-", dir=out.parent) as scratch:
        corpus = Path(scratch)
        facts = import_pairs(StageSettings(source=source, languages=languages, role="corpus"), corpus)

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
        kept = export_pairs(records, [*languages, "similarity"], out)
    print_counts(facts | {"kept": kept, "dropped": facts["dropped"] | outside})
