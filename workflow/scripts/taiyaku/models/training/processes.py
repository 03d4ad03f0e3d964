"""The processes that train one model. Outside torchrun there is one, and nothing is exchanged.

Every process must make the calls that exchange something in the same order, or the others wait for it.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist

from taiyaku.config.errors import UserError
from taiyaku.models.files.weights import best_device

T = TypeVar("T")

# The others wait while one process loads or saves a model, perhaps on a slow shared disk.
_LONGEST_WAIT = timedelta(hours=1)


def join() -> None:
    """Take a device, and meet the other processes that torchrun started."""
    if not torch.cuda.is_available():
        dist.init_process_group("gloo", timeout=_LONGEST_WAIT)
        return
    wanted, visible = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
    if wanted > visible:
        raise UserError(f"resources.devices is {wanted}, but this job sees {visible} GPUs")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", timeout=_LONGEST_WAIT, device_id=device)


def leave() -> None:
    wait_for_all()
    dist.destroy_process_group()


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def is_first() -> bool:
    """Return whether this is the process that writes the logs and the model."""
    return rank() == 0


def wait_for_all() -> None:
    if count() > 1:
        dist.barrier()


def add_up(tensors: Sequence[torch.Tensor]) -> None:
    """Replace each tensor by its sum over the processes."""
    if count() > 1:
        for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
            work.wait()


def in_any(flags: Sequence[bool]) -> list[bool]:
    """Return, for each flag, whether any process has set it."""
    if count() == 1:
        return list(flags)
    votes = torch.tensor(flags, dtype=torch.int32, device=best_device())
    add_up([votes])
    return votes.bool().tolist()


def from_all(value: T) -> list[T]:
    values = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


@contextmanager
def in_turn() -> Iterator[None]:
    """Let the processes of a node run a block one after another. The block must exchange nothing."""
    if count() == 1:
        yield
        return
    turn, turns = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    for _ in range(turn):
        wait_for_all()
    yield
    for _ in range(turns - turn):
        wait_for_all()
