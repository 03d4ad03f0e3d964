"""The most bytes that a job's tensors take on one device, counted from the model's shape, without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from taiyaku.config.training import Lora
from taiyaku.models.shapes import Shape

USABLE = 0.9
"""The share of a GPU left for tensors by CUDA's context and the gaps between allocations."""
TOKENS_PER_PASS = {"cuda": 4096, "mps": 1024, "cpu": 1024}
"""At most. A GPU needs many to be busy. On a CPU few waste less on padding, and stay in its cache."""
TOKENS_PER_CHUNK = {"cuda": 1024, "mps": 256, "cpu": 256}
"""Each chunk of logits reads and writes the output layer's whole gradient, and must be long to hide that."""

_MOST_DECODED_TOKENS = 65_536
# A job that seems not to fit even so gets no less, since the estimate may be wrong.
_LEAST_TOKENS = 256
_TOKENS_PER_DECODED_ROW = 64

# 4 bits, and a float32 scale for each block of 64.
_QUANTISED_BYTES = 0.5 + 4 / 64


class Weights(NamedTuple):
    """What a job holds of a model."""

    shape: Shape
    number_bytes: int
    """4, or 2 in bfloat16."""
    lora: Lora | None = None
    """The adapter that was or is being trained. Without one, training changes every weight."""
    earlier: Lora | None = None
    """The frozen adapter of pre-training."""
    quantised: bool = False

    def of_adapter(self, lora: Lora | None) -> int:
        return self.shape.adapter_parameters(lora) if lora else 0

    @property
    def trained(self) -> int:
        return self.of_adapter(self.lora) if self.lora else self.shape.parameters

    @property
    def base_bytes(self) -> float:
        """Of the model without adapters, when it is not trained."""
        shape, linear = self.shape, _QUANTISED_BYTES if self.quantised else self.number_bytes
        return linear * shape.layers * shape.layer_parameters + self.number_bytes * shape.embedding_parameters

    @property
    def state_bytes(self) -> float:
        """A trained weight, its gradient and AdamW's two moments are all in float32."""
        return 16 * self.trained + (self.base_bytes + 4 * self.of_adapter(self.earlier) if self.lora else 0)

    @property
    def loading_bytes(self) -> float:
        """A model that is rounded to 4 bits arrives on the device with its embeddings in float32."""
        return self.base_bytes + 4 * self.shape.embedding_parameters if self.quantised else 0


def _kept_by_a_layer(weights: Weights, device: str) -> int:
    """Return the bytes, for each token, that one layer's forward pass keeps for the backward pass."""
    shape, number, full = weights.shape, weights.number_bytes, weights.lora is None
    mixed, linears = number < 4, shape.linears
    # A norm keeps its input in float32, and a trained RMS norm its unscaled output too.
    normed = shape.width * (4 if shape.kind in ("gemma2", "gemma3_text") else 2)
    normed += shape.queries + shape.keys if shape.kind in ("qwen3", "gemma3_text") else 0
    kept = normed * (8 if full and shape.gated else 4)
    # Attention keeps queries, keys, values and its output. Values cut from one projection keep all of that.
    kept += 2 * (shape.queries + shape.keys) * number
    kept += (shape.queries + shape.keys) * number if shape.kind in ("gpt_neox", "phi3") else 0
    # The activation's input, and with a gate both factors. GPT-2 spells its GELU out in several steps.
    kept += shape.inner * number * (3 if shape.gated else 4 if shape.kind == "gpt2" else 1)

    # A trained matrix keeps its input: its own copy if that was cast or dropped out, or else a shared one.
    shared = {}
    for linear in shape.adapted(weights.lora.targets) if weights.lora else linears:
        if weights.lora and weights.lora.dropout:
            kept += linear.inputs * (number + (1 if device == "cuda" else 4))
        elif mixed and (linear.reads.startswith("before") if full else not weights.quantised):
            kept += linear.inputs * number
        elif linear.reads != "after attention":
            shared[linear.reads] = linear.inputs * number
        kept += weights.lora.rank * number if weights.lora else 0
    return kept + sum(shared.values())


@dataclass(frozen=True)
class Passes:
    """How one process works through its share of a step."""

    tokens: int
    """In one pass, with padding."""
    several: bool
    """A pass then meets the gradients of those before it."""
    device: str = "cuda"
    checkpointing: bool = False
    shards: int = 1
    offload: bool = False


