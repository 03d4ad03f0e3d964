"""The named sets of instances, as catalogue.yaml lists them."""

from functools import cache
from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.datasets import Column
from taiyaku.data.download import RemoteFile

Layout = Literal["table", "squad", "multils", "chinese-ls", "chinese-ls-as-csv"]


class Subset(Settings):
    """The authors' draw, made apart for each value of the file's label column."""

    counts: dict[str, int] = Field({})
    """Values of which so many rows are drawn first. Drawing all of them still changes their order."""
    test_share: float | None = None
    """The share of the remaining rows that is then kept."""


class Copy(Settings):
    name: str
    sha256: str
    layout: Layout
    note: str
    size: int | None = None
    """Its number of instances, if it is an excerpt."""


class Entry(Settings):
    language: str
    fields: list[str]
    layout: Layout
    licence: str
    credit: str
    file: RemoteFile | None = None
    shipped: str | None = None
    """In place of `file`: a path inside this package."""
    copies: list[Copy] = Field([])
    columns: dict[str, Column] = Field({})
    labels: dict[str, str | None] = Field({})
    """The label that each value of the label column stands for, or None if its rows are left out."""
    subset: Subset | None = None
    size: int | None = None
    note: str | None = None


@cache
def catalogue() -> dict[str, Entry]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {name: Entry.model_validate(entry) for name, entry in listed.items()}
