"""`taiyaku export`."""

from pathlib import Path
from typing import Annotated

import typer


def export_command(
    model: Annotated[Path, typer.Argument(help="A folder in results/<name>/translation/models.")],
    out: Annotated[Path, typer.Option(help="The folder to make. It must not exist.")],
) -> None:
    """Write a model as one plain Hugging Face folder in float32, with any adapter merged into its base."""
    from taiyaku.models.export import export

    export(model, out)
    print(f"Written to {out}")
