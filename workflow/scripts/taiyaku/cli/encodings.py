"""`--encoding`, for the commands that use it before any data set is made of it."""

from taiyaku.config.datasets import check_encoding
from taiyaku.config.errors import UserError


def check_encoding_option(name: str) -> None:
    try:
        check_encoding(name)
    except ValueError as error:
        raise UserError(f"--encoding: {error}") from None
