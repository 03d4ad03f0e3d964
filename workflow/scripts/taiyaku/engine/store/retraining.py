"""Stop and ask before a run trains or embeds again for any reason but a change that the user made to it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from taiyaku.config.base import VARIANT
from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import digest_path, link_files
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES, number_in, stage_of
from taiyaku.engine.store.entries import (
    damage,
    digest_of,
    entries,
    entry_of,
    fresh_folder,
    has_work,
    outcomes,
)
from taiyaku.engine.store.outputs import Output, note_outcome, shelve, shelved
from taiyaku.engine.store.recipes import (
    PRECISIONS,
    STAMP,
    Recipe,
    files_in,
    input_digests,
    key_of,
    read_json,
    with_precision,
    write_json,
)

GO_AHEAD = "add `--config retrain=true` to the command"

_HELD_OUT_FLAGS = ("held-out", "tests", "guarded-dev")


class Lineage:
    def __init__(self, store: Path) -> None:
        self.outcomes = list(outcomes(store))
        self._made_from: dict[str | None, set[str]] = defaultdict(set)
        for outcome in self.outcomes:
            self._made_from[outcome["digest"]] |= input_digests(outcome)
        self._trainings = {
            entry: recipe for entry, recipe in entries(store) if stage_of(recipe).trains and has_work(entry)
        }
        for entry, recipe in self._trainings.items():
            self._made_from[digest_of(entry)] |= input_digests(recipe)

    def behind(self, recipe: Recipe, known: Mapping[str, Recipe] | None = None) -> set[str]:
        """Return the digests of all that the work rests on.

        Several recipes can give one digest. All of them count, unless `known` has the one that did.
        """
        made_from = self._made_from | {digest: input_digests(its) for digest, its in (known or {}).items()}
        found: set[str] = set()
        waiting = input_digests(recipe)
        while waiting := waiting - found:
            found |= waiting
            waiting = {each for digest in waiting for each in made_from.get(digest, ())}
        return found

    def trainings(self) -> dict[str, dict[Path, Recipe]]:
        """Return, by digest, the entries that train or embed and rest on that data or model."""
        resting: dict[str, dict[Path, Recipe]] = {}
        for entry, recipe in self._trainings.items():
            for digest in self.behind(recipe):
                resting.setdefault(digest, {})[entry] = recipe
        return resting


def _cost(trainings: Mapping[Path, Recipe]) -> str:
    counts = Counter(recipe["stage"] for recipe in trainings.values())
    costs = [record["cost"] for entry in trainings if (record := read_json(entry / "done" / RECORD))]
    jobs = ", ".join(f"{count} of {stage}" for stage, count in sorted(counts.items()))
    if not costs:
        return f"{jobs}, not yet finished"
    device = "GPU" if any(cost["device"] == "gpu" for cost in costs) else "CPU"
    seconds = sum(cost["device_seconds"] for cost in costs)
    return f"{jobs}, which took {tqdm.format_interval(seconds)} of {device} time"


def _upgraded(stage: str) -> str:
    change = STAGES[stage].change or "The stored work is from code that no release had."
    return f"this release has version {STAGES[stage].version} of {stage}. {change}"


def is_older(recipe: Recipe) -> bool:
    return recipe["stage"] in STAGES and number_in(recipe["code"]) < STAGES[recipe["stage"]].version


def refuse_damaged(files: Sequence[Path]) -> UserError:
    first, more = files[0], f" (and {len(files) - 1} more)" * (len(files) > 1)
    state = "is missing" if not first.exists() else "was cut short or changed"
    what = f"a file in {first} was deleted, cut short or changed" if first.is_dir() else f"{first} {state}"
    return UserError(
        f"{what}{more}, and only training again restores it. Put back a good copy, or {GO_AHEAD}"
    )


def refuse_repeat(store: Path, recipe: Recipe, asked: Mapping[str, object]) -> None:
    """Raise if the store has this training already: damaged, in another precision, or by an older version.

    `asked` are the settings before `auto` was resolved.
    """
    stage, entry = recipe["stage"], entry_of(store, recipe)
    if files := damage(entry):
        raise refuse_damaged(files)
    if has_work(entry):
        return
    for precision in PRECISIONS:
        other = recipe | {"settings": with_precision(asked, precision)}
        if has_work(trained := entry_of(store, other)):
            raise UserError(
                f"`precision: auto` was {precision} when this was trained, and is not on this machine. "
                f"To keep that work ({_cost({trained: other})}), set `precision: {precision}`, or run where "
                f"it was trained. To train again, {GO_AHEAD}"
            )
    wanted = {key_of(recipe | {"code": "", "settings": each}) for each in (asked, recipe["settings"])}
    for older, its in entries(store):
        if is_older(its) and key_of(its | {"code": ""}) in wanted and has_work(older):
            raise UserError(
                f"{_upgraded(stage)} To keep the stored work ({_cost({older: its})}), run "
                f"`taiyaku store adopt {store.parent} {stage}`. To do it again, {GO_AHEAD}"
            )


def _is_same_job(earlier: Recipe, recipe: Recipe, ignored: Collection[str] = ()) -> bool:
    """A newer version may add settings and inputs, so those that both have decide, and held-out sets."""
    settings = earlier["settings"].keys() & recipe["settings"].keys()
    flags = (earlier["inputs"].keys() & recipe["inputs"].keys() | set(_HELD_OUT_FLAGS)) - set(ignored)
    return (
        earlier["stage"] == recipe["stage"]
        and all(earlier["settings"][key] == recipe["settings"][key] for key in settings)
        and all(
            sorted(earlier["inputs"].get(flag, [])) == sorted(recipe["inputs"].get(flag, []))
            for flag in flags
        )
    )


def older_data(store: Path, recipe: Recipe, *, adopted: bool = False) -> Output | None:
    """Return what an older version made for this very job, which is kept while models rest on it."""
    alike = (each for each in shelved(store) if is_older(each.stamp) and _is_same_job(each.stamp, recipe))
    return next((each for each in alike if (each.is_adopted() or not adopted) and each.is_whole()), None)


def _shelve_whole_dev_set(request: Request, recipe: Recipe, store: Path) -> None:
    """The first release chose checkpoints by the whole set, as a version 0 of `dev_pairs` would have."""
    whole, folder = request.inputs["dev"][0], request.out.with_name(f".{request.out.name}-whole")
    link_files(
        whole, [name for name in files_in(whole) if name.name not in (RECORD, STAMP)], fresh_folder(folder)
    )
    record, older = read_record(request.out), recipe | {"code": "0"}
    facts = record["facts"] | {"kept": record["facts"]["read"], "dropped": {}, "warnings": []}
    write_json(folder / RECORD, record | older | {"key": key_of(older), "facts": facts})
    note_outcome(replace(request, out=folder), older, digest_path(folder))
    shelve(Output(folder, read_json(folder / STAMP) or {}), store)


def _refuse_upgraded_data(request: Request, recipe: Recipe, trainings: Mapping[Path, Recipe]) -> UserError:
    store = Path(str(request.store))
    keep = (
        f"To keep the models and their data, run `taiyaku store adopt {store.parent}`, and then this command"
        if older_data(store, recipe)
        else "To keep the models, run the config as it was, or else the release that trained them"
    )
    return UserError(
        f"{_upgraded(request.stage)} That changes the data of stored work ({_cost(trainings)}). "
        f"{keep}. To train again, {GO_AHEAD}"
    )


def _refuse_held_out(request: Request, recipe: Recipe, earlier: Sequence[Recipe]) -> UserError:
    data, known = STAGES[request.stage].drops_from, set.intersection(*map(input_digests, earlier))
    new = sorted(
        path.name
        for flag in _HELD_OUT_FLAGS
        for path, content in zip(request.inputs.get(flag, []), recipe["inputs"].get(flag, []), strict=True)
        if content not in known
    )
    if not new:
        return UserError(
            f"a dev or test set is no longer held out, which changes the {data} that the models were "
            f"trained on. To keep the models, put the set back; to train again, {GO_AHEAD}"
        )
    return UserError(
        f"the new dev or test data ({', '.join(new)}) overlaps the {data} that the models were trained on, "
        "or replaces a set that was held out of it. To keep the models, keep the earlier sets and give the "
        "new one `decontaminate: false`, and a test set is scored with and without the overlapping segments; "
        f"to train again, {GO_AHEAD}"
    )


def _chose_by_dev_set(recipe: Recipe) -> bool:
    return recipe["stage"] == "pretrain" and recipe["settings"]["training"]["keep"] == "best"


def refuse_changed_data(request: Request, recipe: Recipe, digest: str) -> None:
    """Raise if models were trained on this job's output, and an upgrade or a held-out set now changes it."""
    if request.retrain or not request.store:
        return
    if not STAGES[request.stage].drops_from and STAGES[request.stage].version == 1:
        return
    if request.stage == "dev_pairs" and request.settings["key"] != "pretrain.dev":
        return  # That set only ranks the systems.
    lineage = Lineage(request.store)
    trained = lineage.trainings()
    if digest in trained:
        return

    def apart_from_held_out(each: Recipe) -> str:
        others = {flag: digests for flag, digests in each["inputs"].items() if flag not in _HELD_OUT_FLAGS}
        return key_of(each | {"code": "", "inputs": others})

    # The variants of a sweep may hold out different pairs, which is what the user asked for.
    variant = request.out.name.partition(VARIANT)[2]
    used = [
        each for each in lineage.outcomes if each["digest"] in trained and each.get("variant", "") == variant
    ]
    older = [each for each in used if is_older(each) and _is_same_job(each, recipe, _HELD_OUT_FLAGS)]
    alike = [each for each in used if apart_from_held_out(each) == apart_from_held_out(recipe)]
    present = [each for each in alike if not is_older(each)]
    # With the very same inputs it is the user's own edit to the code that changes the data.
    if present and not any(each["inputs"] == recipe["inputs"] for each in present):
        adopted = {each.stamp["digest"] for each in shelved(request.store) if each.is_adopted()}
        if adopted & {each["digest"] for each in present}:
            raise UserError(
                "the models rest on adopted data of an older version, which cannot be made for other dev or "
                "test sets. To keep the models, put the sets back as they were, and give a new one "
                f"`decontaminate: false`; to train again, {GO_AHEAD}"
            )
        raise _refuse_held_out(request, recipe, present)
    if older and not present:
        trainings = {entry: its for each in older for entry, its in trained[each["digest"]].items()}
        raise _refuse_upgraded_data(request, recipe, trainings)
    if request.stage == "dev_pairs" and not present:
        whole = trained.get(recipe["inputs"]["dev"][0], {})
        if choosing := {entry: its for entry, its in whole.items() if _chose_by_dev_set(its)}:
            _shelve_whole_dev_set(request, recipe, request.store)
            raise _refuse_upgraded_data(request, recipe, choosing)
