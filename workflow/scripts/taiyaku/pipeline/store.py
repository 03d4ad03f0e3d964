"""The store: finished work under a key that hashes all that made it.

An entry is `<key>/`, with `lock` and `recipe.json`, then `work/` and `partial/` while its stage runs, and
`done/` afterwards.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from taiyaku.data.links import link_files
from taiyaku.pipeline.locks import take
from taiyaku.pipeline.recipes import Recipe, key_of, write_json


def fresh_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def is_finished(store: Path, recipe: Recipe) -> bool:
    return (store / key_of(recipe) / "done").exists()


def entries(store: Path) -> Iterator[tuple[Path, Recipe]]:
    """Yield the folder and recipe of all work that was begun."""
    return ((path.parent, json.loads(path.read_bytes())) for path in sorted(store.glob("*/recipe.json")))


def _seal(path: Path) -> None:
    # Checkpoints go once the entry is done, so its files must be on disk before then.
    with path.open("rb") as file:
        os.fsync(file.fileno())
    # Outputs are hard links, so an edit to one of them would change the entry under its key.
    path.chmod(0o444)


def finish(store: Path, recipe: Recipe, make: Callable[[Path, Path], None]) -> bool:
    """Call `make(folder, work)` unless the recipe's entry is finished, and return whether it was."""
    entry = store / key_of(recipe)
    done, work = entry / "done", entry / "work"
    with take(entry / "lock"):
        found = done.exists()
        if not found:
            write_json(entry / "recipe.json", recipe)
            work.mkdir(exist_ok=True)
            partial = fresh_folder(entry / "partial")
            try:
                make(partial, work)
            except BaseException:
                # On a full disk, a half-written model is what leaves no room to try again.
                shutil.rmtree(partial, ignore_errors=True)
                raise
            for name in files_in(partial):
                _seal(partial / name)
            partial.rename(done)
        shutil.rmtree(work, ignore_errors=True)
    return found


def obtain(store: Path, recipe: Recipe, make: Callable[[Path, Path], None], out: Path) -> bool:
    """Finish the entry and link its files into `out`. Return whether it was finished already."""
    found = finish(store, recipe, make)
    done = store / key_of(recipe) / "done"
    link_files(done, files_in(done), out)
    return found
