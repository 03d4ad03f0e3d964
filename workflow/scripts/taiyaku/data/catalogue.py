"""The named parallel sets, as catalogue.yaml lists them."""

from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from taiyaku.config.base import Settings
from taiyaku.data.download import RemoteFile

Layout = Literal["table", "aligned", "dialogues", "tmx", "synthetic"]
GeneratedPart = Literal["corpus", "finetune", "dev", "test"]


class EntryPart(Settings):
    layout: Layout
    files: tuple[str, ...] = ()
    direction: str | None = None
    generated: GeneratedPart | None = None


class Entry(Settings):
    languages: tuple[str, str]
    licence: str
    credit: str
    parts: tuple[EntryPart, ...]


class Catalogue(Settings):
    sets: dict[str, Entry]
    files: dict[str, RemoteFile]


@cache
def catalogue() -> Catalogue:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    files = {name: RemoteFile(name=name, **fields) for name, fields in listed["files"].items()}
    return Catalogue(sets=listed["sets"], files=files)
