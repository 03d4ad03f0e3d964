"""The memory that each kind of job needs on a GPU, and which settings would make it fit."""

import math
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.study import Resources
from taiyaku.config.training import Lora, Method
from taiyaku.config.translation import Translation
from taiyaku.config.tunings import Tuning
from taiyaku.models.devices import visible_gpus
from taiyaku.models.memory import (
    USABLE,
    Passes,
    Weights,
    decoding_bytes,
    tokens_per_decoded_batch,
    tokens_per_pass,
    training_bytes,
)
from taiyaku.models.shapes import Shape

LONGEST_EXAMPLE = 512
"""The tokens that the longest SFT example or prompt is taken to have."""
TUNINGS = "translation.finetune.tunings"
"""A built-in tuning has no key for its method, and gives way to another in this list."""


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


def number_bytes(precision: str) -> int:
    return 2 if precision in ("auto", "bfloat16") else 4


def _training(
    weights: Weights, rule: str, length: int, batch_size: int, resources: Resources, gpu_bytes: float
) -> Memory:
    """`length` is that of the longest example. In pre-training, all are as long."""
    checkpointing, offload = resources.activation_checkpointing, resources.offload
    shards = resources.devices if resources.shard else 1
    tokens = tokens_per_pass(weights, gpu_bytes, checkpointing=checkpointing, shards=shards, offload=offload)
    rows = resources.micro_batch.get(rule) or max(1, tokens // length)
    share = math.ceil(batch_size / resources.devices)
    several = rows < share or rule != "pretrain"
    passes = Passes(length * min(rows, share), several, "cuda", checkpointing, shards, offload)
    return Memory(training_bytes(weights, passes), weights.state_bytes * (offload and not weights.quantised))


class TranslationNeeds:
    def __init__(self, config: Translation, shape: Shape) -> None:
        self._config, self._shape = config, shape

    def _weights(self, precision: str, method: Method | None, lora: Lora, *, pretrained: bool) -> Weights:
        weights, pretrain = Weights(self._shape, number_bytes(precision)), self._config.pretrain
        if method == "full":
            return weights
        before = pretrain.method if pretrained else "full"
        earlier = None if before == "full" else pretrain.lora
        return weights._replace(lora=lora, earlier=earlier, quantised="qlora" in (before, method))

    def _tuned(self, tuning: Tuning, precision: str, method: Method | None) -> list[Weights]:
        """Return the kinds of system that a tuning gives. Pre-training's 4 bits do not reach `original`."""
        lora = self._config.sft(tuning).lora
        kinds = {name != ORIGINAL for name in tuning.formats or self._config.compared_formats}
        return [self._weights(precision, method, lora, pretrained=pretrained) for pretrained in kinds]

    def pretrain(self) -> Need:
        chosen = self._config.pretrain

        def memory(resources: Resources, method: Method | None, gpu_bytes: float) -> Memory:
            weights = self._weights(chosen.precision, method, chosen.lora, pretrained=False)
            return _training(weights, "pretrain", chosen.block_size, chosen.batch_size, resources, gpu_bytes)

        return Need("pretrain", "pretrain", memory, chosen.method, "translation.pretrain.method")

    def finetune(self, number: int) -> Need:
        tuning = self._config.tunings[number]
        sft = self._config.sft(tuning)
        length = min(sft.max_length, LONGEST_EXAMPLE)

        def memory(resources: Resources, method: Method | None, gpu_bytes: float) -> Memory:
            return max(
                _training(each, "finetune", length, sft.batch_size, resources, gpu_bytes)
                for each in self._tuned(tuning, sft.precision, method)
            )

        key = TUNINGS if tuning.name == tuning.method else f"{TUNINGS}[{number}].method"
        return Need(f"finetune {tuning.name}", "finetune", memory, tuning.method, key)

    def translate(self, tuning: Tuning | None) -> Need:
        """For a tuning's systems, or for the untuned model."""
        decode, rule = self._config.decode, "translate" if tuning else "translate_untuned"
        untuned = Weights(self._shape, number_bytes(decode.precision))
        systems = self._tuned(tuning, decode.precision, tuning.method) if tuning else [untuned]
        longest = (LONGEST_EXAMPLE + decode.max_new_tokens) * decode.beams

        def memory(resources: Resources, _: Method | None, gpu_bytes: float) -> Memory:
            rows = resources.micro_batch.get(rule)

            def needs(weights: Weights) -> float:
                if rows:
                    return decoding_bytes(weights, rows * longest, LONGEST_EXAMPLE / longest)
                return decoding_bytes(weights, max(longest, tokens_per_decoded_batch(weights, gpu_bytes)))

            return Memory(max(map(needs, systems)))

        return Need(f"translate {tuning.name if tuning else 'untuned'}", rule, memory)
