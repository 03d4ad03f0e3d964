"""From a prompt's text to the ids that a model reads, with or without its chat template.

A default system prompt would put English before an instruction in any language. An empty system message does
not remove it: Llama 3's template still adds its dates, and others refuse the role or fall back on their own
text. But templates say it once, so a turn in the middle of a conversation shows how a bare one opens.
"""

import copy
import json
import re
import unicodedata
import uuid
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.models.files.tokenizer import Tokenizer, has_chat_template
from taiyaku.models.generation.generator import Shot

Gaps = Sequence[str]
"""What a template writes before each message of a conversation, and then after the last."""

# Not every tokenizer has tokens for its markers.
_TAG = r"</?[^<>\s]+>|\[/?[A-Z_]+\]"
# OpenChat's "GPT4 Correct Assistant:".
_LONGEST_ROLE = 3

# Prompts must not change from day to day. This is the date that Llama 3.1's template falls back on.
_TODAY = datetime(2024, 7, 26)
_DATE_PARTS = {
    code: _TODAY.strftime(code)
    for letter in "aAbBdDeFHIjmMpSTuwyYzZ"
    for code in (f"%{letter}", f"%-{letter}")
}
# The library gives templates its own clock under this name, and lets a caller pass data but no function.
_STOPPED_CLOCK = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format) %}"
    "{% for code, part in date_parts.items() %}"
    "{% set date.text = date.text.replace(code, part) %}{% endfor %}"
    "{{ date.text }}{% endmacro %}\n"
)


class Markup:
    """Tells markers from words, given a tokenizer's added tokens and its BOS."""

    def __init__(self, tokens: Collection[str], bos: str) -> None:
        longest_first = sorted(filter(str.strip, tokens), key=len, reverse=True)
        self._marker = "|".join([*map(re.escape, longest_first), _TAG])
        self._bos = bos

    def _text(self, gap: str) -> str:
        return re.sub(self._marker, " ", gap)

    def _says_more(self, gap: str, bare: str) -> bool:
        words, known = (set(re.findall(r"\w+", self._text(each).lower())) for each in (gap, bare))
        return bool(words - known - {"system"})

    def is_prose(self, gap: str) -> bool:
        text = self._text(gap)
        return len(re.findall(r"[^\W\d]\w*", text)) > _LONGEST_ROLE or bool(
            re.search(r"[^\W\d][.!?。]", text)
        )

    def _opening(self, between: str, ending: str) -> str:
        if between.startswith(ending):
            return between.removeprefix(ending).lstrip("\n")
        # Some templates end a conversation otherwise than a turn.
        return re.sub(rf"\A\s*({self._marker})?\n*", "", between)

    def without_prose(self, gaps: Gaps, between: str, ending: str) -> list[str]:
        """`between` leads from an answer to a message in the middle; `ending` follows a last answer."""
        bare = list(gaps)
        if self._says_more(gaps[0], between):
            opening = self._opening(between, ending)
            needs_bos = gaps[0].lstrip().startswith(self._bos) and not opening.startswith(self._bos)
            bare[0] = self._bos * needs_bos + opening
        # Mistral's templates put the system prompt into the last message.
        if len(gaps) > 2 and self._says_more(gaps[-2], between):
            bare[-2] = between
        return bare


def gap_after(prompt: str) -> str:
    """Return the space that running text would have between the prompt's end and a word."""
    last = prompt[-1]
    return " " if (last.isalnum() or last in ":.?!") and unicodedata.east_asian_width(last) != "W" else ""


def _replaced(text: str, replacements: Mapping[str, str]) -> str:
    if not replacements:
        return text
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda match: replacements[match[0]], text)


class _Frame(NamedTuple):
    """What a template puts around the last message of a conversation."""

    turns: list[str]
    """The earlier messages, with stand-ins for the special tokens that they spell out."""
    rendered: list[str]
    """What comes before and after the message."""
    respelt: list[str]
    """The same without the template's own prose, as the backend must read it."""


