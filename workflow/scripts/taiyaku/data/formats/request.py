"""What a reader of parallel text is asked for, and what it hands out for one side."""

import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from taiyaku.config.datasets import Column
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.languages.codes import agrees, check_variety

Warn = Callable[[str], None]
Skip = Callable[[str], None]
"""Called with the reason, once for each row or unit that is no pair."""
Role = Literal["source", "reference", "hypothesis"]

COLUMNS_SETTING = "`columns` (--columns)"
EMPTY_ROW, UNTRANSLATED, OTHER_LANGUAGES = "empty_row", "untranslated", "other_languages"


def uncounted(_reason: str) -> None:
    """Let a skipped row pass."""


class OtherLanguages(UserError):
    """A whole file is for another pair."""


class Segment(NamedTuple):
    """One side of a pair."""

    text: str
    document: str | None = None
    others: Sequence[str] = ()
    """Further references. A blank one is missing."""
    source: str | None = None
    """What it translates, if its file says."""


class PairRequest(NamedTuple):
    """Asks for every `Pair` of a file, with its sides in the order of `languages`."""

    text: Text
    languages: Sequence[str]
    columns: Sequence[Sequence[Column]] | None = None
    """What the file calls each language, if the user has said. Several are several references."""
    complete: bool = True
    """A row that lacks a side is an error. Otherwise that side is empty."""
    warn: Warn = warnings.warn
    skip: Skip = uncounted
    sheet: str | None = None
    documents: bool = True
    """Whether a table's column of document ids is wanted."""
    role: Role | None = None
    """The only side that is wanted, if the other has a file of its own."""
    system: str | None = None
    """Whose outputs are wanted, of a file with several systems or columns."""
    cells: Sequence[str] = ()
    """What each column holds, where the catalogue says it in place of a header."""
    separator: str = "\t"
    """What stands between those."""

    @property
    def path(self) -> Path:
        return self.text.path

    @property
    def keeps_untranslated(self) -> bool:
        """A source needs no translation, and a system's missing one is an empty output."""
        return self.role in ("source", "hypothesis")

    @property
    def labels(self) -> list[str]:
        """The language tags to look for."""
        return [str(named[0]) for named in self.columns] if self.columns else list(self.languages)

    def is_reversed(self, source: str | None, target: str | None) -> bool | None:
        """Place the two languages that a file names. Return None if they are not the ones asked for."""
        for reverse in (False, True):
            wanted = self.labels[::-1] if reverse else self.labels
            if all(
                not label or agrees(code, label) for code, label in zip(wanted, (source, target), strict=True)
            ):
                return reverse
        return None

    def lacks_languages(self, found: Collection[str]) -> OtherLanguages:
        """`found` are the file's own, each as a tag or as `source to target`."""
        return OtherLanguages(
            f"{self.text} has no {' and '.join(self.labels)} text, only {', '.join(sorted(found))}; "
            "check the language codes"
        )

    def check_label(self, side: int, label: str | None) -> None:
        """Refuse a file of one side that says it is in another language."""
        code = self.languages[side]
        check_variety(code, label, str(self.text))
        if label and not agrees(code, label):
            raise UserError(f"{self.text} says that it is in {label}, but it is given for {code}")


def oriented(source: str, targets: Sequence[str], document: str | None, reverse: bool) -> Pair:
    first, *others = targets or [""]
    pair = Pair(source, first, document, second_others=tuple(others))
    return pair.turned() if reverse else pair
