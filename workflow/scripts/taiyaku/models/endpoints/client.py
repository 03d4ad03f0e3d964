"""The one client of OpenAI-compatible addresses. A key goes to the address that it is meant for alone."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.models.generation.generator import TOO_LONG, without_reasoning

REFUSED, FILTERED, STILL_REASONING = "were refused", "were filtered", "ran out of tokens while reasoning"
NO_TEXT = "came back without an answer"

_CLIENTS_KEY = "OPENAI_API_KEY"
_CLIENTS_DEFAULT_ADDRESS = "https://api.openai.com/v1"
_PORTS = {"http": 80, "https": 443}

# Local servers take any word as a key, and one as short as "none" also occurs in ordinary text.
_SHORTEST_SECRET = 6
_LONGEST_WORD = 16
# Nothing marks the secrets among custom headers but their length.
_SECRET_IN_HEADERS = r"[^\s:]{16,}"

_FILTER = re.compile(r"content[_ ]?(filter|policy|management)", re.I)
_FILTERED_ENDINGS = ("safety", "recitation", "sensitive")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long|takes at most \d+, prompt", re.I)
_BROKEN_OFF = re.compile(r"error|abort|insufficient", re.I)

Request = Mapping[str, Any]
"""The fields of a chat completion, but for the model."""
Token = tuple[str, float]
"""Its bytes, as the Latin-1 text that JSON can hold, and its log-probability."""


class Reply(NamedTuple):
    text: str
    cut_off: bool = False
    unanswered: str = ""
    too_long: bool = False
    tokens: Sequence[Sequence[Token]] = ()
    """At each place, the token that was written and then the other likely ones."""
    usage: tuple[int, int] = (0, 0)
    """Tokens read and written."""
    model: str = ""
    """What the server says has answered."""
    complaint: str = ""
    """What it said in turning the request away."""


def message(text: str, role: str = "user") -> dict[str, str]:
    return {"role": role, "content": text}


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


def _is_on_this_machine(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return host == "localhost"


def _key_variable(endpoint: Endpoint) -> str | None:
    return endpoint.key or (_CLIENTS_KEY if _is_the_clients_own(endpoint.endpoint) else None)


def read_key(endpoint: Endpoint) -> str:
    variable = _key_variable(endpoint)
    key = os.environ.get(variable or "", "").strip()
    # The name is not repeated, since it may be the key itself.
    if endpoint.key and not key:
        raise UserError(f"the environment variable that `key` names for {endpoint} is not set")
    # The HTTP library's own complaint would quote the header.
    if not re.fullmatch(r"[!-~]*", key):
        raise UserError(f"{variable} holds a space or a character that no key has")
    return key


def _token(described: Mapping[str, Any]) -> Token:
    # The text of a token that holds part of a character is useless.
    spelt = bytes(described.get("bytes") or described["token"].encode(errors="replace"))
    return spelt.decode("latin-1"), float(-9999 if described["logprob"] is None else described["logprob"])


def _tokens(choice: Mapping[str, Any]) -> Iterator[list[Token]]:
    for place in (choice.get("logprobs") or {}).get("content") or []:
        written = _token(place)
        others = (each for each in map(_token, place.get("top_logprobs") or []) if each != written)
        yield [written, *others]


class Client:
    def __init__(self, endpoint: Endpoint, key_option: str = "`key`") -> None:
        import openai

        self._endpoint, self._key, self._key_option = endpoint, read_key(endpoint), key_option
        self._secrets = re.findall(_SECRET_IN_HEADERS, os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
        self._secrets += [self._key] if len(self._key) >= _SHORTEST_SECRET else []
        self._refused_fields: set[str] = set()
        with nullcontext() if _is_the_clients_own(endpoint.endpoint) else _without_the_clients_variables():
            self._client = openai.OpenAI(
                base_url=endpoint.endpoint,
                # The client insists on a key, which local servers do not need.
                api_key=self._key or "none",
                # One among the custom headers would win over `api_key`.
                default_headers={"Authorization": f"Bearer {self._key}"} if endpoint.key else None,
                max_retries=endpoint.retries,
                timeout=openai.Timeout(endpoint.timeout, connect=min(10, endpoint.timeout)),
                # The texts and the headers go to the address that was given: not on to another, and not to a
                # proxy when the server is here.
                http_client=openai.DefaultHttpxClient(
                    follow_redirects=False, trust_env=not _is_on_this_machine(endpoint.endpoint)
                ),
            )

    def _without_key(self, text: str, *, in_an_answer: bool = False) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            # A key such as "secret" is also a word, which a translation must keep.
            if not (in_an_answer and secret.isalnum() and len(secret) < _LONGEST_WORD):
                text = text.replace(secret, "[key]")
        return text

    def _failure(self, error: Exception) -> str:
        import openai

        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            if (variable := _key_variable(self._endpoint)) is None:
                return f"wants a key (status {error.status_code}); name its variable with {self._key_option}"
            # These replies often quote a part of the key, which no search would find.
            return (
                f"refused the key (status {error.status_code}); {'check' if self._key else 'set'} {variable}"
            )
        if not isinstance(error, openai.APIStatusError):
            return (
                "did not answer in time" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
            )
        said = " ".join(self._without_key(error.response.text).split())
        advice = ""
        if isinstance(error, openai.RateLimitError):
            wait = self._without_key(error.response.headers.get("retry-after", ""))
            advice = (
                f"; it says to retry after {wait:.40}" * bool(wait) + "; try later, or lower `concurrency`"
            )
        elif field := re.search(r"\b(temperature|top_p|seed)\b", said):
            advice = f"; to leave that field out, set `options: {{{field[1]}: null}}`"
        return f"answered with status {error.status_code}: {said!r:.300}{advice}"

    def _fields(self, request: Request) -> dict[str, Any]:
        fields = dict(request)
        # Ollama ignores the newer name, and OpenAI's reasoning models refuse the older.
        if "max_tokens" in self._refused_fields and "max_tokens" in fields:
            fields["max_completion_tokens"] = fields.pop("max_tokens")
        if "logprobs" in self._refused_fields:
            fields |= {"logprobs": None, "top_logprobs": None}
        return {name: each for name, each in (fields | self._endpoint.options).items() if each is not None}

    def _reply(self, completion: Mapping[str, Any], asked: str) -> Reply:
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        ending, said = str(choice.get("finish_reason") or ""), choice.get("message") or {}
        if _BROKEN_OFF.search(ending):
            raise UserError(
                f"{self._endpoint} broke a reply off ({self._without_key(ending):.40}); try again"
            )
        whole = content = said.get("content") or ""
        if isinstance(content, list):
            whole = "".join(part["text"] for part in content if part["type"] == "text")
        text = without_reasoning(whole, asked)
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        reasoned = text != content or hidden or said.get("reasoning_content") or said.get("reasoning")
        unanswered = ""
        if said.get("refusal") or ending == "refusal":
            unanswered = REFUSED
        elif _FILTER.search(ending) or ending.lower() in _FILTERED_ENDINGS:
            unanswered = FILTERED
        elif ending == "length" and reasoned and not text.strip():
            unanswered = STILL_REASONING
        elif not said:
            raise KeyError("message")
        elif not text.strip() and (reasoned or said.get("content") is None):
            unanswered = NO_TEXT
        safe = self._without_key(text, in_an_answer=True)
        return Reply(
            "" if unanswered else safe.encode(errors="replace").decode().strip(),
            ending == "length" and not unanswered,
            unanswered,
            # After reasoning they are those of a choice that is made already.
            tokens=[] if reasoned or unanswered or safe != text else list(_tokens(choice)),
            usage=(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0),
            model=self._without_key(str(completion.get("model") or "")),
        )

    def complete(self, request: Request) -> Reply:
        """The library retries passing faults, as late as `Retry-After` says. Any thread may call this."""
        import openai

        fields = self._fields(request)
        messages = fields.pop("messages")
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._endpoint.name, messages=messages, extra_body=fields
            )
            return self._reply(response.http_response.json(), messages[-1]["content"])
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            said = error.response.text
            if _TOO_LONG.search(said):
                return Reply("", too_long=True, complaint=self._failure(error))
            signs = {"max_tokens": "max_completion_tokens", "logprobs": "logprobs"}
            if refused := {name for name, sign in signs.items() if name in fields and sign in said}:
                self._refused_fields |= refused
                if refused.isdisjoint(self._fields(request)):
                    return self.complete(request)
            if _FILTER.search(said):
                return Reply("", unanswered=FILTERED, complaint=self._failure(error))
            failure = self._failure(error)
        except openai.APIError as error:
            failure = self._failure(error)
        except (AttributeError, LookupError, TypeError, ValueError):
            failure = "sent no chat completion; its address usually ends in /v1"
        # Raised out here, it has no cause whose text could show the key in a traceback.
        raise UserError(f"{self._endpoint} {failure}")

    def ask(self, text: str) -> Reply:
        """Send one message, with the server's own sampling settings."""
        reply = self.complete({"messages": [message(text)]})
        if reply.too_long or reply.unanswered in (REFUSED, FILTERED):
            raise UserError(f"requests to {self._endpoint} {reply.unanswered or TOO_LONG}")
        return reply._replace(cut_off=reply.cut_off or reply.unanswered == STILL_REASONING)
