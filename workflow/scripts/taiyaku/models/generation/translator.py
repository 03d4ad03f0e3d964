"""Any model as a translator: what turns a source into its input, and its output into a hypothesis."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.models.files.folder import read_notes, tuned_prompt
from taiyaku.models.files.kinds import TRANSLATORS, check_kind, kind_of
from taiyaku.models.files.tokenizer import has_chat_template
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import (
    TOO_LONG,
    Answering,
    Continuing,
    Generator,
    Manner,
    Translating,
    Translation,
    without_reasoning,
)
from taiyaku.models.prompts import (
    extract_answer,
    filled_lines,
    one_line,
    prompt_template,
    render_prompt,
    with_language_names,
)

_COLONS = (":", "：")


class Asking(Settings):
    """How to ask a model from elsewhere. Its kind decides which of these apply."""

    prompt: str | None = None
    """The user's own."""
    default_prompt: str | None = None
    """For a model that has no other."""
    chat_template: bool = True
    prefix: str | None = None
    beam_size: int | None = None
    """For an encoder-decoder, in place of the settings for decoding."""
    both_ways: bool = False
    """The same model also serves another direction."""


class Translator:
    """`read` gets an output and its source."""

    def __init__(
        self,
        generator: Generator,
        ask: Callable[[str], str],
        read: Callable[[str, str], str],
        *,
        chats: bool = False,
    ) -> None:
        self.chats = chats
        self.facts, self._generator, self._ask, self._read = generator.facts, generator, ask, read

    def __call__(self, sources: Sequence[str]) -> list[Translation]:
        """Return one translation for each source, in order. That of an empty source is empty."""
        filled = [index for index, source in enumerate(sources) if source.strip()]
        outputs = self._generator.generate([self._ask(one_line(sources[index])) for index in filled])
        translations = [Translation("", "", False)] * len(sources)
        for index, (text, truncated, too_long, unanswered) in zip(filled, outputs, strict=True):
            hypothesis = self._read(text, sources[index])
            translations[index] = Translation(
                text, hypothesis, truncated, TOO_LONG if too_long else unanswered
            )
        return translations


def continuing_translator(generator: Generator, prompt: str, examples: str = "") -> Translator:
    template = generator.bare(prompt)
    return Translator(
        generator,
        lambda source: examples + render_prompt(template, source),
        lambda raw, _: extract_answer(raw),
    )


def tuned_translator(model: Path, direction: str, manner: Manner, prompt: str | None = None) -> Translator:
    prompt = prompt or tuned_prompt(model, direction)
    return continuing_translator(open_generator(model, Continuing(), manner), prompt)


def translation_in(reply: str, source: str, prompt: str) -> str:
    """Return a reply's first line of text, after any that announces it, and without the prompt's cue."""
    lines = filled_lines(without_reasoning(reply, source))
    # Such as "Here is the translation:", or the source said again.
    while len(lines) > 1 and (
        (lines[0].rstrip("*").endswith(_COLONS) and not source.rstrip().endswith(_COLONS))
        or (re.fullmatch(r"```\w*|[-*_]{3,}", lines[0]) and lines[0] not in source)
        or lines[0] in filled_lines(prompt)[:-1]
        or (lines[0] == source.strip() and len(lines) == 2)
    ):
        del lines[0]
    cue = filled_lines(prompt)[-1]
    answer = next(iter(lines), "")
    is_cue = cue.endswith(_COLONS) and not source.lstrip().startswith(cue)
    return re.sub(rf"^\**{re.escape(cue)}\**\s*", "", answer) if is_cue else answer


def _chatting_translator(generator: Generator, prompt: str) -> Translator:
    template = generator.bare(prompt)
    return Translator(
        generator,
        lambda source: render_prompt(template, source),
        lambda reply, source: translation_in(reply, source, render_prompt(template, one_line(source))),
        chats=True,
    )


def _dedicated_translator(model: Path, direction: str, manner: Manner, asking: Asking) -> Translator:
    if asking.beam_size:
        # Not validated, as `beam_size` has no upper bound.
        manner = replace(manner, decode=Decode().model_copy(update={"beams": asking.beam_size}))
    generator = open_generator(model, Translating(*language_pair(direction), asking.prefix), manner)
    generator.check_direction(both_ways=asking.both_ways)
    return Translator(generator, str, lambda output, _: one_line(output).strip())


def open_translator(model: Path, direction: str, manner: Manner, asking: Asking) -> Translator:
    check_kind("the model", model, TRANSLATORS)
    kind, languages = kind_of(model), language_pair(direction)
    if kind == "encoder-decoder":
        if asking.prompt:
            raise UserError("an encoder-decoder takes no prompt, but it may take a `prefix`")
        return _dedicated_translator(model, direction, manner, asking)
    if asking.prefix is not None:
        raise UserError("only an encoder-decoder takes a `prefix`; give this model a prompt")
    own = asking.prompt and with_language_names(asking.prompt, *languages)
    if (notes := read_notes(model)) and notes.prompts:
        return tuned_translator(model, direction, manner, own)
    prompt = own or asking.default_prompt or prompt_template(*languages, {})
    if kind == "endpoint" or (asking.chat_template and has_chat_template(model)):
        use = Answering(chat_template=True, whole_template=True)
        return _chatting_translator(open_generator(model, use, manner), prompt)
    return continuing_translator(open_generator(model, Continuing(one_line=True), manner), prompt)
