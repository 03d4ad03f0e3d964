"""Short names for systems that were given as paths."""

import os
import re
from collections import Counter
from collections.abc import Sequence

# A dot between digits belongs to a number, such as a learning rate.
_SEPARATOR = re.compile(r"([/#]|(?<!\d)\.|\.(?!\d))")


def _shared(rows: Sequence[Sequence[str]]) -> int:
    """Count the words and separators that all start with. Each keeps a word."""
    same = next((n for n, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1), None)
    most = min(map(len, rows)) - 1
    return min(most if same is None else same, most) // 2 * 2


def _told_apart(paths: Sequence[str]) -> list[str]:
    rows = [_SEPARATOR.split(path) for path in paths]
    end = _shared([row[::-1] for row in rows])
    rows = [row[: len(row) - end] for row in rows]
    start = _shared(rows)
    parts = ["".join(row[start:]).split("/") for row in rows]
    for count in range(1, max(map(len, parts)) + 1):
        names = ["/".join(each[-count:]) for each in parts]
        if len(set(names)) == len(names) and all(names):
            return names
    return list(paths)


def short_names(paths: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Return the shortest part of each path that tells it from the others. No two are alike, or `taken`."""
    whole = [os.path.abspath(path) for path in paths]  # noqa: PTH100, as a link keeps the name that was typed
    distinct = list(dict.fromkeys(whole))
    short = _told_apart(distinct) if len(distinct) > 1 else [each.rpartition("/")[2] for each in distinct]
    names, seen = [], Counter(taken)
    for name in (short[distinct.index(path)] for path in whole):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
