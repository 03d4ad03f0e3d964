"""A system that the study does not make: `baseline`, or an entry of `others`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, TypeAdapter, field_validator, model_validator

from taiyaku.config.base import Name, Settings, placeholders, seldom
from taiyaku.config.datasets import Trust
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint, Model, endpoint_as_model, named_or_served
from taiyaku.config.scoring import BASELINE

Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]
Text = Annotated[str, Field(min_length=1)]

LANGUAGE_NAMES = ("source_language", "target_language")


def outside_key(system: str) -> str:
    """Return its place in the `translation` section."""
    return system if system == BASELINE else f"others.{system}"


def own_prompt(template: str) -> str:
    """Check a user's prompt, and end it in {target} as the study's own do."""
    named = [name for name in placeholders(template.removesuffix("{target}")) if name not in LANGUAGE_NAMES]
    if named != ["source"]:
        raise ValueError(
            "write {source} once, and no other name in braces than {source_language}, {target_language} "
            "and a final {target}"
        )
    return template.removesuffix("{target}") + "{target}"


class Outside(Settings):
    """A model's name, or a mapping with these keys."""

    model: Model | dict[str, Model] | None = None
    """`jparacrawl/big`, `jparacrawl/base`, or the hub id or folder of an encoder-decoder, a CTranslate2 model
    or a causal model. Give one-way models by direction, as in `{en-de: A, de-en: B}`. The keys of
    [an endpoint](#endpoints) may stand in its place."""
    outputs: dict[Name, dict[str, Text]] = Field({})
    """In place of `model`: files of outputs, in UTF-8, by test set and then by direction."""
    trust: Trust = seldom(())
    """[Checks](data.md#checks) of those files that only warn, of `alignment` and `languages`."""
    directions: list[str] | None = Field(None, min_length=1)
    """The directions that one model is tested in. By default, those of the study."""
    prompt: str | dict[str, str] = Field({})
    """For a causal model or an endpoint: a template with `{source}`, or one for each direction. It may name
    `{source_language}` and `{target_language}`. By default an export's own, or else the study's."""
    chat_template: bool = True
    """Whether a causal model that has a chat template gets each prompt as a user's message."""
    decode: dict[str, Any] = Field({})
    """For a causal model or an endpoint: keys of `translation.decode` that differ for this system."""
    beam_size: int = Field(6, ge=1)
    """For an encoder-decoder: the width of its beam search."""
    prefix: dict[str, str] = Field({})
    """For an encoder-decoder: text to put before each source, by direction. By default it follows the model's
    family."""
    urls: dict[str, Annotated[str, Field(pattern=r"^https?://")]] = Field({})
    """Other addresses for JParaCrawl's archives, by file name. The checksums still apply."""
    checksums: dict[str, Sha256] = Field({})
    """Another SHA-256 to expect of a JParaCrawl archive, by file name. The table then says so."""

    def prompt_for(self, direction: str) -> str | None:
        return self.prompt if isinstance(self.prompt, str) else self.prompt.get(direction)

    def own_decode(self, common: Decode) -> Decode:
        # A search of its own replaces the study's, as beams and sampling exclude each other.
        search = {"beams", "temperature"} if self.decode.keys() & {"beams", "temperature"} else set()
        return Decode.model_validate(common.model_dump(exclude=search) | self.decode)

    def named_directions(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Yield each key that names directions, with those."""
        for key in ("model", "prompt", "prefix", "directions"):
            if isinstance(value := getattr(self, key), dict | list):
                yield key, list(value)
        yield from ((f"outputs.{name}", list(files)) for name, files in self.outputs.items())

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, value: object) -> object:
        return {"model": value} if isinstance(value, str) else endpoint_as_model(value)

    @field_validator("model", mode="before")
    @classmethod
    def _one_or_one_each(cls, value: object) -> object:
        if isinstance(value, list) or value == {}:
            raise ValueError("give one model, or a mapping from direction to model")
        if not isinstance(value, dict) or "endpoint" in value:
            return None if value is None else named_or_served(value)
        models = TypeAdapter(dict[str, Model]).validate_python(value)
        if len({isinstance(each, Endpoint) for each in models.values()}) > 1:
            raise ValueError("give endpoints for all directions, or for none")
        return models

    @field_validator("prompt", mode="before")
    @classmethod
    def _templates(cls, value: object) -> object:
        if isinstance(value, dict) and value == {"source": None}:
            raise ValueError('put it in quotes, as in "{source}", or YAML reads it as a mapping')
        if not all(
            isinstance(each, str) for each in (value.values() if isinstance(value, dict) else [value])
        ):
            raise ValueError("give a template, or a mapping from direction to template")
        if isinstance(value, dict):
            return {direction: own_prompt(str(each)) for direction, each in value.items()}
        return own_prompt(str(value))

    @field_validator("decode")
    @classmethod
    def _keys_of_decode(cls, value: dict[str, Any]) -> dict[str, Any]:
        Decode.model_validate(value)
        return value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.model) == any(self.outputs.values()):
            raise ValueError("give exactly one of `model`, `endpoint` and `outputs`")
        if not self.model and (others := self.model_fields_set - {"model", "outputs", "trust"}):
            raise ValueError(f"`{min(others)}` describes a model, so it needs `model`")
        if self.directions and isinstance(self.model, dict):
            raise ValueError("`model` names its directions already, so leave `directions` out")
        return self
