"""The paper's procedure for fair instructions: draft from a definition, verify, and draft again."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import yaml

from taiyaku.config.base import fill, placeholders
from taiyaku.config.errors import UserError
from taiyaku.config.instructions import ENGLISH, Task, Text, TextFile
from taiyaku.data.languages.identification import identify
from taiyaku.instructions.tasks import built_in_tasks, fields_of, language_name, read_text_file, whole_task
from taiyaku.models.endpoints.client import Reply

Ask = Callable[[str], Reply]
Attempt = dict[str, Any]
"""`attempt` (from 1), `draft`, `accepted`, and the `problem` that a check found or the model's `verdict`."""

_DRAFT = """\
Write a prompt template for a language model, in natural {name}, as a native speaker would write it.

It starts with an instruction that follows this definition, and says nothing more:
{content}

After the instruction comes a line "Name: placeholder" for each of {fields}, in that order, with a blank \
line before each. The last line, also after a blank one, is one word that asks for the answer, and a colon. \
Write the names and that word in {name}.

Copy these placeholders exactly, with their braces, and use no others: {required}. {on_language}

Reply with the template alone."""
_LANGUAGE_IN_ENGLISH = "If the language of the data has to be named, write {language} in place of its name."
_LANGUAGE_IN_TARGET = "The data is in {name}."
_OTHER_WORDS = """

These templates exist already. Say the same in clearly other words and sentences, with other names too.
{earlier}"""
_AGAIN = """

An earlier draft was rejected.
<draft>
{draft}
</draft>
The reason: {reason}"""
_VERIFY_ENGLISH = """\
Does this prompt template say everything that the definition asks for, and nothing more? Words in braces are \
placeholders. The lines for the inputs and for the answer belong in every template.
<definition>
{content}
</definition>
<template>
{draft}
</template>
Reply with the one word SAME if so. If not, reply DIFFERENT, and say what differs on the next line."""
_VERIFY_TARGET = """\
Do these two prompt templates convey exactly the same content, numbers and restrictions included, and is the \
second written in {name}? Words in braces are placeholders, and {language} stands for {name}.
<first>
{english}
</first>
<second>
{draft}
</second>
Reply with the one word SAME if so. If not, reply DIFFERENT, and say what differs on the next line."""

_HEADER = """\
# `written_by` names the model that drafted a text, and `history` holds its drafts and their checks.
# A native speaker should now revise each text's `wordings`, and enter their name as `revised_by`.
"""
_REJECTED_HEADER = "# Drafts that were rejected, and why.\n"
_MOST_ALIKE = 0.8
"""The share of their characters that two wordings may have in common."""


def is_rejected_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_REJECTED_HEADER)) == _REJECTED_HEADER.encode()


def read_definition(task: str) -> TextFile:
    """Return the content definition and the present texts of a built-in task, or of a YAML file."""
    if task in built_in_tasks():
        whole = whole_task(task, Task())
        return TextFile(content=whole.content, prompts=dict(whole.prompts))
    if not Path(task).is_file():
        raise UserError(f"{task} is neither a file nor one of the tasks {', '.join(built_in_tasks())}")
    definition = read_text_file(Path(task))
    if not (definition.content or "").strip():
        raise UserError(f"{task}: content: this key is required; it says what the instruction must convey")
    return definition


