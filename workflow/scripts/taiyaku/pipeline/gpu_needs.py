"""From a config to the memory that each kind of translation job needs on a GPU."""

import math

from taiyaku.config.formats import ORIGINAL
from taiyaku.config.study import Resources
from taiyaku.config.training import Lora, Method
from taiyaku.config.translation import Translation
from taiyaku.config.tunings import Tuning
from taiyaku.models.memory import (
    TOKENS_PER_DECODED_BATCH,
    TOKENS_PER_PASS,
    Passes,
    Weights,
    decoding_bytes,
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


def passes_of(
    rule: str, length: int, batch_size: int, resources: Resources, device: str = "cuda", *, even: bool = True
) -> Passes:
    """`length` is that of the longest example, and `even` says that all are as long."""
    share, chosen = math.ceil(batch_size / resources.devices), resources.micro_batch.get(rule)
    rows = chosen or max(1, TOKENS_PER_PASS[device] // length)
    return Passes(
        length * min(rows, share),
        several=rows < share or not even,
        device=device,
        checkpointing=resources.activation_checkpointing,
        shards=resources.devices if resources.shard else 1,
        offload=resources.offload,
    )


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

    @staticmethod
    def _training(weights: Weights, passes: Passes) -> Memory:
        offloaded = passes.offload and not weights.quantised
        return Memory(training_bytes(weights, passes), weights.state_bytes * offloaded)

    def pretrain(self) -> Need:
        chosen = self._config.pretrain

        def memory(resources: Resources, method: Method | None) -> Memory:
            weights = self._weights(chosen.precision, method, chosen.lora, pretrained=False)
            return self._training(
                weights, passes_of("pretrain", chosen.block_size, chosen.batch_size, resources)
            )

        return Need("pretrain", "pretrain", memory, chosen.method, "translation.pretrain.method")

    def finetune(self, number: int) -> Need:
        tuning = self._config.finetune.tunings[number]
        sft = self._config.finetune.for_tuning(tuning)
        length = min(sft.max_length, LONGEST_EXAMPLE)

        def memory(resources: Resources, method: Method | None) -> Memory:
            passes = passes_of("finetune", length, sft.batch_size, resources, even=False)
            return max(self._training(each, passes) for each in self._tuned(tuning, sft.precision, method))

        key = TUNINGS if tuning.name == tuning.method else f"{TUNINGS}[{number}].method"
        return Need(f"finetune {tuning.name}", "finetune", memory, tuning.method, key)

    def translate(self, tuning: Tuning | None) -> Need:
        """For a tuning's systems, or for the untuned model."""
        decode, rule = self._config.decode, "translate" if tuning else "translate_untuned"
        untuned = Weights(self._shape, number_bytes(decode.precision))
        systems = self._tuned(tuning, decode.precision, tuning.method) if tuning else [untuned]
        length = LONGEST_EXAMPLE + decode.max_new_tokens

        def memory(resources: Resources, _: Method | None) -> Memory:
            rows = resources.micro_batch.get(rule)
            tokens = rows * length * decode.beams if rows else TOKENS_PER_DECODED_BATCH
            prompts = tokens * LONGEST_EXAMPLE // length // decode.beams
            return Memory(max(decoding_bytes(each, tokens, prompts) for each in systems))

        return Need(f"translate {tuning.name if tuning else 'untuned'}", rule, memory)
