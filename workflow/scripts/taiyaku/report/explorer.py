"""What the page's explorer is given: sets of items, each with some systems' outputs, packed and sampled."""

import base64
import gzip
import json
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean

from taiyaku.report.blocks import visible

MOST_CHARACTERS = 6_000_000
"""Of text in one explorer, which makes about 3 MB of the page."""
LONGEST_TEXT = 2000
FEWEST_ITEMS = 20
_LEAST_WEIGHT = 60


def _shown(text: str) -> str:
    return visible(text[:LONGEST_TEXT]) + " […]" * (len(text) > LONGEST_TEXT)


@dataclass
class Text:
    label: str
    language: str | None
    text: str
    expected: bool = False
    """It is a reference, or a right answer."""


@dataclass
class Item:
    name: str
    texts: Sequence[Text]
    tags: Sequence[str] = ()
    score: float | None = None
    """Its own, in a set without systems."""


@dataclass
class Output:
    text: str
    score: float
    tags: Sequence[str] = ()
    """Its faults."""


@dataclass
class Outputs:
    name: str
    outputs: Sequence[Output]
    """One for each item."""


@dataclass
class ItemSet:
    title: str
    metric: str
    items: Sequence[Item]
    systems: Sequence[Outputs] = ()
    language: str | None = None
    """That of the outputs."""
    contrasted: Sequence[str] = ()
    """The two systems to start with."""
    note: str = ""
    decimals: int = 1

    def packed(self) -> str:
        items = [
            asdict(replace(item, texts=[replace(each, text=_shown(each.text)) for each in item.texts]))
            | {"length": max(len(each.text) for each in item.texts if not each.expected)}
            for item in self.items
        ]
        systems = [
            {
                "name": visible(system.name),
                "outputs": [
                    {"text": _shown(each.text), "score": round(each.score, 2), "tags": each.tags}
                    for each in system.outputs
                ],
            }
            for system in self.systems
        ]
        content = vars(self) | {"items": items, "systems": systems}
        written = json.dumps(content, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        return base64.b64encode(gzip.compress(written.encode(errors="replace"), 6, mtime=0)).decode()


def sample(texts: Sequence[str], systems: int, sets: int) -> tuple[list[int], str]:
    """Return the places of the items that fit this set's share of the page, and words on any that do not.

    `texts` are as long as the outputs are expected to be. The draw ignores scores, so its counts are fair.
    """
    length = max(_LEAST_WEIGHT, fmean(min(len(text), LONGEST_TEXT) for text in texts))
    size = max(FEWEST_ITEMS, int(MOST_CHARACTERS / sets / (systems + 2) / length))
    if size >= len(texts):
        return list(range(len(texts))), ""
    note = f"This is a random sample of {size:,} of the set's {len(texts):,}, which may miss rare faults."
    return sorted(random.Random(0).sample(range(len(texts)), size)), note
