"""Put a model on its devices: a copy for each process, or with FSDP2 some rows of every parameter."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import (
    CPUOffloadPolicy,
    FSDPModule,
    MixedPrecisionPolicy,
    OffloadPolicy,
    fully_shard,
)
from torch.distributed.tensor import DTensor

from taiyaku.config.errors import UserError
from taiyaku.models.files.loading import dtype_for, is_quantised
from taiyaku.models.files.weights import best_device
from taiyaku.models.training import processes


def _layer_policy(dtype: torch.dtype) -> MixedPrecisionPolicy:
    """Let matrices arrive as autocast would make them, and all else as it is on one device.

    Autocast alone keeps a 16-bit copy of every layer for the backward pass, and so the whole model.
    """
    if not hasattr(MixedPrecisionPolicy, "param_dtype_override_fn"):
        # An older torch could only round the norms too, and so change the result. It keeps the copies.
        return MixedPrecisionPolicy(reduce_dtype=torch.float32, cast_forward_inputs=False)
    return MixedPrecisionPolicy(
        param_dtype=dtype,
        reduce_dtype=torch.float32,
        cast_forward_inputs=False,
        param_dtype_override_fn=lambda parameter: parameter.dtype if parameter.ndim <= 1 else None,
    )


def place(model: Any, shard: bool, precision: str, offload: bool = False) -> None:
    """Move a model from the host to this process's device. To be sharded, it goes a layer at a time."""
    device = best_device()
    if is_quantised(model):
        # It was loaded onto its device. Each process keeps a copy, as FSDP2 cannot split 4-bit blocks.
        return
    if not offload and (not shard or processes.count() == 1):
        model.to(device)
        return
    kinds = model._no_split_modules or ()
    layers = [part for part in model.modules() if type(part).__name__ in kinds]
    if not layers:
        key = "offload" if offload else "shard"
        raise UserError(f"resources.{key}: {model.config.model_type} does not name its layers; turn it off")
    policy = _layer_policy(dtype_for(model, precision))
    mesh = init_device_mesh(device.type, (processes.count(),))
    home = CPUOffloadPolicy(pin_memory=device.type == "cuda") if offload else OffloadPolicy()
    for layer in reversed(layers):
        fully_shard(layer, mesh=mesh, mp_policy=policy, offload_policy=home)
    # By default the embeddings would stay gathered after a pass that has no backward half.
    fully_shard(model, mesh=mesh, reshard_after_forward=True, offload_policy=home)
    for part in (*layers, model):
        # The loss is already divided by the tokens of the whole step.
        part.set_gradient_divide_factor(1.0)
        part.set_force_sum_reduction_for_comms(True)
    if offload:
        # `device` tells callers where the model computes, but the library answers with where its weights lie.
        model.__class__ = type(type(model).__name__, (type(model),), {"device": device})


def is_sharded(model: Any) -> bool:
    return isinstance(model, FSDPModule)


def add_up_gradients(model: Any, parameters: Sequence[torch.Tensor]) -> None:
    """Give each copy of a model the gradient of the whole step. FSDP2 does so by itself, in every pass."""
    if processes.count() == 1 or is_sharded(model):
        return
    # A process may have had no example. A parameter that none used keeps no gradient, as on one device.
    used = processes.in_any([parameter.grad is not None for parameter in parameters])
    for parameter, is_used in zip(parameters, used, strict=True):
        if is_used and parameter.grad is None:
            parameter.grad = torch.zeros_like(parameter)
    processes.add_up([parameter.grad for parameter in parameters if parameter.grad is not None])


def gradient_norm(model: Any, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
    """Return the norm of the whole gradient. If it is sharded, every process must ask."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    if not is_sharded(model):
        return torch.nn.utils.get_total_norm(gradients, foreach=True)
    own = torch.nn.utils.get_total_norm([gradient.to_local() for gradient in gradients], foreach=True)
    # Offloaded parts lie on the host, and processes with GPUs exchange only what is on those.
    square = own.square().to(model.device)
    processes.add_up([square])
    return square.sqrt()


def whole(tensor: torch.Tensor) -> torch.Tensor:
    """Return all of a tensor. If it is sharded, every process must ask."""
    tensor = tensor.detach()
    return tensor.to(best_device()).full_tensor() if isinstance(tensor, DTensor) else tensor


@torch.no_grad()
def fill(target: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Copy in this process's part of a whole tensor. Of a mapped file, only that part is read."""
    if isinstance(target, DTensor):
        rows = math.ceil(len(values) / processes.count())
        target.to_local().copy_(values[rows * processes.rank() :][:rows])
    else:
        target.copy_(values)
    return target


def gather_weights(model: Any, trainable_only: bool = False) -> dict[str, torch.Tensor]:
    """Return the weights to save: whole and on the host for the first process, and none for the others."""
    weights: dict[str, torch.Tensor] = {}
    # Tied weights must stay one tensor, or they would be saved twice.
    gathered: dict[int, torch.Tensor | None] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        if trainable_only and not tensor.requires_grad:
            continue
        if id(tensor) not in gathered:
            values = whole(tensor)
            gathered[id(tensor)] = values.cpu() if processes.is_first() else None
        if processes.is_first():
            weights[name] = gathered[id(tensor)]
    return weights
