"""A stage that runs several training stages in one start of torchrun, watches them, and stages mishaps."""

import importlib
import os
import resource
import signal
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from pydantic import BaseModel

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Job, Parallelism
from taiyaku.models import progress
from taiyaku.models.training import checkpoints, loop, processes


class Scenario(BaseModel):
    stage: str
    settings: dict[str, Any]
    inputs: dict[str, list[Path]]
    folder: Path
    shard: bool = False
    recompute: bool = False
    offload: bool = False
    checkpoint_seconds: float = 600
    mishap: str | None = None
    """What befalls the last process in step 3."""


class StageSettings(BaseModel):
    scenarios: dict[str, Scenario]
    catch: bool = True


def _wait_for_a_stop(folder):
    (folder / "waiting").touch()
    while not processes.in_any([progress._requested])[0]:
        time.sleep(0.05)


def _fit_one_example(layer, inputs):
    if len(inputs[0]) > 1:
        raise torch.OutOfMemoryError("CUDA out of memory")


def _befall(mishap, folder, model):
    if mishap == "wait":
        _wait_for_a_stop(folder)
    elif processes.rank() == processes.count() - 1:
        {
            "signal": lambda: os.kill(os.getpid(), signal.SIGUSR1),
            "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
            "full": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY)),
            "memory": lambda: torch.empty(1 << 50),
            "crowded": lambda: model.base_model.layers[-1].register_forward_pre_hook(_fit_one_example),
        }[mishap]()


def _held(tensors):
    return sum(getattr(tensor, "_local_tensor", tensor).numel() for tensor in tensors)


def play(scenario):
    """Return the stage's facts, or its `error`, and what each process held and did."""
    module = importlib.import_module(f"taiyaku.translation.training.{scenario.stage}")
    for name in ("out", "work"):
        (scenario.folder / name).mkdir(parents=True, exist_ok=True)
    job = Job(
        scenario.folder / "out",
        scenario.folder / "work",
        scenario.inputs,
        micro_batch=2,
        logs=scenario.folder / "board",
        checkpoint_seconds=scenario.checkpoint_seconds,
        parallelism=Parallelism(
            shard=scenario.shard, activation_checkpointing=scenario.recompute, offload=scenario.offload
        ),
    )
    seen = {"threads": torch.get_num_threads(), "calls": []}
    step = loop._Run.step

    def watched_step(run, *arguments):
        if scenario.mishap and run.progress.step == 2:
            _befall(scenario.mishap, scenario.folder, run.model)
        attention = next(
            part for name, part in run.model.named_modules() if name.endswith(("attention", "attn"))
        )
        calls = []
        with attention.register_forward_pre_hook(lambda *_: calls.append(1)):
            figures = step(run, *arguments)
        seen["calls"].append(len(calls))
        seen["weights"] = _held(run.model.parameters())
        seen["moments"] = _held(state["exp_avg"] for state in run.optimiser.state.values())
        seen["lying_on"] = sorted(
            {getattr(each, "_local_tensor", each).device.type for each in run.model.parameters()}
        )
        seen["dropout_seed"] = torch.initial_seed()
        return figures

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Small files, so that every process writes some.
    with patch.object(loop._Run, "step", watched_step), patch.object(checkpoints, "_FILE_BYTES", 100_000):
        try:
            facts = module.run(module.StageSettings(**scenario.settings), job)
        except UserError as error:
            facts = {"error": str(error)}
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    return facts | {"seen": processes.from_all(seen)}


def run(settings, job):
    results = {}
    for name, scenario in settings.scenarios.items():
        results[name] = play(scenario)
        if "error" in results[name] and not settings.catch:
            raise UserError(results[name]["error"])
    return results
