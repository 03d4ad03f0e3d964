"""From a prompt's text to the ids that a model reads, with or without its chat template."""

import json
import re
import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.models.tokenizer import Tokenizer


class _Template:
    """A chat template whose own special tokens count, while those that a message spells out stay text."""

    def __init__(self, folder: Path) -> None:
        import jinja2
        import tokenizers
        import transformers

        self._folder = folder
        self._renderer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not hasattr(self._renderer, "backend_tokenizer"):
            raise UserError(f"the chat template of {folder} needs a tokenizer.json; set chat_template: false")
        marker = uuid.uuid4().hex
        try:
            self._frame = self._render(marker).split(marker)
        except jinja2.TemplateError as error:
            raise UserError(
                f"the chat template of {folder} fails ({error}); set chat_template: false"
            ) from None
        if len(self._frame) != 2:
            raise UserError(f"the chat template of {folder} does not show a message exactly once")

        # The library reads either all special tokens as text or none. So it reads all as text, and the
        # template's own get second spellings that no message holds. Encoding the frame and the message apart
        # would lose the merges between them, and give each a word-start mark in some tokenizers.
        self._backend = tokenizers.Tokenizer.from_str(self._renderer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True
        self._real_ids: dict[int | None, int] = {}
        spellings = {}
        for real, token in self._backend.get_added_tokens_decoder().items():
            if token.special and any(token.content in side for side in self._frame):
                spellings[token.content] = spelling = f"<{marker}-{real}>"
                flags = {name: getattr(token, name) for name in ("lstrip", "rstrip", "normalized")}
                self._backend.add_tokens([tokenizers.AddedToken(spelling, **flags)])
                self._real_ids[self._backend.token_to_id(spelling)] = real
        special = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        self._respelt = [
            re.sub(special, lambda match: spellings[match[0]], side) if special else side
            for side in self._frame
        ]

    def _render(self, message: str) -> str:
        return self._renderer.apply_chat_template(
            [{"role": "user", "content": message}],
            tokenize=False,
            add_generation_prompt=True,
            # An answer is a few tokens long, and must not change from day to day. Templates that have no
            # such variables ignore them; the date is the one that Llama 3.1's template falls back on.
            enable_thinking=False,
            date_string="26 Jul 2024",
        )

    def encode(self, messages: Sequence[str], reply: str) -> list[list[int]]:
        (before, after), texts = self._frame, []
        for message in messages:
            # Many templates trim the message, so each is rendered.
            text = self._render(message)
            if not (text.startswith(before) and text.endswith(after)):
                raise UserError(
                    f"the chat template of {self._folder} changes with the message {message!r:.60}"
                )
            shown = text[len(before) : len(text) - len(after)]
            texts.append(self._respelt[0] + shown + self._respelt[1] + reply)
        rows = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        return [[self._real_ids.get(token, token) for token in row.ids] for row in rows]


def _json(path: Path) -> dict:
    return json.loads(path.read_bytes()) if path.exists() else {}


class PromptEncoder:
    """Encodes prompts for the model in a folder. A model without a chat template gets them as they are."""

    def __init__(self, folder: Path, chat_template: bool) -> None:
        self.tokenizer = Tokenizer(folder)
        declared = _json(folder / "tokenizer_config.json").get("chat_template")
        self.uses_template = chat_template and bool(declared or (folder / "chat_template.jinja").exists())
        self._template = _Template(folder) if self.uses_template else None
        added = _json(folder / "tokenizer.json").get("added_tokens", [])
        self.stops = self.tokenizer.stops | {token["id"] for token in added if token["special"]}
        """Any special token ends an answer, since some models do not list their end of turn as an end."""

    def encode(self, prompts: Sequence[str], reply: str = "") -> list[list[int]]:
        """Return the ids of each prompt followed by `reply`, with one BOS where the model uses one."""
        if self._template is None:
            return self.tokenizer.encode([self.tokenizer.without_bos(prompt) + reply for prompt in prompts])
        start = self.tokenizer.start
        return [
            row if row[: len(start)] == start else start + row
            for row in self._template.encode(prompts, reply)
        ]


@lru_cache(maxsize=1)
def prompt_encoder(folder: Path, chat_template: bool) -> PromptEncoder:
    """Load the tokenizer once for all the conditions of a job."""
    return PromptEncoder(folder, chat_template)
