"""Keep what other code made, on the user's word: `taiyaku store adopt`."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from taiyaku.config.job import RECORD, read_record
from taiyaku.data.links import link_files
from taiyaku.pipeline.lineage import Lineage
from taiyaku.pipeline.manifests import files_in
from taiyaku.pipeline.outputs import ADOPTED, shelved
from taiyaku.pipeline.recipes import STAMP, Recipe, key_of, write_json
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.retraining import is_older, older_data
from taiyaku.pipeline.stage_versions import code, version_of
from taiyaku.pipeline.stages import STAGES
from taiyaku.pipeline.store import damage, entry_of, finish, fresh_folder, progress, refile
from taiyaku.pipeline.store_upkeep import list_entries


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
        if is_data and is_older(output.stamp) and not (entry_folder / ADOPTED).exists():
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
        f"asked, and lacks this change: {version_of(request.stage).change}"
    )
    record["facts"]["warnings"] = [*record["facts"].get("warnings", []), warning]
    write_json(request.out / RECORD, record)
    return str(older.stamp["digest"])
