"""Stop a new dev or test set from quietly costing every model's training again."""

from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.pipeline.recipes import Recipe, input_digests, key_of, outcomes
from taiyaku.pipeline.request import Request
from taiyaku.pipeline.store import entries

# The stages that drop pairs, what they drop them from, and the inputs that hold the held-out sets.
_GUARDED = {
    "select_pairs": ("corpus", ("held-out",)),
    "sft_pairs": ("SFT data", ("tests", "guarded-dev")),
}
_TRAINING = ("small_model", "pretrain", "finetune")


def _trained_on(store: Path) -> set[str | None]:
    """Return the digests of all data on which some training has begun."""
    used: set[str | None] = set()
    for _, recipe in entries(store):
        if recipe["stage"] in _TRAINING:
            used |= input_digests(recipe)
    for outcome in outcomes(store):
        if outcome["stage"] == "pack" and outcome["digest"] in used:
            used |= input_digests(outcome)
    return used


def refuse_retraining(request: Request, recipe: Recipe, digest: str) -> None:
    """Raise if only the held-out sets have changed, and they change data that a model was trained on."""
    if request.stage not in _GUARDED or request.retrain or not request.store:
        return
    data, flags = _GUARDED[request.stage]

    def apart_from_held_out(each: Recipe) -> str:
        others = {flag: digests for flag, digests in each["inputs"].items() if flag not in flags}
        return key_of(each | {"code": "", "inputs": others})

    trained = _trained_on(request.store)
    earlier = [
        outcome
        for outcome in outcomes(request.store)
        if outcome["digest"] in trained and apart_from_held_out(outcome) == apart_from_held_out(recipe)
    ]
    # With the very same inputs it is new code that changes the data, and no set is to blame.
    if digest in trained or not earlier or any(each["inputs"] == recipe["inputs"] for each in earlier):
        return
    known = set.intersection(*map(input_digests, earlier))
    new = sorted(
        path.name
        for flag in flags
        for path, content in zip(request.inputs.get(flag, []), recipe["inputs"].get(flag, []), strict=True)
        if content not in known
    )
    go_ahead = "to train again, add `--config retrain=true` to the command"
    if not new:
        raise UserError(
            f"a dev or test set is no longer held out, which changes the {data} that the models were "
            f"trained on. To keep the models, put the set back; {go_ahead}"
        )
    raise UserError(
        f"the new dev or test data ({', '.join(new)}) overlaps the {data} that the models were trained on. "
        "To keep the models, give that set `decontaminate: false`, and a test set is scored with and "
        f"without the overlapping segments; {go_ahead}"
    )
