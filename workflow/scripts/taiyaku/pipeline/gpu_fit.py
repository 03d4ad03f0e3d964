"""Whether each kind of job fits a GPU, and which settings would make it fit."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from taiyaku.config.study import Resources
from taiyaku.config.training import Method
from taiyaku.models.memory import USABLE
from taiyaku.pipeline.leases import visible_gpus


class Gpus(NamedTuple):
    number: int
    size: float
    """The bytes of the smallest."""


class Memory(NamedTuple):
    gpu: float
    offloaded: float = 0


class Need(NamedTuple):
    """One kind of job, as a function of the settings that its memory follows."""

    work: str
    rule: str
    memory: Callable[[Resources, Method | None, float], Memory]
    """Its last argument is a GPU's size, which the default batches follow."""
    method: Method | None = None
    """For a job that trains."""
    method_key: str = ""


class Remedy(NamedTuple):
    settings: Mapping[str, Any]
    """New values, by the keys' full paths."""
    memory: Memory
    changes_results: bool


class Misfit(NamedTuple):
    work: str
    memory: float
    remedies: list[Remedy]


def find_gpus() -> Gpus | None:
    """Return the visible GPUs, or None if there are none or their size cannot be told."""
    visible = visible_gpus()
    if not visible or not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
    listed = subprocess.run(query, capture_output=True, text=True)
    rows = [line.split(", ") for line in listed.stdout.splitlines()]
    if listed.returncode or not all(len(row) == 3 and row[2].isdigit() for row in rows):
        return None
    # Unless it is told to, CUDA numbers devices in another order, so a number may mean any of them.
    numbered_alike = os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    sizes = [
        int(mebibytes) << 20
        for name, (index, uuid, mebibytes) in product(visible, rows)
        if uuid.startswith(name) or (name.isdigit() and (name == index or not numbered_alike))
    ]
    return Gpus(len(visible), min(sizes)) if sizes else None


def _changes(need: Need, resources: Resources, gpus: Gpus) -> list[dict[str, Any]]:
    """Return the sets of changes to `resources` that are worth trying, the least costly first."""
    options: dict[str, list[Any]] = {"micro_batch": [64, 32, 16, 8, 4, 2, 1]}
    if need.method:
        switches = ("activation_checkpointing", "shard", "offload")
        options |= {key: [True] for key in switches if not getattr(resources, key)}
        options["devices"] = [gpus.number] * (gpus.number > resources.devices)
    changes = [
        {key: value for key, value in zip(options, values, strict=True) if value}
        for values in product(*([None, *values] for values in options.values()))
    ]
    return sorted(changes, key=lambda each: ("offload" in each, len(each), "shard" in each))


def _remedies(need: Need, resources: Resources, gpus: Gpus) -> Iterator[Remedy]:
    """Yield the cheapest remedy for each method from the job's own on, until one needs no offloading."""
    lighter: dict[Method | None, list[Method]] = {"full": ["lora", "qlora"], "lora": ["qlora"]}
    for method in [need.method, *lighter.get(need.method, [])]:
        for change in _changes(need, resources, gpus):
            if "offload" in change and method != need.method:
                break
            rows = {need.rule: change["micro_batch"]} if "micro_batch" in change else {}
            changed = resources.model_copy(update=change | {"micro_batch": resources.micro_batch | rows})
            if (memory := need.memory(changed, method, gpus.size)).gpu > USABLE * gpus.size:
                continue
            settings = {need.method_key: method} if method != need.method else {}
            for key, value in change.items():
                settings[f"resources.{key}" + f".{need.rule}" * (key == "micro_batch")] = value
            yield Remedy(settings, memory, method != need.method)
            if "offload" not in change:
                return
            break


def misfits(needs: list[Need], resources: Resources, gpus: Gpus) -> list[Misfit]:
    return [
        Misfit(need.work, memory, list(_remedies(need, resources, gpus)))
        for need in needs
        if (memory := need.memory(resources, need.method, gpus.size).gpu) > USABLE * gpus.size
    ]
