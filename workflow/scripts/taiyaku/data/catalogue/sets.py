"""The named parallel sets, as catalogue.yaml lists them."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from taiyaku.config.base import Settings
from taiyaku.data.download import RemoteFile

Layout = Literal["table", "aligned", "dialogues", "tmx", "fields", "sgml", "wmt-xml", "synthetic"]
GeneratedPart = Literal["corpus", "finetune", "dev", "test"]


class Reading(Settings):
    """How some files give one run of pairs."""

    layout: Layout
    members: tuple[str, ...] = ()
    """If the file is an archive: what to read from it."""
    fields: tuple[str, ...] = ()
    """For the layout `fields`: what each column of a line holds. Two of them are language codes."""
    separator: str = "\t"
    direction: str | None = None
    generated: GeneratedPart | None = None
    size: int | None = None
    """The number of pairs that there must be."""
    size_confirmed: bool = True


class EntryPart(Reading):
    files: tuple[str, ...] = ()


class Entry(Settings):
    languages: tuple[str, str]
    licence: str
    credit: str
    parts: tuple[EntryPart, ...]


class Catalogue(Settings):
    sets: dict[str, Entry]
    files: dict[str, RemoteFile]


def _registered(name: str) -> Any:
    from sacrebleu.dataset import DATASETS

    return DATASETS[name]


def _file(name: str, sacrebleu: str | None = None, **fields: str) -> RemoteFile:
    if sacrebleu:
        [fields["url"]], [fields["md5"]] = _registered(sacrebleu).data, _registered(sacrebleu).md5
    return RemoteFile(name=name, **fields)


def _part(languages: list[str], sacrebleu: tuple[str, str] | None = None, **fields: Any) -> EntryPart:
    if sacrebleu:
        name, direction = sacrebleu
        # The registry lists the source first, and writes a column of a table as 2:path.
        members = list(dict.fromkeys(path.split(":")[-1] for path in _registered(name).langpairs[direction]))
        fields["members"] = members if direction == "-".join(languages) else members[::-1]
    return EntryPart(**fields)


@cache
def catalogue() -> Catalogue:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    sets = {
        name: entry | {"parts": [_part(entry["languages"], **part) for part in entry["parts"]]}
        for name, entry in listed["sets"].items()
    }
    return Catalogue(sets=sets, files={name: _file(name, **each) for name, each in listed["files"].items()})
