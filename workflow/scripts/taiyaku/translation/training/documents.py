"""The documents that a format's templates make of a row."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

from taiyaku.config.base import fill, placeholders
from taiyaku.config.pretraining import Share
from taiyaku.data.corpus import Row
from taiyaku.data.languages.codes import name_of


class Writer:
    """Writes the rows of one corpus in the way of one share."""

    def __init__(
        self, share: Share, languages: Sequence[str], hub: str, bare: Callable[[str], str], draw: Random
    ) -> None:
        """`bare` takes out of a template what the tokenizer adds itself."""
        self._languages, self._join, self._draw = languages, share.join, draw
        self._names = list(map(name_of, languages))
        self._templates = [(bare(template), set(placeholders(template))) for template in share.templates]
        self._is_forward = share.direction.startswith(f"{hub}-") if share.direction else None

    def _ordered(self, places: Sequence[int]) -> Sequence[int]:
        if self._is_forward is None:
            return self._draw.sample(places, len(places))
        return places if self._is_forward else places[::-1]

    def _of_pairs(self, template: str, row: Row) -> Iterator[str]:
        for link in row.links:
            values = {}
            for role, place in zip(("source", "target"), self._ordered(link), strict=True):
                values[role] = row.sides[place] or ""
                values[f"{role}_language"], values[f"{role}_code"] = (
                    self._names[place],
                    self._languages[place],
                )
            yield fill(template, values)

    def _of_side(self, template: str, row: Row, place: int) -> str:
        values = {
            "text": row.sides[place] or "",
            "language": self._names[place],
            "code": self._languages[place],
        }
        return fill(template, values)

    def documents(self, row: Row) -> Iterator[str]:
        """Monolingual text stands as it is in every format."""
        present = [place for place, side in enumerate(row.sides) if side is not None]
        if len(present) == 1:
            yield from row.texts
            return
        for template, names in self._templates:
            if "source" in names or "target" in names:
                yield from self._of_pairs(template, row)
            elif "text" in names and self._join is None:
                yield from (self._of_side(template, row, place) for place in present)
            elif "text" in names:
                yield str(self._join).join(self._of_side(template, row, n) for n in self._ordered(present))
            elif names <= (sides := {self._languages[n]: row.sides[n] or "" for n in present}).keys():
                yield fill(template, sides)
