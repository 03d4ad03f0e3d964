"""How many tokens a loaded model's batches start with. On a GPU, `memory` chooses, as it does for `plan`."""

import torch

from taiyaku.config.training import Lora
from taiyaku.models import memory
from taiyaku.models.files.loading import is_quantised
from taiyaku.models.files.weights import Model
from taiyaku.models.shapes import shape_of
from taiyaku.models.training import processes

# For a model whose memory cannot be counted. If it is too much, the first batch shows that, and is halved.
_UNKNOWN_DECODED_TOKENS = 16_384


def gpu_bytes(device: torch.device) -> int | None:
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else None


def _weights(model: Model, dtype: torch.dtype) -> memory.Weights | None:
    shape = shape_of(model.config.to_dict())
    adapters = {
        name: Lora(rank=config.r, dropout=config.lora_dropout, targets=sorted(config.target_modules))
        for name, config in getattr(model, "peft_config", {}).items()
    }
    lora = adapters.pop("default", None)
    earlier = next(iter(adapters.values()), None)
    return shape and memory.Weights(shape, dtype.itemsize, lora, earlier, is_quantised(model))


def training_tokens(model: Model, dtype: torch.dtype, *, sharded: bool) -> int:
    """Return the tokens of one forward and backward pass. If the model is sharded, every process must ask."""
    size = gpu_bytes(model.device)
    if size is None or (weights := _weights(model, dtype)) is None:
        return memory.TOKENS_PER_PASS[model.device.type]
    return memory.tokens_per_pass(
        weights,
        # Processes that share a model must agree on each other's passes.
        min(processes.from_all(size)) if sharded else size,
        checkpointing=any(getattr(part, "gradient_checkpointing", False) for part in model.modules()),
        shards=processes.count() if sharded else 1,
        offload=next(model.parameters()).device.type != model.device.type,
    )


def decoding_tokens(model: Model, on_cpu: int) -> int:
    """Return the tokens whose keys and values a batch may hold."""
    size = gpu_bytes(model.device)
    if size is None:
        return on_cpu
    weights = _weights(model, model.dtype)
    return memory.tokens_per_decoded_batch(weights, size) if weights else _UNKNOWN_DECODED_TOKENS
