"""`taiyaku translate` and `export`: put a tuned model to work."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taiyaku.config.errors import UserError

if TYPE_CHECKING:
    from taiyaku.config.decoding import Decode


def _decoding(model: Path, **options: object) -> "Decode":
    from pydantic import ValidationError

    from taiyaku.config.base import describe
    from taiyaku.config.decoding import Decode
    from taiyaku.models.files.folder import scored_decoding

    given = {name: value for name, value in options.items() if value is not None}
    # --beams chooses a search, in place of any sampling.
    search = {"temperature": 0.0} if "beams" in given else {}
    try:
        return Decode.model_validate((scored_decoding(model) or Decode()).model_dump() | search | given)
    except ValidationError as error:
        raise UserError(f"--{describe(error)}") from None


def translate_command(
    model: Annotated[
        Path, typer.Argument(help="A folder in results/<name>/translation/models, or an export.")
    ],
    pair: Annotated[str, typer.Option(help="The direction, such as en-ja.")],
    max_new_tokens: Annotated[
        int | None, typer.Option(min=1, help="Cut an output off at this length.", show_default="as scored")
    ] = None,
    beams: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100,
            help="1 decodes greedily; above 1, the width of a beam search.",
            show_default="as scored",
        ),
    ] = None,
    precision: Annotated[
        str | None, typer.Option(help="auto, float32 or bfloat16.", show_default="as scored")
    ] = None,
) -> None:
    """Translate standard input (UTF-8), a line for a line, with the prompt and decoding that were scored."""
    from taiyaku.config.base import language_pair
    from taiyaku.models.files.folder import tuned_prompt

    language_pair(pair)
    tuned_prompt(model, pair)  # so that a mistake shows before the wait for input and for torch
    settings = _decoding(model, max_new_tokens=max_new_tokens, beams=beams, precision=precision)
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"standard input is not UTF-8 (byte {error.start + 1}); convert it first") from None
    sources = text.removesuffix("\n").split("\n") if text else []

    from taiyaku.models.generation.generator import Manner
    from taiyaku.translation.systems.translate import tuned_translator

    translations = tuned_translator(model, pair, Manner(settings, label="translate"))(sources)
    sys.stdout.buffer.writelines(f"{translation.hypothesis}\n".encode() for translation in translations)
    if cut := [number for number, each in enumerate(translations, start=1) if each.truncated]:
        print(
            f"Warning: {len(cut)} outputs were cut off by --max-new-tokens ({settings.max_new_tokens}) or "
            f"the model's context, the first on line {cut[0]}",
            file=sys.stderr,
        )


def export_command(
    model: Annotated[Path, typer.Argument(help="A folder in results/<name>/translation/models.")],
    out: Annotated[Path, typer.Option(help="The folder to make. It must not exist.")],
) -> None:
    """Write a model as one plain Hugging Face folder in float32, with any adapter merged into its base."""
    from taiyaku.translation.systems.export import export

    export(model, out)
    print(f"Written to {out}")
