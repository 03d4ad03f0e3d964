"""From a config to the memory that each kind of translation job needs on a GPU."""

import math

from taiyaku.config.formats import ORIGINAL
from taiyaku.config.study import Resources
from taiyaku.config.training import Lora, Method
from taiyaku.config.translation import Translation
from taiyaku.config.tunings import Tuning
from taiyaku.models.memory import (
    Passes,
    Weights,
    decoding_bytes,
    tokens_per_decoded_batch,
    tokens_per_pass,
    training_bytes,
)
from taiyaku.models.shapes import Shape
from taiyaku.pipeline.gpu_fit import Memory, Need

LONGEST_EXAMPLE = 512
"""The tokens that the longest SFT example or prompt is taken to have."""
TUNINGS = "translation.finetune.tunings"
"""A built-in tuning has no key for its method, and gives way to another in this list."""


def number_bytes(precision: str) -> int:
    return 4 if precision == "float32" else 2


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
        lora = self._config.finetune.for_tuning(tuning).lora
        kinds = {name != ORIGINAL for name in tuning.formats or self._config.compared_formats}
        return [self._weights(precision, method, lora, pretrained=pretrained) for pretrained in kinds]

    def pretrain(self) -> Need:
        chosen = self._config.pretrain

        def memory(resources: Resources, method: Method | None, gpu_bytes: float) -> Memory:
            weights = self._weights(chosen.precision, method, chosen.lora, pretrained=False)
            return _training(weights, "pretrain", chosen.block_size, chosen.batch_size, resources, gpu_bytes)

        return Need("pretrain", "pretrain", memory, chosen.method, "translation.pretrain.method")

    def finetune(self, number: int) -> Need:
        tuning = self._config.finetune.tunings[number]
        sft = self._config.finetune.for_tuning(tuning)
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
