"""A direction's prompt template, the text that it puts before an answer, and the answer in an output."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import langcodes
import yaml

from taiyaku.config.base import fill, placeholders
from taiyaku.config.errors import UserError


def prompt_template(source: str, target: str, configured: Mapping[str, str]) -> str:
    """Return a template with {source} and {target}, in the source language where there is one."""
    if f"{source}-{target}" in configured:
        return configured[f"{source}-{target}"]
    return _default_template(source, target)


@cache
def _default_template(source: str, target: str) -> str:
    templates = yaml.safe_load(files("taiyaku.models").joinpath("prompts.yaml").read_bytes())
    spoken = str(langcodes.get(source).language) if langcodes.tag_is_valid(source) else ""
    spoken = spoken if spoken in templates else next(iter(templates))
    return with_language_names(templates[spoken], source, target, spoken)


def with_language_names(template: str, source: str, target: str, spoken: str = "en") -> str:
    codes = {"source_language": source, "target_language": target}
    codes = {role: code for role, code in codes.items() if role in placeholders(template)}
    for code in codes.values():
        if not langcodes.tag_is_valid(code):
            raise UserError(
                f"translation.prompts: {code} has no known name, so write a prompt for {source}-{target}"
            )
    return fill(template, {role: langcodes.get(code).display_name(spoken) for role, code in codes.items()})


def split_template(template: str) -> tuple[str, str]:
    """Return the prompt's template, and the spaces that start the answer.

    Tokenizers join a space to the word after it, so a prompt that ended in one would end in a token that
    never stands there in running text.
    """
    before = template.removesuffix("{target}")
    prompt = before.rstrip(" ")
    return prompt, before[len(prompt) :]


def render_prompt(template: str, source: str) -> str:
    return fill(split_template(template)[0], {"source": source})


def filled_lines(raw: str) -> list[str]:
    return [line.strip() for line in raw.replace("\r", "\n").split("\n") if line.strip()]


def extract_answer(raw: str) -> str:
    """Return the first line that holds text."""
    return next(iter(filled_lines(raw)), "")


def one_line(text: str) -> str:
    """Join a segment's lines, as a prompt gives each side one line and an answer ends with its own."""
    return " ".join(filter(None, text.replace("\r", "\n").split("\n")))
