"""The option of the commands that can ask an endpoint."""

from typing import Annotated

import typer

Key = Annotated[
    str | None,
    typer.Option(
        metavar="VARIABLE",
        help="The environment variable that holds the endpoint's key. Without it, OPENAI_API_KEY goes to "
        "OPENAI_BASE_URL, or to OpenAI if that is not set, and other addresses get no key.",
    ),
]