def training_bytes(weights: Weights, passes: Passes) -> float:
    """Return the most of four moments: loading, scoring logits, and the backward pass's start and end."""
    shape, number, full = weights.shape, weights.number_bytes, weights.lora is None
    mixed, tokens, table = number < 4, passes.tokens, shape.vocabulary * shape.width
    stream = 4 if full else number
    gradients = 4.0 * weights.trained
    if (passes.shards > 1 or passes.offload) and not weights.quantised:
        share = 0 if passes.offload else 1 / passes.shards
        # The embeddings stay gathered through a pass, beside the layer in use and the next.
        held = weights.state_bytes * share + stream * shape.embedding_parameters
        held += 2 * number * shape.layer_parameters
        gradients, copies = gradients * share, 0
        # Their gradients are whole until they are copied into the buffer that is exchanged.
        last_gradients = 8 * shape.embedding_parameters * full
    else:
        held = weights.state_bytes
        # Autocast's 16-bit copies of float32 matrices.
        cast = weights.trained + weights.of_adapter(weights.earlier) - shape.embedding_parameters * full
        copies = 2 * cast * mixed
        # The embeddings' gradient is made whole before it is added to an earlier one.
        last_gradients = 4 * table * full * (passes.several or shape.tied)
    before_backward = held - gradients * (not passes.several)

    layer = tokens * _kept_by_a_layer(weights, passes.device)
    kept = shape.layers * (tokens * shape.width * stream if passes.checkpointing else layer)

    # The last norm's input and output, and the labelled positions' states with their gradient.
    scoring = tokens * shape.width * (4 + 3 * stream)
    # One chunk's logits and log-probabilities; more tensors if the model goes on to change its logits.
    per_logit = 24 if shape.kind == "gemma2" else 10 if mixed else 8
    scoring += min(tokens, TOKENS_PER_CHUNK[passes.device]) * shape.vocabulary * per_logit
    # The output layer's gradient; in mixed precision also its 16-bit copy and one chunk's gradient.
    scoring += table * (8 if mixed else 4) * full

    # The gradients at the feed-forward block's output and factors, and one matrix's gradient or true values.
    working = tokens * shape.inner * number * (3 if shape.gated else 2)
    working += shape.width * shape.inner * (4 if full else number * weights.quantised)
    working += layer * passes.checkpointing + 4 * table * (full and (shape.tied or not passes.several))

    return max(
        weights.loading_bytes,
        before_backward + copies + kept + max(scoring, working),
        held + last_gradients,
    )


def decoding_bytes(weights: Weights, tokens: int, prompt_share: float = 1) -> float:
    """Count the weights, a batch's keys and values, and its work in the widest block or on the logits."""
    shape, number = weights.shape, weights.number_bytes
    adapters = 4 * (weights.of_adapter(weights.lora) + weights.of_adapter(weights.earlier))
    cache = 2 * shape.layers * shape.keys * tokens * number
    # Sampling holds a row's logits in float32 twice, and in float64.
    working = tokens * max(
        3 * prompt_share * shape.inner * number, 16 * shape.vocabulary / _TOKENS_PER_DECODED_ROW
    )
    return max(weights.loading_bytes, weights.base_bytes + adapters + cache + working)


def _halved_to_fit(tokens: int, needs: Callable[[int], float], gpu_bytes: float) -> int:
    while tokens > _LEAST_TOKENS and needs(tokens) > USABLE * gpu_bytes:
        tokens //= 2
    return tokens


def tokens_per_pass(
    weights: Weights, gpu_bytes: float, *, checkpointing: bool, shards: int, offload: bool
) -> int:
    """Return the default size of a training pass on a GPU."""

    def needs(tokens: int) -> float:
        return training_bytes(weights, Passes(tokens, True, "cuda", checkpointing, shards, offload))

    return _halved_to_fit(TOKENS_PER_PASS["cuda"], needs, gpu_bytes)


def tokens_per_decoded_batch(weights: Weights, gpu_bytes: float) -> int:
    """Return the default size of a batch on a GPU, in the tokens of its prompts and outputs."""
    return _halved_to_fit(_MOST_DECODED_TOKENS, lambda tokens: decoding_bytes(weights, tokens), gpu_bytes)
