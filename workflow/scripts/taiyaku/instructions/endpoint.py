"""A chat model behind an OpenAI-compatible address. A key goes to the address that it is meant for alone."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import openai

from taiyaku.config.errors import UserError

_CLIENTS_KEY = "OPENAI_API_KEY"
_CLIENTS_DEFAULT_ADDRESS = "https://api.openai.com/v1"
_PORTS = {"http": 80, "https": 443}

# Local servers take any word as a key, and one as short as "none" also occurs in ordinary text.
_SHORTEST_SECRET = 6
# Nothing marks the secrets among custom headers but their length.
_SECRET_IN_HEADERS = r"[^\s:]{16,}"


class Reply(NamedTuple):
    text: str
    cut_off: bool


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The address is not repeated, since it may hold a secret.
    if not usable or not address.isprintable():
        raise UserError("--endpoint: give a whole http or https address, which usually ends in /v1")
    if "@" in parts.netloc or parts.query:
        raise UserError("--endpoint: give it without a password or a query; name a key's variable with --key")


def _place(address: str) -> tuple[object, ...]:
    """Return what all spellings of an address share. One host can serve several parties under other paths."""
    parts = urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme), parts.path.rstrip("/")


def _is_the_clients_own(address: str) -> bool:
    """Say whether the openai client would go there if it were given no address."""
    with suppress(ValueError):
        return _place(address) == _place(os.environ.get("OPENAI_BASE_URL", _CLIENTS_DEFAULT_ADDRESS))
    return False


@contextmanager
def _without_the_clients_variables() -> Iterator[None]:
    """A new client reads keys, an organisation, a project and headers, and no argument stops all of that."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _read_key(variable: str, *, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    # The name is not repeated, since it may be the key itself.
    if required and not key:
        raise UserError("--key: that environment variable is not set; give a variable's name, and not a key")
    # The HTTP library's own complaint would quote the header.
    if not re.fullmatch(r"[!-~]*", key):
        raise UserError(f"{variable} holds a space or a character that no key has")
    return key


class Endpoint:
    def __init__(self, address: str, model: str, key_variable: str | None = None) -> None:
        _check_address(address)
        self.model = model
        own, named = _is_the_clients_own(address), key_variable is not None
        self._variable = _CLIENTS_KEY if own and not named else key_variable
        self._key = "" if self._variable is None else _read_key(self._variable, required=named)
        self._secrets = re.findall(_SECRET_IN_HEADERS, os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
        self._secrets += [self._key] if len(self._key) >= _SHORTEST_SECRET else []
        with nullcontext() if own else _without_the_clients_variables():
            self._client = openai.OpenAI(
                base_url=address,
                # The client insists on a key, which local servers do not need.
                api_key=self._key or "none",
                # One among the custom headers would win over `api_key`.
                default_headers={"Authorization": f"Bearer {self._key}"} if named else None,
                # The texts and the headers go to the address that was given, and to no other.
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )

    def _without_key(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[key]")
        return text

    def _failure(self, error: openai.APIError) -> str:
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            if self._variable is None:
                return f"wants a key (status {error.status_code}); name its environment variable with --key"
            # These replies often quote a part of the key, which no search would find.
            state = "check" if self._key else "set"
            return f"refused the key (status {error.status_code}); {state} {self._variable}"
        if isinstance(error, openai.APIStatusError):
            said = " ".join(self._without_key(error.response.text).split())
            return f"answered with status {error.status_code}: {said!r:.300}"
        return "did not answer in time" if isinstance(error, openai.APITimeoutError) else "cannot be reached"

    def ask(self, request: str) -> Reply:
        """Send one message, with the server's own sampling settings. The client retries passing faults."""
        try:
            completion = self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": request}]
            )
            choice = completion.choices[0]
            # Some servers leave a reasoning model's thoughts in front of its answer.
            text = re.sub(r"\A\s*<think>.*?</think>", "", choice.message.content or "", flags=re.DOTALL)
        except openai.APIError as error:
            raise UserError(f"the endpoint {self._failure(error)}") from None
        # The client does not validate a reply, so a web page gets this far.
        except (AttributeError, LookupError, TypeError, ValueError):
            raise UserError("the endpoint sent no chat completion; its address usually ends in /v1") from None
        return Reply(self._without_key(text).strip(), choice.finish_reason == "length")
