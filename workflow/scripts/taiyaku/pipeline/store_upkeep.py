"""List the store's entries, free their space, and carry them over to upgraded code."""

import shutil
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.job import RECORD, read_record
from taiyaku.data.links import link_files
from taiyaku.pipeline.fingerprint import fingerprint
from taiyaku.pipeline.recipes import Recipe, key_of, write_json
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import entries, files_in, finish, is_finished


class Entry(NamedTuple):
    folder: Path
    recipe: Recipe
    finished: bool
    used_by: list[Path]
    """The outputs that hold it now."""
    size: int
    written: datetime

    @property
    def state(self) -> str:
        return "in use" if self.used_by else "unused" if self.finished else "unfinished"


def list_entries(store: Path) -> list[Entry]:
    """Return the entries, oldest first."""
    users = defaultdict(list)
    for study in sorted(set(store.parent.iterdir()) - {store}):
        for record in sorted(study.rglob(RECORD)):
            users[read_record(record.parent)["key"]].append(record.parent.relative_to(store.parent))
    listed = []
    for folder, recipe in entries(store):
        files = [(folder / name).stat() for name in files_in(folder)]
        written = datetime.fromtimestamp(max(file.st_mtime for file in files)).astimezone()
        size = sum(file.st_size for file in files)
        finished = (folder / "done").exists()
        # An adopted entry serves the outputs of its source from the next run on.
        sources = read_record(folder / "done").get("adopted_from", []) if finished else []
        used_by = [path for key in (folder.name, *(each["key"] for each in sources)) for path in users[key]]
        listed.append(Entry(folder, recipe, finished, used_by, size, written))
    return sorted(listed, key=lambda entry: entry.written)


def choose(listed: Collection[Entry], keys: Collection[str]) -> list[Entry]:
    """Return the entries whose keys start as given."""
    chosen = {}
    for key in keys:
        matches = [entry for entry in listed if entry.folder.name.startswith(key)]
        if len(matches) != 1:
            raise UserError(f"{len(matches)} entries have a key that starts with {key!r}")
        chosen[matches[0].folder] = matches[0]
    return list(chosen.values())


def free(entry: Entry) -> None:
    # Removing files takes time, and an entry that lacks some must never pass for finished.
    if entry.finished:
        (entry.folder / "done").rename(entry.folder / "freed")
    shutil.rmtree(entry.folder)


def _link_as(entry: Entry, recipe: Recipe, out: Path, work: Path) -> None:
    done = entry.folder / "done"
    record = read_record(done)
    link_files(done, files_in(done), out)
    adoption = {
        "key": record["key"],
        "code": record["code"],
        "on": datetime.now(UTC).isoformat("T", "seconds"),
    }
    adopted_from = [*record.get("adopted_from", []), adoption]
    write_json(out / RECORD, record | recipe | {"key": key_of(recipe), "adopted_from": adopted_from})


def adopt(store: Path, stages: Collection[str]) -> list[Entry]:
    """File finished work under today's code as well, and return the entries that this was done for."""
    adopted = []
    # Where several versions made the same thing, the one in use wins, and then the newest.
    for entry in sorted(
        list_entries(store), key=lambda each: (bool(each.used_by), each.written), reverse=True
    ):
        stage = entry.recipe["stage"]
        if entry.finished and stage in stages:
            recipe = entry.recipe | {"code": fingerprint(STAGES[stage].module)}
            if not is_finished(store, recipe):
                finish(store, recipe, partial(_link_as, entry, recipe))
                adopted.append(entry)
    return adopted
