"""Set the papers' published numbers beside measured ones, and say where the settings are not comparable."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import BaseModel

from taiyaku.config.datasets import DataSet
from taiyaku.config.study import Study, parse_study
from taiyaku.report.blocks import Block, Cell, Note, Paragraph, Section, Table

# Luck, rounding, and how the work is split or fetched.
_IMMATERIAL = {"seed", "shots_seed", "precision", "evaluations", "shards", "urls"}


class Paper(NamedTuple):
    citation: str
    setup: Study
    """Kept apart from the preset, which users edit."""
    numbers: dict[str, Any]


@cache
def read_paper(name: str) -> Paper:
    content = yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_bytes())
    return Paper(content["citation"], parse_study({"name": name} | content["setup"]), content["numbers"])


class Gap(NamedTuple):
    setting: str
    here: str
    there: str


def _plain(value: object) -> object:
    if isinstance(value, DataSet):
        # A set's own `decontaminate` acts only through the study's, which is compared.
        keys = value.model_dump(mode="json", exclude_defaults=True, exclude=_IMMATERIAL | {"decontaminate"})
        return ", ".join(
            str(each) if key == "name" else f"{key}: {_text(each)}" for key, each in keys.items()
        )
    if isinstance(value, BaseModel):
        return {key: _plain(each) for key, each in value if key not in _IMMATERIAL}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _text(value: object) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def gaps(setting: str, here: object, there: object, ignore: Collection[str] = ()) -> list[Gap]:
    """Compare key by key, so that a key which is added to the config is compared too."""
    ours, theirs = _plain(here), _plain(there)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        keys = [key for key in ours | theirs if key not in ignore]
        return [gap for key in keys for gap in gaps(f"{setting}.{key}", ours.get(key), theirs.get(key))]
    return [] if ours == theirs else [Gap(setting, _text(ours), _text(theirs))]


class Published(NamedTuple):
    value: float
    gaps: Sequence[Gap]


Lookup = Callable[..., Mapping[str, Published]]
"""From the words that start a row to the published numbers, by column."""


def _source(numbers: Mapping[str, Published]) -> str:
    apart = [column for column, number in numbers.items() if number.gaps]
    if not apart:
        return "published"
    return "published, not comparable" + ("" if len(apart) == len(numbers) else f" for {', '.join(apart)}")


class Beside:
    """One paper's tables beside the run's."""

    def __init__(self, name: str, citation: str) -> None:
        self._name, self._citation = name, citation
        self._tables: list[Table] = []
        self._gaps: dict[Gap, None] = {}

    def add(self, measured: Table, where: str, lookup: Lookup, decimals: int) -> None:
        """Put a published row under each row of `measured` that has one. `where` names the paper's table."""
        width = measured.text_columns
        pairs = [
            (row, found)
            for row in measured.cells()
            if (found := lookup(*(cell.text for cell in row[:width])))
        ]
        if not pairs:
            return
        columns = list(
            dict.fromkeys([*measured.header[width:], *(name for _, found in pairs for name in found)])
        )
        lines: list[list[Cell | str]] = []
        for row, found in pairs:
            ours = [Cell(cell.text, cell.value) for cell in row[width:]]
            lines.append([*row[:width], "measured", *ours, *[""] * (len(columns) - len(ours))])
            theirs = {name: Cell(f"{each.value:.{decimals}f}", each.value) for name, each in found.items()}
            lines.append([*row[:width], _source(found), *(theirs.get(name, "") for name in columns)])
            self._gaps |= {gap: None for each in found.values() for gap in each.gaps}
        self._tables.append(
            Table(
                f"published.{measured.name}",
                f"{measured.caption}: measured and published",
                [*measured.header[:width], "Source of numbers", *columns],
                lines,
                [f"The published numbers are from {where} of {self._citation}."],
                width + 1,
                folded=all(each.gaps for _, found in pairs for each in found.values()),
            )
        )

    def sections(self, caveat: str) -> list[Section]:
        if not self._tables:
            return []
        blocks: list[Block] = [Paragraph(f"The published numbers are those of {self._citation}. {caveat}")]
        if self._gaps:
            blocks += [
                Note(
                    "This run departs from the paper. The tables mark which numbers are not comparable.",
                    warning=True,
                ),
                Table(
                    f"published.{self._name}.differences",
                    "Where this run departs from the paper",
                    ["Setting", "This run", "The paper's setup"],
                    list(self._gaps),
                    text_columns=3,
                    folded=len(self._gaps) > 8,
                ),
            ]
        return [Section("Beside the published numbers", [*blocks, *self._tables])]
