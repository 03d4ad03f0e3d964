"""What `taiyaku store` does: list the entries, free their space, and keep what other code made."""

import shutil
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import link_files
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES, code
from taiyaku.engine.store.entries import (
    damage,
    digest_of,
    discard,
    entries,
    entry_of,
    finish,
    fresh_folder,
    progress,
    refile,
)
from taiyaku.engine.store.outputs import ADOPTED, SHELF, output_at, outputs_in, shelved
from taiyaku.engine.store.recipes import STAMP, Recipe, files_in, key_of, read_json, write_json
from taiyaku.engine.store.retraining import Lineage, is_older, older_data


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


def _adopted_record(record: dict[str, Any], recipe: Recipe, key: str) -> dict[str, Any]:
    adoption = {
        "key": record["key"],
        "code": record["code"],
        "on": datetime.now(UTC).isoformat("T", "seconds"),
    }
    return record | recipe | {"key": key, "adopted_from": [*record.get("adopted_from", []), adoption]}


def _link_as(done: Path, recipe: Recipe, out: Path, work: Path) -> None:
    link_files(done, files_in(done), out)
    write_json(out / RECORD, _adopted_record(read_record(done), recipe, key_of(recipe)))


def _adopt_entry(entry: Path, recipe: Recipe) -> bool:
    if progress(entry) <= progress(entry_of(entry.parent, recipe)) or damage(entry):
        return False
    if (entry / "done").exists():
        finish(entry.with_name(key_of(recipe)), recipe, partial(_link_as, entry / "done", recipe))
    else:
        refile(entry, recipe)
    return True


def adopt(store: Path, named: Collection[str]) -> list[str]:
    """Let stored work answer for today's code, and return the stage of each piece that now does."""
    adopted, begun = [], set()
    # Where several versions made the same thing, a finished one in use wins, and then the newest.
    listed = list_entries(store)
    for entry in sorted(
        listed, key=lambda each: (each.finished, bool(each.used_by), each.written), reverse=True
    ):
        stage = entry.recipe["stage"]
        if stage not in (named or STAGES) or not STAGES[stage].stored or entry.recipe["code"] == code(stage):
            continue
        # An older version's answers or translations are known to differ, and cost little to make again.
        wanted = named or STAGES[stage].trains or not is_older(entry.recipe)
        recipe = entry.recipe | {"code": code(stage)}
        if wanted and key_of(recipe) not in begun and _adopt_entry(entry.folder, recipe):
            adopted.append(stage)
            begun.add(key_of(recipe))
    trained = Lineage(store).trainings()
    for output in shelved(store):
        stage, entry_folder = output.stamp["stage"], output.folder.parent
        is_data = (
            output.stamp["digest"] in trained and stage in (named or STAGES) and not STAGES[stage].stored
        )
        if is_data and is_older(output.stamp) and not output.is_adopted():
            (entry_folder / ADOPTED).touch()
            adopted.append(stage)
    return adopted


def take_adopted_data(request: Request, recipe: Recipe, digest: str) -> str:
    """Put an older version's data in place of the new, if the user chose to keep it. Return the digest."""
    older = older_data(request.store, recipe, adopted=True) if request.store and not request.retrain else None
    if not older or older.stamp["digest"] == digest:
        return digest
    names = [name for name in files_in(older.folder) if name.name not in (STAMP, ".snakemake_timestamp")]
    link_files(older.folder, names, fresh_folder(request.out))
    record = _adopted_record(read_record(older.folder), recipe, older.folder.parent.name)
    warning = (
        f"{request.out.name} holds the data of an older version of {request.stage}, as `taiyaku store adopt` "
        f"asked, and lacks this change: {STAGES[request.stage].change}"
    )
    record["facts"]["warnings"] = [*record["facts"].get("warnings", []), warning]
    write_json(request.out / RECORD, record)
    return str(older.stamp["digest"])
