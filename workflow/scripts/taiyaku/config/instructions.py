"""The `instructions` section of a config, and its texts as the config or a file of their own holds them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from taiyaku.config.base import Language, Name, Settings, describe
from taiyaku.config.datasets import DataSet, Seed
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint, Model

ENGLISH = "en"
TRANSLATED = "-mt"
"""After a language code, it marks the English text in machine translation. Codes hold no hyphen."""

_LANGUAGE: TypeAdapter[str] = TypeAdapter(Language)

Kind = Literal["generate", "classify"]


def _text_key(value: object) -> object:
    try:
        _LANGUAGE.validate_python(value.removesuffix(TRANSLATED) if isinstance(value, str) else value)
    except ValidationError as error:
        raise ValueError(describe(error)) from None
    return value


TextKey = Annotated[str, BeforeValidator(_text_key)]


class Text(Settings):
    """A task's prompt in one language: a template, a list of templates, or a mapping with these keys."""

    wordings: list[str] = Field(min_length=1)
    """Templates that say the same in other words. The score is their mean, and tests allow for their
    spread."""
    written_by: str | None = None
    """Who or what wrote them. The table says so."""
    revised_by: str | None = None
    """The native speaker who revised them, if one has."""
    history: list[dict[str, Any]] = Field([])
    """The drafts and checks that led to them. Nothing reads it."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, value: object) -> object:
        if isinstance(value, str):
            return {"wordings": [value]}
        return {"wordings": value} if isinstance(value, list | tuple) else value


class TextFile(Settings):
    """A YAML file with the texts of one task."""

    content: str | None = None
    """What the instruction must say, in any language."""
    prompts: dict[TextKey, Text] = Field({})
    """The texts by language code. A key such as `de-mt` holds a machine translation of the English text."""


def _label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f"{value!r} is not a label; write a word or a whole number")
    return str(value).strip()


def _pattern(value: str) -> str:
    try:
        matches_anything = re.search(value, "")
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression ({error})") from None
    if matches_anything:
        raise ValueError(f"{value!r} would match every answer")
    return value


def _one_table(data: DataSet) -> DataSet:
    if data.split or isinstance(data.path, tuple | dict):
        raise ValueError("give a catalogue name or one file; splits and aligned files are for parallel text")
    if isinstance(data.columns, tuple) or any(
        isinstance(each, tuple) for each in dict(data.columns or {}).values()
    ):
        raise ValueError("give `columns` as a mapping, such as {text: review, label: 3}")
    if not data.decontaminate or data.hub or data.sheet or data.num_refs or data.trust:
        raise ValueError(
            "`decontaminate`, `hub`, `sheet`, `num_refs` and `trust` apply to parallel text only"
        )
    return data


Label = Annotated[str, BeforeValidator(_label)]


class Task(Settings):
    """A task. `ls`, `mrc` and `rc` are built in, and need only the keys that are to differ."""

    kind: Kind | None = None
    """`generate` matches the model's answer with the column `answer`; `classify` picks the likeliest label,
    and matches it with the column `label`."""
    data: dict[Language, Annotated[DataSet, AfterValidator(_one_table)]] = Field({}, min_length=1)
    """The instances, by their language. It replaces all the data of a built-in task."""
    labels: dict[Label, dict[Language, Label]] = Field({}, min_length=2)
    """The values of the label column, each with its word per language. A tie goes to the first."""
    prompts: dict[TextKey, Text] = Field({})
    """Templates by language code, with `de-mt` for a machine translation into `de`. A name in braces is a
    column of the data, or one of `{language}`, `{labels}` and `{label_<value>}`."""
    prompt_file: str | None = None
    """A YAML file with the key `prompts`. Language by language, `prompts` wins over it, and it wins over the
    built-in texts."""
    not_found: dict[Language, list[Annotated[str, AfterValidator(_pattern)]]] = Field({})
    """Regular expressions, by language, for answers which say that the passage holds no answer."""
    check_language: bool = True
    """Whether data is refused if most of it is clearly in another language than it is listed under."""
    shots: int = Field(0, ge=0, le=100)
    """Solved examples before each prompt, balanced over the labels. They are drawn from `data`, and are not
    scored."""
    shots_seed: Seed = 0
    """The seed of that draw."""


class AnswerDecode(Decode):
    max_new_tokens: int = Field(30, ge=1)
    """An answer that reaches this length is cut off. A prompt must leave the model this much room."""
    model_defaults: bool = False
    """Take top-k and a repetition penalty from each model's generation config, as the authors' code does.
    Where it names none, top-k is 50 and there is no penalty."""

    @model_validator(mode="after")
    def _one_top_k(self) -> Self:
        if self.model_defaults and self.top_k:
            raise ValueError("top_k: `model_defaults` takes it from the model; leave one of the two out")
        return self


class Instructions(Settings):
    models: list[Model] = Field(
        [
            "lightblue/suzume-llama-3-8B-multilingual",
            "Qwen/Qwen2-7B-Instruct",
            "mistralai/Mistral-Nemo-Instruct-2407",
        ],
        min_length=1,
    )
    """Causal language models, as hub ids, folders or [endpoints](#endpoints)."""
    tasks: dict[Name, Task] = Field({"ls": Task(), "mrc": Task(), "rc": Task()}, min_length=1)
    """The tasks by name, or a list of the built-in ones."""
    authors_templates: str | None = Field(None, min_length=1)
    """Your copy of the authors' `src/prompt_template.py`. Its `en`, `tgt` and `tgt-mt` texts replace the
    built-in ones. It is parsed, and never run."""
    translators: dict[Language, Model] = Field({})
    """By language, a model or an endpoint that translates the English texts into it, for `tgt-mt`."""
    chat_template: bool = True
    """Whether a model that has a chat template gets each prompt as a user's message."""
    decode: AnswerDecode = AnswerDecode()
    """Decoding in `generate` tasks. Its `precision` also applies to the scoring of labels."""
    label_scoring: Literal["whole", "first_token"] = "whole"
    """`whole` sums the log-probabilities of a label's tokens. `first_token` is the authors' way."""
    clean_gold: bool = True
    """Whether gold answers lose outer white space and a final full stop, as the model's answers do."""

    @property
    def model_names(self) -> list[str]:
        """What the tables call them. An endpoint has its address only if that must tell it from another."""
        short = [each.name if isinstance(each, Endpoint) else each for each in self.models]
        return [
            name if short.count(name) == 1 else str(each)
            for name, each in zip(short, self.models, strict=True)
        ]

    @field_validator("tasks", mode="before")
    @classmethod
    def _expand_short_forms(cls, value: object) -> object:
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            value = dict.fromkeys(value)
        if isinstance(value, dict):
            return {name: {} if task is None else task for name, task in value.items()}
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        # Task names become folders, and some file systems ignore case.
        for key, names in ("models", self.model_names), ("tasks", [name.lower() for name in self.tasks]):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{key}: {twice[0]} is listed twice")
        if ENGLISH in self.translators:
            raise ValueError("translators.en: the texts are translated from English, not into it")
        return self
