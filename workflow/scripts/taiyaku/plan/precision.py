"""Whether `precision: auto` trains in bfloat16 on a CPU that has it.

It is decided for a whole study, whose systems must be trained alike, and it never makes stored work stale.
"""

import os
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
_CHOSEN = "bfloat16-on-cpu"


def _gains(run: Run, model: str) -> bool:
    folder = run.fetches.at_hand(model, needed=True)
    shape = shape_of(settings_file(folder, "config.json")) if folder else None
    # The older kinds, without a gate, may have logits that are too large for it.
    return shape is not None and shape.gated and shape.width >= _LEAST_WIDTH


def _has_trained(store: Path) -> bool:
    return any(stage_of(recipe).spreads and has_work(entry) for entry, recipe in entries(store))


def trains_in_bfloat16(run: Run) -> bool:
    config = run.study.translation
    if not (config and config.finetune and cpu_has_bfloat16()) or visible_gpus():
        return False
    if (run.store / _CHOSEN).exists():
        return True
    # A cluster's nodes may differ, and each would decide for its own job.
    if "SLURM_JOB_ID" in os.environ or _has_trained(run.store):
        return False
    models = {each.model for each in config.combinations.values()}
    if config.small_model or not all(_gains(run, model) for model in models):
        return False
    # A new study borrows the work of those beside it that start from the same model.
    names = [f"models/{folder_name(model, model)}" for model in models]
    lenders = (
        each for each in other_stores(run.store) if any((each.parent / name).exists() for name in names)
    )
    return all((each / _CHOSEN).exists() or not _has_trained(each) for each in lenders)


def keep_to_bfloat16(store: Path) -> None:
    """From its first training on, a study keeps the choice, whatever is added to its config."""
    (store / _CHOSEN).touch()
