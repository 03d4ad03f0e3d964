"""The options of the commands that can ask an endpoint."""

from typing import TYPE_CHECKING, Annotated

import typer

from taiyaku.config.errors import UserError

if TYPE_CHECKING:
    from taiyaku.config.endpoints import Endpoint

Key = Annotated[
    str | None,
    typer.Option(
        metavar="VARIABLE",
        help="The environment variable that holds the endpoint's key. Without it, OPENAI_API_KEY goes to "
        "OPENAI_BASE_URL, or to OpenAI if that is not set, and other addresses get no key.",
    ),
]


def endpoint_from_options(address: str, model: str, key: str | None) -> "Endpoint":
    from pydantic import ValidationError

    from taiyaku.config.base import describe
    from taiyaku.config.endpoints import Endpoint

    try:
        return Endpoint(endpoint=address, name=model, key=key)
    except ValidationError as error:
        raise UserError(describe(error, "--")) from None
