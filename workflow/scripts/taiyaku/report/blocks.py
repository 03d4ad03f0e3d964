"""What the report is made of, with users' text as lines in which nothing acts on what surrounds it.

A module that adds to the report has a function `sections(run: FinishedRun) -> list[Section]`, which returns
nothing for a study that did not run. Every string here is plain text, never markup: each writer escapes it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

LONGEST_QUOTE = 400

# Controls, the marks that turn the direction of the text after them, and what is no character.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

if TYPE_CHECKING:
    import matplotlib.figure

    from taiyaku.report.explorer import ItemSet
    from taiyaku.stats.verdicts import Verdict


def visible(text: str) -> str:
    line = re.sub(r"[ \t\r\n\u2028\u2029]+", " ", text).strip(" ")
    return _UNSEEN.sub(lambda match: f"[U+{ord(match[0]):04X}]", line)


def quoted(text: str) -> str:
    """Shorten a sentence or passage for a table's cell."""
    if not text.strip():
        return "(empty)"
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]} […]"


def file_name(*parts: str) -> str:
    """Join words into a name for a table or figure, as in `scores.bleu.en-ja`."""
    return ".".join(re.sub(r"[^A-Za-z0-9_.-]+", "-", part).strip(".-") or "x" for part in parts)


def _check_name(name: str) -> None:
    if name != file_name(name):
        raise ValueError(f"{name!r} cannot name a file; make it with file_name()")


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Words in bold before the text."""


@dataclass(frozen=True)
class Note:
    """A remark in small print, or a warning in a box."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """The number at full precision, which the TSV holds in place of the text."""
    bold: bool = False
    underline: bool = False
    star: bool = False
    verdict: "Verdict | None" = None
    """Colours the cell. The text must say it too."""
    language: str | None = None
    """For a sentence: its language code, which picks the form of Han characters."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files, unique in the report."""
    caption: str
    header: Sequence[str]
    """Distinct names, as they are also the TSV's columns."""
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = ()
    text_columns: int = 1
    """How many columns, from the left, hold words. The rest hold numbers, and are set to the right."""
    folded: bool = False
    """The page shows only the caption until the reader opens it. A very long table is always folded."""
    as_list: bool = False
    """The page shows each row as an entry. Its cells are a statement, a verdict, a sentence, and details."""

    def __post_init__(self) -> None:
        _check_name(self.name)
        if len(set(self.header)) != len(self.header):
            raise ValueError(f"table {self.name} has two columns of one name")
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"table {self.name} has a row that is not as long as its header")

    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its files, unique in the report."""
    caption: str
    alt: str
    """What it shows, for a reader who cannot see it."""
    figure: "matplotlib.figure.Figure"
    """From `figures.new_figure`."""
    folded: bool = False

    def __post_init__(self) -> None:
        _check_name(self.name)


@dataclass(frozen=True)
class Explorer:
    """Items for the reader to sort, filter and search. Only the page has it."""

    name: str
    set_word: str
    """What its menu calls a set."""
    system_word: str
    """The same for the two that are compared, if its sets have any."""
    sets: Sequence["ItemSet"]
    note: str


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. The outermost sections make the table of contents."""

    title: str
    blocks: Sequence["Block"]
    folded: bool = False
    """An inner section shows only its title until the reader opens it."""

    def walk(self) -> Iterator["Block"]:
        """Yield every block under the heading, those of inner sections included."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()


Block = Paragraph | Note | Bullets | Table | Figure | Explorer | Section
