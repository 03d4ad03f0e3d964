"""The `neurons` section of a config."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, field_validator, model_validator

from taiyaku.config.base import Language, Name, Settings, describe
from taiyaku.config.datasets import DataSet
from taiyaku.config.endpoints import LocalModel
from taiyaku.config.pretraining import ORIGINAL

_TRANSLATION = "translation:"
STARTING_MODEL = _TRANSLATION + ORIGINAL


def in_translation(name: str) -> str | None:
    """Return what `translation:NAME` names in the translation study, or None for any other spelling."""
    return name.removeprefix(_TRANSLATION) if name.startswith(_TRANSLATION) else None


class Lape(Settings):
    """Both quantiles are taken over the activation probabilities of all neurons in all languages."""

    share: float = Field(0.01, gt=0, le=1)
    """The share of all neurons that is selected, for all languages together, by lowest entropy."""
    activity_quantile: float = Field(0.95, ge=0, lt=1)
    """A neuron can be selected only if it is above this quantile in at least one language."""
    language_quantile: float = Field(0.95, ge=0, lt=1)
    """A selected neuron belongs to every language in which it is above this quantile."""


def _plain_text(data: DataSet) -> DataSet:
    if isinstance(data.path, tuple | dict):
        raise ValueError("name each file's language, as in {en: data/en.txt, de: data/de.txt}")
    if data.split:
        raise ValueError("`split` does not apply; name one of translation.test_sets, as in translation:NAME")
    if data.hub or data.sheet or data.num_refs or data.trust:
        raise ValueError("`hub`, `sheet`, `num_refs` and `trust` do not apply to plain text")
    if data.columns or data.size or not data.decontaminate:
        raise ValueError("`columns`, `size` and `decontaminate` do not apply to plain text")
    return data


PlainText = Annotated[DataSet, AfterValidator(_plain_text)]


class Neurons(Settings):
    models: list[LocalModel] = Field(["Qwen/Qwen2-7B-Instruct"], min_length=1)
    """Hub ids or folders of models of [a known architecture](neurons.md#architectures). A model of the
    translation study is `translation:original`, `translation:FORMAT` or `translation:FORMAT.TUNING`."""
    languages: list[Language] = Field(["en", "de", "es", "fr", "zh", "ja"], min_length=2)
    """The languages that LAPE tells apart. Each one's neurons depend on which others are listed."""
    text: DataSet | dict[Language, DataSet] = DataSet(name="lang-neuron")
    """Text in those languages: `lang-neuron`, `language-samples`, `demo` or `translation:TEST_SET`, or by
    language one of these or a file with a sentence on each line. Its `sample` is the number of sentences that
    identify the neurons."""
    held_out: int = Field(0, ge=0)
    """Sentences per language that are set aside, to check that its neurons also fire on other text."""
    ablation_sentences: int = Field(100, ge=0)
    """At most this many of those are read with each language's neurons switched off, which takes two passes
    for each language and one more. 0 leaves this check out."""
    lape: Lape = Lape()
    """How language-specific neurons are selected."""
    task: Name | None = "rc"
    """The task of the `instructions` section at whose last prompt token the neurons are read, or null."""
    instances: int = Field(100, ge=1)
    """At most this many of that task's instances per language, drawn evenly from their labels."""
    chat_template: bool = False
    """Whether a model that has a chat template gets each of those prompts as a user's message."""
    precision: Literal["auto", "float32", "bfloat16"] = "float32"
    """`auto` is bfloat16 on a GPU that has it, and float32 elsewhere."""

    @field_validator("models", mode="before")
    @classmethod
    def _no_space_after_the_colon(cls, value: object) -> object:
        for model in value if isinstance(value, list) else []:
            if isinstance(model, dict) and list(model) == ["translation"]:
                raise ValueError("write translation:NAME with no space, or YAML reads it as a mapping")
        return value

    @field_validator("text", mode="before")
    @classmethod
    def _one_set_or_one_per_language(cls, value: object) -> object:
        # Left to choose, pydantic would report the faults of both forms, under the names of their types.
        by_language = isinstance(value, dict) and value.keys().isdisjoint(DataSet.model_fields)
        try:
            return TypeAdapter(dict[Language, PlainText] if by_language else PlainText).validate_python(value)
        except ValidationError as error:
            raise ValueError(describe(error)) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        # Languages become folders, and some file systems ignore case.
        for key, names in ("models", self.models), ("languages", [code.lower() for code in self.languages]):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{key}: {twice[0]} is listed twice")
        if isinstance(self.text, DataSet):
            if self.text.path:
                raise ValueError("text: name each file's language, as in {en: data/en.txt, de: data/de.txt}")
        elif set(self.text) != set(self.languages):
            raise ValueError(
                f"text: it is given for {', '.join(self.text) or 'no language'}, "
                f"but `languages` lists {', '.join(self.languages)}"
            )
        return self
