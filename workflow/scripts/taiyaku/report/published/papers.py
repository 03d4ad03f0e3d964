"""The papers' published numbers, and the settings that they belong to."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from taiyaku.config.study import Study, parse_study


class Paper(NamedTuple):
    citation: str
    setup: Study
    """Kept apart from the preset, which users edit."""
    numbers: dict[str, Any]


@cache
def read_paper(name: str) -> Paper:
    content = yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_bytes())
    return Paper(content["citation"], parse_study({"name": name} | content["setup"]), content["numbers"])