class _Template:
    """A chat template whose own special tokens count, while those that a message spells out stay text."""

    def __init__(self, folder: Path, whole: bool) -> None:
        import tokenizers
        import transformers

        self._folder, self._whole = folder, whole
        self._renderer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not self._renderer.chat_template:
            self._renderer.chat_template = _json(folder / "chat_template.json").get("chat_template")
        if not hasattr(self._renderer, "backend_tokenizer"):
            raise self._refusal("needs a tokenizer.json")
        # The library reads either all special tokens as text or none. So it reads all as text, and the
        # template's own get second spellings that no message holds. Encoding the frame and the message apart
        # would lose the merges between them, and give each a word-start mark in some tokenizers.
        self._backend = tokenizers.Tokenizer.from_str(self._renderer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True
        self._marker = uuid.uuid4().hex
        self._real_ids: dict[int | None, int] = {}
        added = self._backend.get_added_tokens_decoder().values()
        self._markup = Markup([token.content for token in added], self._renderer.bos_token or "")
        self._frames: dict[tuple[Shot, ...], _Frame] = {(): self._frame(())}

    def _refusal(self, fault: str) -> UserError:
        return UserError(f"the chat template of {self._folder} {fault}; set chat_template: false")

    def _render(self, turns: Sequence[str]) -> str:
        """The turns are the user's and the assistant's in alternation."""
        import jinja2

        try:
            return self._renderer.apply_chat_template(
                [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)],
                chat_template=_STOPPED_CLOCK + self._renderer.get_chat_template(),
                tokenize=False,
                add_generation_prompt=len(turns) % 2 == 1,
                # An answer is a few tokens long. Templates that have no such variables ignore them.
                enable_thinking=False,
                date_string=_TODAY.strftime("%d %b %Y"),
                date_parts=_DATE_PARTS,
            )
        except jinja2.TemplateError as error:
            raise self._refusal(f"fails ({error})") from None

    def _gaps(self, turns: int) -> list[str]:
        """Return what the template writes before each of so many turns, and after the last."""
        markers = [f"{self._marker}-{number}-" for number in range(turns)]
        pieces = re.split(f"({'|'.join(markers)})", self._render(markers))
        if pieces[1::2] != markers:
            raise self._refusal("does not show each message exactly once")
        return pieces[::2]

    def _without_prose(self, gaps: list[str]) -> list[str]:
        try:
            between, ending = self._gaps(5)[2], self._gaps(2)[2]
        except UserError:
            # A template for one message alone still serves, if it has nothing to leave out.
            bare = gaps
        else:
            bare = self._markup.without_prose(gaps, between, ending)
        if prose := next(filter(self._markup.is_prose, bare), None):
            raise self._refusal(f"adds words to every prompt that cannot be left out ({prose!r:.120})")
        return bare

    def _second_spellings(self, frame: str) -> dict[str, str]:
        """Teach the backend those of the special tokens that the frame holds."""
        import tokenizers

        spellings = {}
        for real, token in self._backend.get_added_tokens_decoder().items():
            if token.special and token.content in frame:
                spellings[token.content] = spelling = f"<{self._marker}-{real}>"
                flags = {name: getattr(token, name) for name in ("lstrip", "rstrip", "normalized")}
                self._backend.add_tokens([tokenizers.AddedToken(spelling, **flags)])
                self._real_ids[self._backend.token_to_id(spelling)] = real
        return spellings

    def _frame(self, shots: Sequence[Shot]) -> _Frame:
        gaps = self._gaps(2 * len(shots) + 1)
        bare = gaps if self._whole else self._without_prose(gaps)
        spellings = self._second_spellings("".join(bare))
        stand_ins = {token: f"{self._marker}-text-{number}-" for number, token in enumerate(spellings)}
        turns = [_replaced(text, stand_ins) for shot in shots for text in shot]
        last = f"{self._marker}-last-"
        before, after = self._render([*turns, last]).split(last)
        if not (before.startswith(gaps[0]) and before.endswith(gaps[-2])):
            raise self._refusal("changes with the solved examples")
        solved = before.removeprefix(gaps[0]).removesuffix(gaps[-2]) + bare[-2] if shots else ""
        replacements = spellings | {stand_in: token for token, stand_in in stand_ins.items()}
        respelt = [_replaced(side, replacements) for side in (bare[0] + solved, after)]
        return _Frame(turns, [before, after], respelt)

    def encode(self, shots: tuple[Shot, ...], messages: Sequence[str], reply: str) -> list[list[int]]:
        if shots not in self._frames:
            self._frames[shots] = self._frame(shots)
        (turns, (before, after), respelt), texts = self._frames[shots], []
        for message in messages:
            # Many templates trim the message, so each is rendered.
            text = self._render([*turns, message])
            if not (text.startswith(before) and text.endswith(after)):
                raise self._refusal(f"changes with the message {message!r:.60}")
            shown = text[len(before) : len(text) - len(after)]
            texts.append(respelt[0] + shown + respelt[1] + reply)
        rows = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        return [[self._real_ids.get(token, token) for token in row.ids] for row in rows]


def _json(path: Path) -> dict:
    return json.loads(path.read_bytes()) if path.exists() else {}


class PromptEncoder:
    """Encodes prompts for the model in a folder. A model without a chat template gets them as they are."""

    def __init__(self, folder: Path, chat_template: bool, whole_template: bool = False) -> None:
        self.tokenizer = Tokenizer(folder)
        self.uses_template = chat_template and has_chat_template(folder)
        self._template = _Template(folder, whole_template) if self.uses_template else None
        added = _json(folder / "tokenizer.json").get("added_tokens", [])
        self.stops = self.tokenizer.stops | {token["id"] for token in added if token["special"]}
        """Any special token ends an answer, since some models do not list their end of turn as an end."""
        self._shots: tuple[Shot, ...] = ()

    def with_shots(self, shots: Sequence[Shot]) -> "PromptEncoder":
        """Return an encoder that shows these before every prompt: as earlier turns, or as running text."""
        primed = copy.copy(self)
        primed._shots = tuple(shots)
        return primed

    def encode(self, prompts: Sequence[str], reply: str = "") -> list[list[int]]:
        """Return the ids of each prompt followed by `reply`, with one BOS where the model uses one."""
        if self._template is None:
            bare = self.tokenizer.without_bos
            solved = "".join(f"{bare(asked)}{gap_after(asked)}{answer}\n\n" for asked, answer in self._shots)
            return self.tokenizer.encode([solved + bare(prompt) + reply for prompt in prompts])
        start = self.tokenizer.start
        return [
            row if row[: len(start)] == start else start + row
            for row in self._template.encode(self._shots, prompts, reply)
        ]


@lru_cache(maxsize=1)
def prompt_encoder(folder: Path, chat_template: bool, whole_template: bool = False) -> PromptEncoder:
    """Load the tokenizer once for all the conditions of a job."""
    return PromptEncoder(folder, chat_template, whole_template)
