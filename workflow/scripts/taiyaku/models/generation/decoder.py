"""The batched decoder. It reads nothing from a checkpoint's generation defaults.

A step costs much the same for few rows as for many, so the decoder keeps its batches full. Finished rows
leave at once. The last few of each batch are put aside, and go on together in a later round.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from taiyaku.config.decoding import Decode
from taiyaku.models.batching import Budget, length_batches, release_memory
from taiyaku.models.budgets import decoding_tokens
from taiyaku.models.files.loading import context_length
from taiyaku.models.files.weights import Model
from taiyaku.models.generation.open_batch import OpenBatch
from taiyaku.models.generation.search import Beam, Ends, LineEnds, Search, grow
from taiyaku.models.progress import progress_bar

# A CPU is no faster on more, and fewer rows hold less padding.
_TOKENS_PER_CPU_BATCH = 8192
# A batch is put aside when only this share of it is left. Those rows have to be read again.
_STRAGGLERS = 1 / 4
_LEAST_ROOM = 32

_Step = Callable[[Sequence[Search], torch.Tensor], None]


class Output(NamedTuple):
    tokens: list[int]
    """Without the stop that ended it."""
    truncated: bool
    """It ran into `max_new_tokens` or the end of the model's context."""


def _planned_length(search: Search) -> int:
    """Expect an output no longer than its prompt, until it has proved to be a long one."""
    room = search.limit if search.live[0].tokens else max(len(search.prompt), _LEAST_ROOM)
    return len(search.prompt) + min(room, search.limit)


def _run_batch(
    model: Model,
    searches: Sequence[Search],
    step: _Step,
    stragglers: int,
    budget: int | None,
) -> Iterator[int]:
    """Go on until only `stragglers` are left, and yield how many searches end at each step.

    `budget` bounds the searches times their width in tokens. Those that no longer fit are put aside.
    """
    batch = OpenBatch(model, [row for search in searches for row in search.rows()])
    logits = batch.logits
    while True:
        step(searches, logits)
        going = [search for search in searches if search.live]
        yield len(searches) - len(going)
        if len(going) <= stragglers:
            return
        searches = going[: max(1, budget // (batch.width + 1))] if budget else going
        beams = [beam for search in searches for beam in search.live]
        logits = batch.extend([beam.parent for beam in beams], [beam.tokens[-1:] for beam in beams])[:, -1]


def _run_round(
    model: Model, searches: Sequence[Search], step: _Step, budget: Budget, advance: Callable[[int], object]
) -> Budget | None:
    """Give every search a batch. If memory runs out, stop there and return the budget to go on with.

    A step changes its searches only after its last tensor is made, so they lose nothing by that.
    """
    lengths = list(map(_planned_length, searches))
    batches = list(length_batches(lengths, *budget))
    for places in batches:
        batch = [searches[place] for place in places]
        stragglers = int(len(batch) * _STRAGGLERS) if len(batches) > 1 else 0
        try:
            for ended in _run_batch(model, batch, step, stragglers, None if budget.rows else budget.tokens):
                advance(ended)
        except Exception as error:
            return budget.after(error, [lengths[place] for place in places])
    return None


def _output(search: Search, stops: Collection[int]) -> Output:
    best = search.ended[0] if search.ended else Beam([])
    line_end = [] if best.stop is None or best.stop in stops else [best.stop]
    return Output(best.tokens + line_end, len(best.tokens) >= search.limit)


@torch.inference_mode()
def decode(
    model: Model,
    prompts: Sequence[Sequence[int]],
    stops: Collection[int],
    settings: Decode,
    batch_size: int | None = None,
    seeds: Sequence[int] | None = None,
    label: str = "decode",
    repetition_penalty: float = 1.0,
    line_ends: LineEnds | None = None,
) -> list[Output]:
    """Continue each prompt up to a token in `stops`, and return the outputs in the order of the prompts.

    A prompt that fills the model's context is never cut: its output is empty, and truncated.
    `batch_size` counts prompts, each of which takes a row for every beam. It is halved if memory runs out.
    A sample depends on `settings.seed`, the prompt, and the prompt's entry in `seeds`.
    `repetition_penalty` is that of Transformers, which covers the prompt's tokens too.
    """
    context = context_length(model)
    searches = [
        Search(
            row,
            min(settings.max_new_tokens, context - len(row)) if context else settings.max_new_tokens,
            # Each input has its own random stream, so that its neighbours in the batch change nothing.
            np.random.default_rng([settings.seed, seed, *row]) if settings.temperature else None,
        )
        for row, seed in zip(prompts, seeds or [0] * len(prompts), strict=True)
    ]
    step = partial(
        grow, ends=Ends(stops, line_ends or LineEnds()), settings=settings, penalty=repetition_penalty
    )
    budget = Budget(batch_size, max(1, decoding_tokens(model, _TOKENS_PER_CPU_BATCH) // settings.beams))
    waiting = [search for search in searches if search.limit > 0]
    with progress_bar(label, len(waiting), "segment") as bar:
        while waiting:
            if smaller := _run_round(model, waiting, step, budget, bar.update):
                budget = smaller
                release_memory()
            waiting = [search for search in waiting if search.live]
    return [_output(search, stops) for search in searches]
