"""Studies in one results folder take finished work from each other's stores.

It is linked into the borrower's own store, so that each study stays whole when the other is moved or deleted.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.data.digests import link_files
from taiyaku.engine.store.entries import entry_of, finish, is_usable
from taiyaku.engine.store.recipes import RECIPE_FIELDS, Recipe, files_in, read_json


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


def lender(store: Path, recipe: Recipe) -> Path | None:
    """Return another study's entry that holds this work whole, unless the study's own does."""
    for other in other_stores(store):
        with suppress(OSError):
            entry = entry_of(other, recipe)
            record = read_json(entry / "done" / RECORD)
            # Adopting what other code made was a choice for that study alone.
            if record and record["format_version"] <= FORMAT_VERSION and "adopted_from" not in record:
                if is_usable(entry_of(store, recipe)):
                    return None
                if is_usable(entry):
                    return entry
    return None


def borrow(store: Path, recipe: Recipe) -> Path | None:
    """Return the study that the work was taken from, if any."""
    if not (entry := lender(store, recipe)):
        return None
    # The lender is not locked. If it frees the entry meanwhile, a file is missed and the job does the work.
    with suppress(FileNotFoundError):
        names, record = files_in(entry / "done"), read_json(entry / "done" / RECORD)
        if record and is_usable(entry):
            made_by = {name: record[name] for name in RECIPE_FIELDS}
            finish(store / entry.name, made_by, lambda folder, _: link_files(entry / "done", names, folder))
            return entry.parent.parent
    return None
