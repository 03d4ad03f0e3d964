"""Group sequences of similar length, so that little of a batch is padding, and no batch is too large."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# torch's allocator for GPUs, CUDA itself, cuBLAS or cuDNN, and torch's allocator for the host.
_OUT_OF_MEMORY = ("OutOfMemoryError", "out of memory", "ALLOC_FAILED", "can't allocate memory")


def length_batches(lengths: Sequence[int], rows: int | None, tokens: int) -> Iterator[list[int]]:
    """Yield indices in batches of `rows`, or else of as many as fit in `tokens` once padded.

    The longest come first, so that a lack of memory shows at once.
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = rows or max(1, tokens // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def is_out_of_memory(error: Exception) -> bool:
    text = f"{type(error).__name__}: {error}"
    return isinstance(error, MemoryError) or any(sign in text for sign in _OUT_OF_MEMORY)


def release_memory() -> None:
    """Free a failed batch's tensors. Call it after the `except` block, whose traceback still holds them."""
    import torch

    gc.collect()
    (torch.mps if torch.backends.mps.is_available() else torch.cuda).empty_cache()


class Budget(NamedTuple):
    """What a batch may hold: `rows` if the user chose a number, or else `tokens` with their padding."""

    rows: int | None
    tokens: int

    def after(self, error: Exception, lengths: Sequence[int]) -> "Budget":
        """Return half of a batch, of these lengths, that ran out of memory. Raise what that cannot cure."""
        if len(lengths) == 1 or not is_out_of_memory(error):
            raise error
        half = len(lengths) // 2
        print(f"Memory ran out on {len(lengths)} sequences at once; going on with {half}", file=sys.stderr)
        return Budget(self.rows and half, min(half * max(lengths), self.tokens))


class StartAgain(MemoryError):
    """A pass of a sharded model ran out of memory, and left the other processes waiting inside a layer.

    Only new processes can go on, from the last checkpoint and with this budget.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__("a pass of a sharded model ran out of memory")
        self.budget = budget


def in_batches(
    work: Callable[[list[int]], T], lengths: Sequence[int], rows: int | None, tokens: int
) -> Iterator[tuple[list[int], T]]:
    """Yield each of `length_batches` with what `work` makes of it, and halve them if memory runs out.

    `work` may be given an index again, so it must change nothing.
    """
    budget, waiting = Budget(rows, tokens), list(range(len(lengths)))
    while waiting:
        done: set[int] = set()
        for places in length_batches([lengths[index] for index in waiting], *budget):
            batch = [waiting[place] for place in places]
            try:
                result = work(batch)
            except Exception as error:
                budget = budget.after(error, [lengths[index] for index in batch])
                break
            done.update(batch)
            yield batch, result
        if waiting := [index for index in waiting if index not in done]:
            release_memory()
