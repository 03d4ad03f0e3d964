"""`taiyaku export`."""

from pathlib import Path
from typing import Annotated

import typer


def export_command(
    model: Annotated[Path, typer.Argument(help="A folder in results/<name>/translation/models.")],
    out: Annotated[Path, typer.Option(help="The folder to make. It must not exist.")],
    precision: Annotated[str, typer.Option(help="float32, bfloat16 or float16.")] = "float32",
    pair: Annotated[
        str | None,
        typer.Option(
            help="The direction of a chat message that names none.", show_default="the model's first"
        ),
    ] = None,
) -> None:
    """Write a model as one plain Hugging Face folder that a server can run, with any adapter merged in."""
    from taiyaku.translation.systems.export import export

    directions = export(model, out, precision, pair)
    print(f"Written to {out}")
    if others := " or ".join(directions[1:]):
        print(f"Served, it translates {directions[0]}, unless the system message is {others}.")
