"""A chat model behind an OpenAI-compatible address. Its key goes into a header and nowhere else."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

import openai

from taiyaku.config.errors import UserError

KEY_VARIABLE = "OPENAI_API_KEY"

# Local servers take any word as a key, and one as short as "none" also occurs in ordinary text.
_SHORTEST_SECRET = 6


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
        raise UserError(
            f"--endpoint: give it without a password or a query; the key belongs in {KEY_VARIABLE}"
        )


class Endpoint:
    def __init__(self, address: str, model: str) -> None:
        _check_address(address)
        self.model = model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        # The HTTP library's own complaint would quote the header.
        if not re.fullmatch(r"[!-~]*", self._key):
            raise UserError(f"{KEY_VARIABLE} holds a space or a character that no key has")
        self._client = openai.OpenAI(
            base_url=address,
            # The client insists on a key, which local servers do not need.
            api_key=self._key or "none",
            # The texts go to the address that was given, and to no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text

    def _failure(self, error: openai.APIError) -> str:
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            # These replies often quote a part of the key, which no search would find.
            state = "check" if self._key else "set"
            return f"refused the key (status {error.status_code}); {state} {KEY_VARIABLE}"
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
