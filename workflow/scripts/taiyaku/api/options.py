"""From the arguments of a command or a function to checked settings. Errors name the command's options."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.datasets import HUB, DataSet
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError


def named_data(files: Sequence[str], columns: str | Sequence[str | int] | None, **options: object) -> DataSet:
    """Check the arguments that say what to read, and how."""
    if isinstance(columns, str):
        columns = [int(name) if name.isdecimal() else name for name in map(str.strip, columns.split(","))]
    keys: dict[str, object] = (
        {"hub": files[0]} if len(files) == 1 and files[0].startswith(HUB) else {"path": files}
    )
    keys |= options | {"columns": columns}
    try:
        return DataSet.model_validate({key: value for key, value in keys.items() if value is not None})
    except ValidationError as error:
        raise UserError(re.sub("(?m)^--(path|hub): ", "", describe(error, "--"))) from None


def named_endpoint(address: str, model: str, key: str | None) -> Endpoint:
    try:
        return Endpoint(endpoint=address, name=model, key=key)
    except ValidationError as error:
        raise UserError(describe(error, "--")) from None
