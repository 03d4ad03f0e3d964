"""Read what commit 4b304be stored. Nothing of it is rewritten.

Its recipes hold a fingerprint in place of a version, and `precision: auto` unresolved. It kept no
manifests, but its outcomes hold the digest of each job's output.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from taiyaku.config.stage import RECORD
from taiyaku.config.systems import UNTUNED, System
from taiyaku.data.digests import digest_json, digest_members, digest_path
from taiyaku.engine.request import Request
from taiyaku.engine.stages import stage_of
from taiyaku.engine.store.recipes import Recipe, key_of, outcome_path, read_json, with_precision


@cache
def _fingerprints() -> dict[str, list[str]]:
    """By stage. Python 3.11 gave one, and 3.12 and 3.13 mostly another."""
    return dict(json.loads(Path(__file__).with_suffix(".json").read_bytes()))


def in_present_terms(recipe: Recipe, store: Path) -> Recipe:
    """Only unfinished work, and the outcome of a job in several parts, can still hold `auto` afterwards."""
    fingerprint = recipe["code"]
    if not re.fullmatch("[0-9a-f]{16}", fingerprint):
        return recipe
    record = read_json(store / key_of(recipe) / "done" / RECORD)
    precision = record["facts"].get("precision", "auto") if record else "auto"
    # Of edited or earlier code nothing is known, so it counts as an older version.
    code = "1" if fingerprint in _fingerprints().get(recipe["stage"], []) else f"0+{fingerprint}"
    return recipe | {"code": code, "settings": with_precision(recipe["settings"], precision)}


def system_named(name: str) -> System:
    """Its records list the systems by name alone."""
    if shots := re.fullmatch(rf"{UNTUNED}\.(\d+)-shot", name):
        return System(shots=int(shots[1]))
    start, dot, tuning = name.partition(".")
    return System(format=start, tuning=tuning) if dot else System(outside=name)


def _part_keys(outcome: Recipe) -> dict[str, str]:
    inputs = {flag: [Path(each) for each in digests] for flag, digests in outcome["inputs"].items()}
    keys = {}
    for part in Request(outcome["stage"], outcome["settings"], Path(), inputs).parts():
        digests = {flag: [str(each) for each in paths] for flag, paths in part.inputs.items()}
        keys[part.out.as_posix()] = key_of(outcome | {"settings": part.settings, "inputs": digests})
    return keys


def _matches_outcomes(entry: Path, stage: str) -> Iterator[bool]:
    """Say, for each job that the entry served, whether the store still holds that job's output."""
    store = entry.parent
    if own := read_json(outcome_path(store, entry.name)):
        yield digest_path(entry / "done") == own["digest"]
        return
    for outcome in filter(None, map(read_json, (store / "outcomes").glob("*.json"))):
        if outcome["stage"] == stage and entry.name in (keys := _part_keys(outcome)).values():
            folders = {part: store / key / "done" for part, key in keys.items()}
            if all(folder.exists() for folder in folders.values()):
                members = {
                    f"{part}/{name}": digest
                    for part, folder in folders.items()
                    for name, digest in digest_members(folder).items()
                }
                yield digest_json(members) == outcome["digest"]


def _opens(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):
            return True
    except SafetensorError:
        return False


def cut_weights(folder: Path) -> list[Path]:
    """A forced rerun noted the digest of whatever it found, so a match does not rule these out."""
    return [path for path in sorted(folder.glob("*.safetensors")) if not _opens(path)]


def damaged_without_manifest(entry: Path) -> list[Path]:
    """Return a finished entry's damaged files, or its folder where only the digest of the whole tells."""
    done = entry / "done"
    if not (record := read_json(done / RECORD)):
        return [done / RECORD]
    if cut := cut_weights(done):
        return cut
    matches = list(_matches_outcomes(entry, record["stage"]))
    # Where nothing tells, weights that open are trusted. The rest is cheap to make again.
    return [] if any(matches) or (not matches and stage_of(record).trains) else [done]


def has_log(output: Path, stage: str, results: Path) -> bool:
    """Tell a rule's output from a user's copy of one, as a stamp did not yet name its place."""
    wildcard = re.sub(r"^untuned\.(\d+)-shot$", r"\1", output.name)
    is_placed_as_a_single_job = output.parent.parent == results or output == results / stage
    if is_placed_as_a_single_job and (results / "logs" / f"{stage}.log").exists():
        return output.name.replace("_", "").isalpha()
    return any((rule / f"{wildcard}.log").exists() for rule in (results / "logs").glob("*/"))
