"""A model behind an OpenAI-compatible address, and the type of a setting that takes either kind of model."""

import json
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

from taiyaku.config.base import Settings

_TAIYAKUS_OWN = {"model", "messages", "stream", "n"}


class Endpoint(Settings):
    endpoint: str
    """An OpenAI-compatible address, which usually ends in `/v1`."""
    name: str = Field(min_length=1)
    """The model's name at that address."""
    key: str | None = None
    """The environment variable that holds the key, if the address needs one."""
    options: dict[str, Any] = Field({})
    """Further fields of each request, as in `{reasoning_effort: none}`. `null` leaves a field out."""
    reasoning_tokens: int = Field(0, ge=0)
    """Room for the model's reasoning, which is added to `max_new_tokens`."""
    concurrency: int = Field(8, ge=1, le=1000)
    """The most requests that are open at once."""
    retries: int = Field(8, ge=0, le=1000)
    """How often a request is sent again after a passing fault, before the job fails."""
    timeout: float = Field(600.0, gt=0)
    """Seconds to wait for a reply."""

    @property
    def identity(self) -> dict[str, Any]:
        """What decides the replies. Some servers answer to any name, so the address is part of it."""
        return self.model_dump(include={"endpoint", "name", "options", "reasoning_tokens"})

    def __str__(self) -> str:
        options = f" with {json.dumps(self.options, ensure_ascii=False)}" * bool(self.options)
        return f"{self.name} at {self.endpoint}{options}"

    # No message here repeats its value, which may hold a secret.
    @field_validator("endpoint")
    @classmethod
    def _an_address(cls, address: str) -> str:
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not address.isprintable():
            raise ValueError("give a whole http or https address, which usually ends in /v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("give it without a password or a query; a key goes into an environment variable")
        return address.rstrip("/").removesuffix("/chat/completions")

    @field_validator("key", mode="before")
    @classmethod
    def _a_variable(cls, key: object) -> object:
        if key is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key)):
            raise ValueError("give the name of an environment variable in capitals, as MY_KEY, and not a key")
        return key

    @field_validator("options")
    @classmethod
    def _free_fields(cls, options: dict[str, Any]) -> dict[str, Any]:
        if taken := options.keys() & _TAIYAKUS_OWN:
            raise ValueError(f"Taiyaku sets `{min(taken)}` itself")
        return options


def named_or_served(value: object) -> object:
    """Left to choose, pydantic would report the faults of both forms, under the names of their types."""
    if isinstance(value, dict):
        return Endpoint.model_validate(value)
    if isinstance(value, bool) or not isinstance(value, str | int | Endpoint) or value == "":
        raise ValueError("give a hub id, a folder, or a mapping with `endpoint` and `name`")
    return value


Model = Annotated[str | Endpoint, BeforeValidator(named_or_served)]
"""A hub id, a folder or an endpoint."""


def _with_weights(value: object) -> object:
    if isinstance(value, dict) and "endpoint" in value:
        raise ValueError(
            "this needs the model's weights, as a hub id or a folder; an endpoint only generates"
        )
    return value


LocalModel = Annotated[str, Field(min_length=1), BeforeValidator(_with_weights)]


def endpoint_as_model(value: object) -> object:
    """Move an endpoint's keys, which may stand in place of `model`, under it."""
    if not isinstance(value, dict) or "endpoint" not in value:
        return value
    if "model" in value:
        raise ValueError("beside `endpoint`, the model's name goes into `name`, and not `model`")
    served = {key: each for key, each in value.items() if key in Endpoint.model_fields}
    return {key: each for key, each in value.items() if key not in served} | {"model": served}
