"""One system's translations of one test set in one direction, as every kind of system writes them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts
from taiyaku.data.corpus import Pair, read_direction, read_pairs
from taiyaku.data.digests import PLAIN_TEXT

SEGMENTS = "segments.jsonl"


class Translation(NamedTuple):
    raw: str
    hypothesis: str
    truncated: bool


def read_test_set(folder: Path, direction: str, dev: bool = False) -> list[Pair]:
    """A `dev` set that was written for one direction serves the other too, as it only has to rank systems."""
    languages = language_pair(direction)
    pairs = read_direction(folder, *languages) or (list(read_pairs(folder, languages)) if dev else [])
    if not pairs:
        raise UserError(f"{folder} has no segment for {direction}")
    return pairs


def write_segments(
    pairs: Sequence[Pair], translations: Sequence[Translation], folder: Path, *, decoded: bool = True
) -> Facts:
    """Outputs that were not `decoded` here do not say whether they were cut off."""
    unknown = {} if decoded else {"truncated": None}
    with (folder / SEGMENTS).open("w", encoding="utf-8") as file:
        for pair, translation in zip(pairs, translations, strict=True):
            segment = {"source": pair.first, "reference": pair.second, "document": pair.document}
            file.write(json.dumps(segment | translation._asdict() | unknown, ensure_ascii=False) + "\n")
    return {"segments": len(pairs), "truncated": sum(each.truncated for each in translations)}


def write_plain_text(folder: Path) -> None:
    """Write the hypotheses one to a line, as other tools read them."""
    segments = map(json.loads, (folder / SEGMENTS).read_bytes().splitlines())
    lines = (" ".join(segment["hypothesis"].splitlines()) + "\n" for segment in segments)
    (folder / PLAIN_TEXT).write_text("".join(lines), encoding="utf-8")
