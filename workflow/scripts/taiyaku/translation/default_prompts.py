"""The prompt of a direction for which the config gives none."""

from collections.abc import Mapping
from importlib.resources import files

import langcodes
import yaml

from taiyaku.config.base import fill
from taiyaku.config.errors import UserError


def prompt_template(source: str, target: str, configured: Mapping[str, str]) -> str:
    """Return a template with {source} and {target}, in the source language where there is one."""
    if f"{source}-{target}" in configured:
        return configured[f"{source}-{target}"]
    templates = yaml.safe_load(files("taiyaku.translation").joinpath("prompts.yaml").read_bytes())
    codes = {"source_language": source, "target_language": target}
    for code in codes.values():
        if not langcodes.tag_is_valid(code):
            raise UserError(
                f"translation.prompts: {code} has no known name, so write a prompt for {source}-{target}"
            )
    spoken = str(langcodes.get(source).language)
    spoken = spoken if spoken in templates else next(iter(templates))
    return fill(
        templates[spoken], {role: langcodes.get(code).display_name(spoken) for role, code in codes.items()}
    )
