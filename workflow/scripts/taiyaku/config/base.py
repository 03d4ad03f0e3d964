"""What all settings share: strictness, names, language codes and templates."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from taiyaku.config.errors import UserError

VARIANT = "+"
"""In the name of a system or a folder, it comes before each varied value and before a seed."""


OTHERS = "xx"
"""In a direction, it stands for every language but the hub."""


def _not_a_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"YAML read this as {value}, but a number is needed")
    return value


class Settings(BaseModel):
    """Immutable settings in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _a_number_as_typed(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if annotation in (int, int | None) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d{1,2}", str(value)):
            return float(str(value))  # such as 1e4, which a whole number's own parser refuses
        return _not_a_truth_value(value) if annotation in (int, float, int | None, float | None) else value


def _language(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[a-z]{2,3}(_[A-Za-z0-9]{2,8})*", value):
        raise ValueError(f"{value!r} is not a language code; write it like en, ja or pt_BR")
    return value


def _name(value: object) -> str:
    value = str(value).lower() if isinstance(value, bool) else value
    # Names become folders and wildcards, and a dot joins a format to a tuning.
    if not isinstance(value, str | int) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", str(value)):
        raise ValueError(f"{value!r} is not a usable name; use up to 64 ASCII letters, digits, - and _")
    return str(value)


Language = Annotated[str, BeforeValidator(_language)]
Name = Annotated[str, BeforeValidator(_name)]
WholeNumber = Annotated[int, BeforeValidator(_not_a_truth_value)]
"""For a number inside a list, a mapping or a union, where `Settings` does not look."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def placeholders(template: str) -> list[str]:
    """Return the names that stand in braces, in order."""
    return _PLACEHOLDER.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each {name} once. Other braces, such as JSON's, and braces inside the values stay text."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def language_pair(text: str) -> tuple[str, str]:
    """Split a direction such as en-ja."""
    codes = text.split("-")
    if len(codes) != 2 or codes[0] == codes[1]:
        raise UserError(
            f"{text!r} is not a language pair; write two different codes, as in en-ja or en-pt_BR"
        )
    try:
        return _language(codes[0]), _language(codes[1])
    except ValueError as error:
        raise UserError(str(error)) from None


def hub_directions(languages: Sequence[str]) -> list[str]:
    """Return those from and to the first language, language by language."""
    hub, *others = languages
    return [way for other in others for way in (f"{hub}-{other}", f"{other}-{hub}")]


def hub_sides(languages: Sequence[str]) -> dict[str, list[str]]:
    """Return the directions that `hub-xx` and `xx-hub` stand for."""
    every = hub_directions(languages)
    return dict(zip(hub_directions([languages[0], OTHERS]), (every[::2], every[1::2]), strict=True))


def without_secrets(value: Any) -> Any:
    """Take the password and query out of each address in a setting: results are made to be passed on."""
    if isinstance(value, dict):
        return {key: without_secrets(each) for key, each in value.items()}
    if isinstance(value, str):
        return re.sub(r"^(\w+://)(?:[^/]*@)?([^?#]*).*", r"\1\2", value, flags=re.DOTALL)
    return list(map(without_secrets, value)) if isinstance(value, list) else value


def _problem(details: Any) -> list[str]:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    path = path.removeprefix(".").removesuffix(".[key]")
    # An endpoint's keys are written in place of `model`, and checked under it.
    if len(details["loc"]) > 2 and details["loc"][-2] == "model" and "-" not in str(details["loc"][-1]):
        path = ".".join(path.rsplit(".model.", 1))
    if details["type"] == "extra_forbidden":
        message = "unknown key"
    elif details["type"] == "missing":
        message = "this key is required"
    elif details["type"] == "value_error":
        message = details["msg"].removeprefix("Value error, ")
    elif details["type"] in ("dict_type", "model_type"):
        message = f"Input should be a valid dictionary, as in {{key: value}}, not {details['input']!r:.60}"
    else:
        message = f"{details['msg']}, not {details['input']!r:.60}"
    return [f"{path}: " * bool(path) + line for line in message.split("\n")]


def problems(error: ValidationError) -> list[str]:
    """Put each problem on a line that starts with the full path of its key."""
    found = error.errors()
    # A list whose entries are all wrong also counts as too short.
    holders = {each["loc"][:depth] for each in found for depth in range(len(each["loc"]))}
    found = [each for each in found if each["type"] != "too_short" or each["loc"] not in holders]
    # A misspelt key also leaves the right one missing, and the misspelling is the cause.
    found.sort(key=lambda each: each["type"] != "extra_forbidden")
    return list(dict.fromkeys(line for each in found for line in _problem(each)))


def describe(error: ValidationError, start: str = "") -> str:
    return "\n".join(start + line for line in problems(error))


def seldom(default: Any) -> Any:
    """Declare a setting that is left out of what is stored while it has its default.

    Folders and stored work go by their settings, which a new key must not change for those who lack it.
    """
    return Field(default, exclude_if=lambda value: value == default)
