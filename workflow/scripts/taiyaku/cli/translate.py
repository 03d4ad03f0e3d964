"""`taiyaku translate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.config.errors import UserError


def translate_command(
    model: Annotated[Path, typer.Argument(help="A folder in results/<name>/translation/models.")],
    pair: Annotated[str, typer.Option(help="The direction, such as en-ja.")],
    max_new_tokens: Annotated[int, typer.Option(min=1, help="Cut an output off at this length.")] = 512,
    beams: Annotated[int, typer.Option(min=1, max=100, help="Above 1, the width of a beam search.")] = 1,
) -> None:
    """Translate standard input (UTF-8), a line for a line, with the prompt that the model was tuned on."""
    from taiyaku.config.base import language_pair
    from taiyaku.config.decoding import Decode
    from taiyaku.models.folder import tuned_prompt

    language_pair(pair)
    tuned_prompt(model, pair)  # so that a mistake shows before the wait for input and for torch
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"standard input is not UTF-8 (byte {error.start + 1}); convert it first") from None
    sources = text.removesuffix("\n").split("\n") if text else []

    from taiyaku.translation.translate import translate

    settings = Decode(max_new_tokens=max_new_tokens, beams=beams)
    translations = translate(model, pair, sources, settings, None, "translate")
    sys.stdout.buffer.writelines(f"{translation.hypothesis}\n".encode() for translation in translations)
    if cut := sum(translation.truncated for translation in translations):
        print(
            f"Warning: {cut} outputs were cut off by --max-new-tokens or the model's context", file=sys.stderr
        )