def _braced(names: Sequence[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in names)


def _required(example: str, language: str) -> list[str]:
    """Return the placeholders that a draft must have. It may spell out its own language, which inflects."""
    return [
        name for name in dict.fromkeys(placeholders(example)) if name != "language" or language == ENGLISH
    ]


def _tidy(reply: str, ending: str) -> str:
    """Drop a fence around the whole reply, and end it as the English text does, which no reply can show."""
    if fenced := re.fullmatch(r"```\w*\n(.*)\n```", reply, flags=re.DOTALL):
        reply = fenced[1]
    # French puts a space before a colon, and Chinese and Japanese use a wide one.
    return re.sub(r"\s*[:：]\Z", ":", reply.strip()) + ending


def _problem(draft: str, example: str, language: str, *, needs_colon: bool) -> str | None:
    """Say what keeps a draft from serving as a template, in words that the chat model can act on."""
    required, found = _required(example, language), placeholders(draft)
    if missing := [name for name in required if name not in found]:
        return f"it lacks {_braced(missing)}"
    if unknown := [name for name in found if name not in (*required, "language")]:
        return f"it has {_braced(unknown)}, which nothing fills in"
    fields = fields_of(example)
    if [name for name in found if name in fields] != fields:
        return f"it must have {_braced(fields)} once each, in that order"
    if re.search(r"\{\{\w+\}\}", draft):
        return "it doubles the braces of a placeholder"
    if needs_colon and not draft.rstrip().endswith(":"):
        return "its last line must ask for the answer, and end in a colon"
    # A verifier that is asked whether two texts say the same is glad to see the English one twice.
    likeliest, confidence = identify([fill(draft, dict.fromkeys(found, ""))])[0]
    if likeliest == ENGLISH and confidence >= 0.5 and language.split("_")[0] != ENGLISH:
        return "it is in English"
    return None


def _repetition(draft: str, earlier: Sequence[str]) -> str | None:
    """Wordings that hardly differ would hide how much the choice of words matters."""
    texts = [fill(each, dict.fromkeys(placeholders(each), "")) for each in (draft, *earlier)]
    alike = (SequenceMatcher(None, texts[0], each, autojunk=False).ratio() for each in texts[1:])
    return "it is too like a template that exists already" if max(alike, default=0) > _MOST_ALIKE else None


def _agrees(verdict: Reply) -> bool:
    """Accept only the bare word: "Same, except for the number" is no agreement."""
    return not verdict.cut_off and re.fullmatch(r"[\W_]*same[\W_]*", verdict.text, re.IGNORECASE) is not None


class Drafter:
    """Drafts the texts of one task, English first if it is asked for or missing. Making one sends nothing."""

    def __init__(self, definition: TextFile, languages: Sequence[str]) -> None:
        self._content = str(definition.content)
        present = definition.prompts.get(ENGLISH)
        redraft = ENGLISH in languages or present is None
        self.languages = list(dict.fromkeys([*([ENGLISH] if redraft else []), *languages]))
        """Those to draft, in order."""
        # Texts that match an English one which is replaced have not been checked against the new one.
        self.texts: dict[str, Text] = {} if redraft else dict(definition.prompts)
        """The texts that were kept, and those accepted so far."""
        self.drafted: dict[str, None] = {}
        """The languages that have an accepted draft."""
        self.rejected: dict[str, list[Attempt]] = {}
        """The history of each language that has no accepted draft."""
        self._english_example = (present.wordings[0] if present else "") + self._content
        if not fields_of(self._english_example):
            raise UserError("content: it names no column of the data; name each in braces, as in {text}")
        try:
            self._names = {language: language_name(language, ENGLISH) for language in self.languages}
        except UserError:
            raise UserError(
                f"--languages: not all of {', '.join(languages)} are known language codes"
            ) from None

    def _attempts(self, language: str, ask: Ask, limit: int, earlier: Sequence[str]) -> Iterator[Attempt]:
        english = "" if language == ENGLISH else self.texts[ENGLISH].wordings[0]
        example = english or self._english_example
        # A common ending gives all prompts the same last token, which the neuron analysis compares.
        ending = english[len(english.rstrip()) :] if english else " "
        needs_colon = not english or english.rstrip().endswith(":")
        values = {"name": self._names[language], "content": self._content, "english": english}
        values |= {"fields": _braced(fields_of(example)), "required": _braced(_required(example, language))}
        # The drafter never sees the English text, or it would translate it.
        values["on_language"] = fill(_LANGUAGE_IN_TARGET, values) if english else _LANGUAGE_IN_ENGLISH
        values["earlier"] = "\n".join(f"<template>\n{each}\n</template>" for each in earlier)
        request, feedback = fill(_DRAFT + _OTHER_WORDS * bool(earlier), values), ""
        for number in range(1, limit + 1):
            reply = ask(request + feedback)
            values["draft"] = draft = _tidy(reply.text, ending)
            attempt: Attempt = {"attempt": number, "draft": draft, "accepted": False}
            reason = (
                "it was cut off"
                if reply.cut_off
                else _problem(draft, example, language, needs_colon=needs_colon)
                or _repetition(draft, earlier)
            )
            if reason:
                attempt["problem"] = reason
            else:
                verdict = ask(fill(_VERIFY_TARGET if english else _VERIFY_ENGLISH, values))
                attempt |= {"accepted": _agrees(verdict), "verdict": verdict.text}
            yield attempt
            feedback = fill(_AGAIN, {"draft": draft, "reason": reason or attempt["verdict"]})

    def draft(self, language: str, ask: Ask, author: str, limit: int, wordings: int) -> list[str]:
        """Return up to so many wordings. Once `limit` drafts of one are rejected, no more are tried."""
        history: list[Attempt] = []
        accepted: list[str] = []
        for _ in range(wordings):
            for attempt in self._attempts(language, ask, limit, tuple(accepted)):
                history.append(attempt)
                if attempt["accepted"]:
                    accepted.append(attempt["draft"])
                # Noted at once, since the next request may fail.
                if accepted:
                    self.texts[language] = Text(wordings=accepted, written_by=author, history=history)
                    self.drafted[language] = None
                    self.rejected.pop(language, None)
                else:
                    self.rejected[language] = history
                if attempt["accepted"]:
                    break
            else:
                break
        return accepted

    def text_file(self) -> str:
        return _HEADER + _as_yaml(TextFile(content=self._content, prompts=self.texts).model_dump())

    def rejected_file(self) -> str:
        return _REJECTED_HEADER + _as_yaml(self.rejected)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # In a block, the space that ends a prompt is invisible, and editors remove it.
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"' if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _as_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10_000)
