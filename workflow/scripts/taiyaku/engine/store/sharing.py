"""Finished work that lies under another study, or under another key, and need not be done again.

It is linked into the borrower's own store, so that each study stays whole when the other is moved or deleted.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.data.digests import NOTES, link_files
from taiyaku.engine.store.entries import entries, entry_of, finish, is_usable
from taiyaku.engine.store.recipes import RECIPE_FIELDS, Recipe, files_in, key_of, read_json, write_json

_NAMING_THE_BASE = (NOTES, "adapter_config.json")


class Loan(NamedTuple):
    entry: Path
    record: Recipe
    moves: bool
    """It is an adapter whose base lay at another path, as when a sweep's winner becomes the config's own."""


@cache
def other_stores(store: Path) -> list[Path]:
    folder = store.parent.parent
    if folder.name != "results":
        return []
    return [
        each
        for each in sorted(folder.glob("*/store/"))
        if each != store and os.access(each, os.R_OK | os.X_OK)
    ]


def _base_path(recipe: Recipe) -> str | None:
    return adapter["base"] if (adapter := recipe["settings"].get("adapter")) else None


def placeless_key(recipe: Recipe) -> str:
    """Leave out where an adapter's base lies. What the base holds is among the inputs."""
    settings = recipe["settings"]
    return key_of(
        recipe | {"settings": settings | {"adapter": settings["adapter"] | {"base": ""}}}
        if _base_path(recipe)
        else recipe
    )


@cache
def _adapters(store: Path) -> list[tuple[str, Path]]:
    with suppress(OSError):
        return [(placeless_key(recipe), entry) for entry, recipe in entries(store) if _base_path(recipe)]
    return []


def _candidates(store: Path, recipe: Recipe) -> Iterator[Path]:
    for other in other_stores(store):
        with suppress(OSError):
            yield entry_of(other, recipe)
    for each in [store, *other_stores(store)] if _base_path(recipe) else []:
        wanted = placeless_key(recipe)
        yield from (entry for key, entry in _adapters(each) if key == wanted)


def find_loan(store: Path, recipe: Recipe) -> Loan | None:
    """Return another entry that holds this work whole, unless the job's own does."""
    for entry in _candidates(store, recipe):
        with suppress(OSError):
            record = read_json(entry / "done" / RECORD)
            # Adopting what other code made was a choice for that study alone.
            if (
                record
                and record["format_version"] <= FORMAT_VERSION
                and (entry.parent == store or "adopted_from" not in record)
            ):
                if is_usable(entry_of(store, recipe)):
                    return None
                if is_usable(entry):
                    return Loan(entry, record, _base_path(record) != _base_path(recipe))
    return None


def _link(loan: Loan, recipe: Recipe, names: list[Path], folder: Path, work: Path) -> None:
    link_files(loan.entry / "done", names, folder)
    if loan.moves:
        # An adapter on top of another names the base of both, which has not moved and is left as it is.
        old, new = (json.dumps(_base_path(each)) for each in (loan.record, recipe))
        for path in (folder / name for name in _NAMING_THE_BASE):
            text = path.read_text(encoding="utf-8")
            path.unlink()
            path.write_text(text.replace(old, new), encoding="utf-8")
        write_json(folder / RECORD, loan.record | recipe | {"key": key_of(recipe)})


def borrow(store: Path, recipe: Recipe) -> Path | None:
    """Return the study that the work was taken from, if any."""
    if not (loan := find_loan(store, recipe)):
        return None
    # The lender is not locked. If it frees the entry meanwhile, a file is missed and the job does the work.
    with suppress(FileNotFoundError):
        names = files_in(loan.entry / "done")
        if is_usable(loan.entry):
            made_by = recipe if loan.moves else {name: loan.record[name] for name in RECIPE_FIELDS}
            entry = store / (key_of(recipe) if loan.moves else loan.entry.name)
            finish(entry, made_by, partial(_link, loan, recipe, names))
            return loan.entry.parent.parent
    return None
