"""List the store's entries, and free their space."""

import shutil
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.job import RECORD
from taiyaku.pipeline.lineage import Lineage
from taiyaku.pipeline.manifests import files_in
from taiyaku.pipeline.outputs import SHELF, output_at, outputs_in
from taiyaku.pipeline.recipes import Recipe, read_json
from taiyaku.pipeline.store import digest_of, discard, entries


class Entry(NamedTuple):
    folder: Path
    recipe: Recipe
    finished: bool
    digest: str | None
    used_by: list[Path]
    """The outputs that hold it now."""
    needed_by: list[str]
    """The keys of the entries, in use or unfinished, that rest on it."""
    size: int
    written: datetime

    @property
    def state(self) -> str:
        if self.used_by:
            return "in use"
        return "unfinished" if not self.finished else "needed" if self.needed_by else "unused"


def _describe(folder: Path, recipe: Recipe, users: dict[str, list[Path]]) -> Entry:
    # An output on the shelf shares its files with the entry.
    files = {
        status.st_ino: status for status in ((folder / name).stat() for name in files_in(folder))
    }.values()
    written = datetime.fromtimestamp(max(file.st_mtime for file in files)).astimezone()
    shelf = output_at(folder / SHELF, folder.parent)
    finished = (folder / "done").exists() or not (folder / "work").exists()
    # An adopted entry serves the outputs of its source from the next run on.
    sources = (read_json(folder / "done" / RECORD) or {}).get("adopted_from", [])
    used_by = [path for key in (folder.name, *(each["key"] for each in sources)) for path in users[key]]
    digest = shelf.stamp["digest"] if shelf else digest_of(folder)
    return Entry(folder, recipe, finished, digest, used_by, [], sum(file.st_size for file in files), written)


def list_entries(store: Path) -> list[Entry]:
    """Return the entries, oldest first."""
    outputs = list(outputs_in(store, or_perhaps=True))
    users = defaultdict(list)
    for part in (part for output in outputs for part in output.parts()):
        if record := read_json(part / RECORD):
            users[record["key"]].append(part.relative_to(store.parent))
    listed = [_describe(folder, recipe, users) for folder, recipe in entries(store)]
    lineage, in_results = Lineage(store), {output.stamp["digest"]: output.stamp for output in outputs}
    for kept in (entry for entry in listed if entry.used_by or not entry.finished):
        behind = lineage.behind(kept.recipe, in_results) - in_results.keys()
        for entry in listed:
            if entry.digest in behind:
                entry.needed_by.append(kept.folder.name)
    return sorted(listed, key=lambda entry: entry.written)


def _adapts(entry: Entry, base: Entry) -> bool:
    is_adapter = bool(entry.recipe["settings"].get("adapter"))
    return is_adapter and base.digest in entry.recipe["inputs"].get("model", [])


def choose(listed: Collection[Entry], keys: Collection[str]) -> list[Entry]:
    """Return the entries whose keys start as given, or else the unused. Refuse what would break another."""
    if not keys:
        return [entry for entry in listed if entry.state == "unused"]
    chosen = {}
    for key in keys:
        matches = [entry for entry in listed if entry.folder.name.startswith(key)]
        if len(matches) != 1:
            raise UserError(f"{len(matches)} entries have a key that starts with {key!r}")
        chosen[matches[0].folder.name] = matches[0]
    left = [entry for entry in listed if entry.folder.name not in chosen]
    for key, entry in chosen.items():
        if entry.used_by:
            raise UserError(f"{key[:8]} is in use as {entry.folder.parents[1] / entry.used_by[0]}")
        if any(other.digest == entry.digest and (other.folder / "done").exists() for other in left):
            continue
        resting = [each for each in left if each.folder.name in entry.needed_by or _adapts(each, entry)]
        if resting:
            names = " ".join(each.folder.name[:8] for each in resting)
            raise UserError(f"{key[:8]} is needed by {names}; free them together, or keep them together")
    return list(chosen.values())


def free(entries_to_go: Collection[Entry]) -> None:
    # Adapters go first, so that an interruption leaves none without its base.
    for entry in sorted(entries_to_go, key=lambda each: each.written, reverse=True):
        discard(entry.folder)
        shutil.rmtree(entry.folder)
