"""The outputs that lie in a results folder: their stamps, their state, and their way out into the store."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.base import VARIANT
from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.data.digests import MODEL_CARD, NOTES, PLAIN_TEXT, digest_path, link_files
from taiyaku.engine.request import Request
from taiyaku.engine.stages import stage_of
from taiyaku.engine.store.entries import finish, has_work, is_usable
from taiyaku.engine.store.first_release import cut_weights, has_log, in_present_terms
from taiyaku.engine.store.recipes import (
    RECIPE_FIELDS,
    STAMP,
    Recipe,
    damaged_files,
    files_in,
    is_as_listed,
    key_of,
    manifest_of,
    outcome_path,
    read_json,
    write_json,
)

SHELF = "output"
"""The folder of an entry that holds an output which has left the results."""
ADOPTED = "adopted"
"""The file beside it by which `taiyaku store adopt` marks an older version's data as chosen."""


class Output(NamedTuple):
    folder: Path
    stamp: Recipe
    """The outcome of its job, with its `place` in the results and the manifest of its `files`."""

    def published(self) -> list[Path]:
        """Return the copies of its files that lie beside it, such as scores.tsv."""
        if "published" in self.stamp:
            return [
                path for name in self.stamp["published"] if (path := self.folder.with_name(name)).is_file()
            ]
        beside = {path: self.folder.with_name(path.name) for path in self.folder.glob("[!.]*")}
        return [copy for path, copy in beside.items() if copy.is_file() and filecmp.cmp(path, copy, False)]

    def is_whole(self) -> bool:
        if "files" in self.stamp:
            return not damaged_files(self.folder, self.stamp["files"])
        return digest_path(self.folder) == self.stamp["digest"] and not cut_weights(self.folder)

    def is_adopted(self) -> bool:
        return (self.folder.parent / ADOPTED).exists()

    def edited_copies(self) -> list[Path]:
        return [path for path in self.published() if not is_as_listed(path, *self.stamp["files"][path.name])]

    def parts(self) -> list[Path]:
        names = self.stamp["settings"].get("parts")
        return [self.folder] if names is None else [self.folder / name for name in sorted(names)]


def output_at(folder: Path, store: Path) -> Output | None:
    stamp = read_json(folder / STAMP)
    return Output(folder, in_present_terms(stamp, store)) if stamp else None


def note_outcome(request: Request, recipe: Recipe, digest: str) -> None:
    out, store = request.out, request.store
    outcome = recipe | {"format_version": FORMAT_VERSION, "digest": digest}
    outcome |= {"variant": variant} if (variant := out.name.partition(VARIANT)[2]) else {}
    outcome |= {"adopted": True} if "adopted_from" in (read_json(out / RECORD) or {}) else {}
    stamp = outcome | {
        "place": Path(os.path.relpath(out, store.parent)).as_posix() if store else out.name,
        "published": [path.name for path in request.publish],
        "in_slurm": "SLURM_JOB_ID" in os.environ,
        "files": manifest_of(out),
    }
    if store:
        write_json(outcome_path(store, key_of(recipe)), outcome)
        _clear_shelves(stamp, store)
    write_json(out / STAMP, stamp)


def _clear_shelves(stamp: Recipe, store: Path) -> None:
    """Delete what left the results, and has now come back or been replaced."""
    for output in shelved(store):
        entry, earlier = output.folder.parent, output.stamp
        back = earlier["digest"] == stamp["digest"] and not output.is_adopted()
        if earlier["place"] == stamp["place"] and (back or earlier["until_replaced"]):
            shutil.rmtree(output.folder if has_work(entry) else entry, ignore_errors=True)


def outputs_in(store: Path, *, or_perhaps: bool = False) -> Iterator[Output]:
    """Yield the finished outputs of the store's results folder, and no copy that a user made of one.

    The first release's outputs cannot always be told from copies. `or_perhaps` takes them all.
    """
    results = store.parent
    for section in sorted(set(results.glob("*/")) - {store}):
        for path in sorted(path for depth in range(3) for path in section.glob("*/" * depth + STAMP)):
            if not (output := output_at(path.parent, store)):
                continue
            if "place" in output.stamp:
                if results / output.stamp["place"] == output.folder:
                    yield output
            elif or_perhaps or has_log(output.folder, output.stamp["stage"], results):
                yield output


def _link_own_files(output: Output, part: Path, folder: Path, work: Path) -> None:
    late = {PLAIN_TEXT, MODEL_CARD if (part / NOTES).exists() else None}
    names = [name for name in files_in(part) if name.name not in late and not name.name.startswith(".")]
    if listed := output.stamp.get("files"):
        names = [name for name in names if (part / name).relative_to(output.folder).as_posix() in listed]
    link_files(part, names, folder)


def salvage(output: Output, store: Path) -> None:
    """Give the store what it lacks of a whole output, which may be the last copy of days of training."""
    stamp = read_json(output.folder / STAMP)
    if stamp and not read_json(noted := outcome_path(store, key_of(stamp))):
        write_json(noted, {name: stamp[name] for name in (*RECIPE_FIELDS, "format_version", "digest")})
    for part in output.parts() if stage_of(output.stamp).stored else []:
        if record := read_json(part / RECORD):
            entry, recipe = store / record["key"], {name: record[name] for name in RECIPE_FIELDS}
            if is_usable(entry) or output.is_whole():
                finish(entry, recipe, partial(_link_own_files, output, part))


def shelve(output: Output, store: Path, *, until_replaced: bool = False) -> Path:
    """Move the output into the store, where it stays until it is freed, and return its new folder."""
    salvage(output, store)
    recipe = {name: output.stamp[name] for name in RECIPE_FIELDS}
    record = read_json(output.folder / RECORD)
    entry = store / (record["key"] if record and stage_of(recipe).stored else key_of(recipe))
    if not (entry / "recipe.json").exists():
        write_json(entry / "recipe.json", recipe)
    place = output.folder.relative_to(store.parent).as_posix()
    write_json(output.folder / STAMP, output.stamp | {"place": place, "until_replaced": until_replaced})
    for path in output.published():
        path.replace(output.folder / path.name)
    shutil.rmtree(entry / SHELF, ignore_errors=True)
    shutil.move(output.folder, entry / SHELF)
    return entry / SHELF


def shelved(store: Path) -> list[Output]:
    return [output for folder in sorted(store.glob(f"*/{SHELF}")) if (output := output_at(folder, store))]
