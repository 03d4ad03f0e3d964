"""Instruction texts, as a config or a YAML file of their own holds them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from taiyaku.config.base import Language, Settings, describe

ENGLISH = "en"
TRANSLATED = "-mt"
"""After a language code, it marks the English text in machine translation. Codes hold no hyphen."""

_LANGUAGE: TypeAdapter[str] = TypeAdapter(Language)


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
