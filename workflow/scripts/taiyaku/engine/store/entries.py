"""The store: finished work under a key that hashes all that made it.

An entry is `<key>/`, with `lock` and `recipe.json`, then `work/` and `partial/` while its stage runs, and
`done/` and `manifest.json` afterwards. `output/` is an output that has left the results (see outputs.py).
"""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from taiyaku.config.stage import RECORD
from taiyaku.data.digests import digest_path, link_files
from taiyaku.engine.locks import take
from taiyaku.engine.store.first_release import damaged_without_manifest, in_present_terms
from taiyaku.engine.store.recipes import (
    PRECISIONS,
    Recipe,
    damaged_files,
    files_in,
    key_of,
    manifest_of,
    outcome_path,
    read_json,
    with_precision,
    write_json,
)

_MANIFEST = "manifest.json"


def fresh_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def entries(store: Path) -> Iterator[tuple[Path, Recipe]]:
    """Yield the folder and recipe of all work that was begun."""
    for entry in sorted(store.glob("*/")):
        if recipe := read_json(entry / "recipe.json") or read_json(entry / "done" / RECORD):
            yield entry, in_present_terms(recipe, store)


def outcomes(store: Path) -> Iterator[Recipe]:
    """Yield what every job so far has made, whether or not its output is still there."""
    noted = map(read_json, sorted((store / "outcomes").glob("*.json")))
    return (in_present_terms(outcome, store) for outcome in noted if outcome)


@cache
def _under_earlier_keys(store: Path) -> dict[str, Path]:
    """Map keys to the entries that lie under another: those of the first release, and adopted checkpoints."""
    found = {}
    # Where two Pythons began the same work, the entry that came further wins.
    for entry, recipe in sorted(entries(store), key=lambda each: progress(each[0])):
        # A checkpoint does not say what `auto` came to, and goes on in either precision.
        for precision in PRECISIONS if key_of(recipe) != entry.name else ():
            found[key_of(recipe | {"settings": with_precision(recipe["settings"], precision)})] = entry
    return found


def progress(entry: Path) -> tuple[bool, ...]:
    """Return what sorts entries by how far their work has come."""
    return tuple((entry / name).exists() for name in ("done", "work/checkpoint.safetensors", "work"))


def entry_of(store: Path, recipe: Recipe) -> Path:
    own = store / key_of(recipe)
    if (own / "done").exists() or not (earlier := _under_earlier_keys(store.absolute()).get(own.name)):
        return own
    return max(own, store / earlier.name, key=progress)


def has_work(entry: Path) -> bool:
    return (entry / "done").exists() or (entry / "work").exists()


def digest_of(entry: Path) -> str | None:
    """Return the digest that the entry's files had when they were made."""
    note = read_json(entry / _MANIFEST) or read_json(outcome_path(entry.parent, entry.name))
    return note["digest"] if note else None


def damage(entry: Path) -> list[Path]:
    """Return the files of a finished entry that are no longer as they were made."""
    if not (entry / "done").exists():
        return []
    manifest = read_json(entry / _MANIFEST)
    return damaged_files(entry / "done", manifest["files"]) if manifest else damaged_without_manifest(entry)


def is_usable(entry: Path) -> bool:
    return (entry / "done").exists() and not damage(entry)


def refile(entry: Path, recipe: Recipe) -> None:
    """Let the entry's checkpoints serve another recipe, where they lie."""
    write_json(entry / "recipe.json", recipe)
    _under_earlier_keys.cache_clear()


def discard(entry: Path) -> None:
    # Removing files takes time, and an entry that lacks some must never pass for finished.
    if (entry / "done").exists():
        (entry / "done").rename(fresh_folder(entry / "freed"))
        shutil.rmtree(entry / "freed")
    (entry / _MANIFEST).unlink(missing_ok=True)


def _seal(path: Path, mode: int) -> None:
    # Checkpoints go once the entry is done, so its files must be on disk before then.
    with path.open("rb") as file:
        os.fsync(file.fileno())
    # Outputs are hard links, so an edit to one of them would change the entry under its key.
    path.chmod(mode & 0o444)


def _note_manifest(entry: Path, folder: Path) -> None:
    write_json(entry / _MANIFEST, {"digest": digest_path(folder), "files": manifest_of(folder)})


def finish(entry: Path, recipe: Recipe, make: Callable[[Path, Path], None]) -> bool:
    """Call `make(folder, work)` unless the entry is finished and whole, and return whether it was."""
    done, work = entry / "done", entry / "work"
    with take(entry / "lock"):
        if damage(entry):
            discard(entry)
        found = done.exists()
        if not found:
            write_json(entry / "recipe.json", recipe)
            work.mkdir(exist_ok=True)
            partial = fresh_folder(entry / "partial")
            try:
                make(partial, work)
                for name in files_in(partial):
                    # The new folder's mode is what the umask allows. safetensors' own is for the owner alone.
                    _seal(partial / name, partial.stat().st_mode)
                _note_manifest(entry, partial)
            except BaseException:
                # On a full disk, a half-written model is what leaves no room to try again.
                shutil.rmtree(partial, ignore_errors=True)
                raise
            partial.rename(done)
            if key_of(in_present_terms(recipe, entry.parent)) != entry.name:
                _under_earlier_keys.cache_clear()
        elif not read_json(entry / _MANIFEST):
            _note_manifest(entry, done)
        shutil.rmtree(work, ignore_errors=True)
    return found


def obtain(entry: Path, recipe: Recipe, make: Callable[[Path, Path], None], out: Path) -> bool:
    """Finish the entry and link its files into `out`. Return whether it was finished already."""
    found = finish(entry, recipe, make)
    link_files(entry / "done", files_in(entry / "done"), out)
    return found
