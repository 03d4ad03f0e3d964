"""Whether `precision: auto` trains in bfloat16 on a CPU that has it.

It is decided for a whole study, whose systems must be trained alike, and it never makes stored work stale.
"""

from pathlib import Path

from taiyaku.engine.stages import stage_of
from taiyaku.engine.store.entries import entries, has_work
from taiyaku.engine.store.sharing import other_stores
from taiyaku.models.devices import cpu_has_bfloat16, visible_gpus
from taiyaku.models.files.kinds import settings_file
from taiyaku.models.shapes import shape_of
from taiyaku.plan.commands import folder_name
from taiyaku.plan.run import Run

# In narrower layers, rounding the weights takes as long as the faster products save.
_LEAST_WIDTH = 512


def _gains(run: Run, model: str) -> bool:
    folder = run.fetches.at_hand(model, needed=True)
    shape = shape_of(settings_file(folder, "config.json")) if folder else None
    # The older kinds, without a gate, may have logits that are too large for it.
    return shape is not None and shape.gated and shape.width >= _LEAST_WIDTH


def _trained_in(store: Path) -> set[str]:
    return {
        recipe["settings"]["training"]["precision"]
        for entry, recipe in entries(store)
        if stage_of(recipe).spreads and has_work(entry)
    }


def trains_in_bfloat16(run: Run) -> bool:
    config = run.study.translation
    if not (config and config.finetune and cpu_has_bfloat16()) or visible_gpus():
        return False
    combinations = config.combinations.values()
    if any(each.small_model or not _gains(run, each.model) for each in combinations):
        return False
    # A new study borrows the work of those beside it that start from the same model.
    names = {folder_name(each.model, each.model) for each in combinations}
    lenders = (
        store
        for store in other_stores(run.store)
        if any((store.parent / "models" / n).exists() for n in names)
    )
    used = _trained_in(run.store) or set[str]().union(*map(_trained_in, lenders))
    return not used or "bfloat16" in used
