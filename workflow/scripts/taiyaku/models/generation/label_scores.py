"""How likely a model finds each label after a prompt. A prompt is read once, however many labels follow."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from taiyaku.config.errors import UserError
from taiyaku.models.batching import in_batches
from taiyaku.models.budgets import decoding_tokens
from taiyaku.models.generation.chat import PromptEncoder, gap_after
from taiyaku.models.generation.open_batch import OpenBatch
from taiyaku.models.progress import progress_bar

# Scoring only reads prompts, so no more are needed to keep a GPU busy.
_MOST_TOKENS = 16_384
# A CPU is no faster on more, and fewer rows hold less padding.
_TOKENS_PER_CPU_BATCH = 4096


class Choice(NamedTuple):
    shared: list[int]
    """The tokens that come before every label."""
    endings: list[list[int]]
    """For each label, the tokens that are scored."""

    @property
    def length(self) -> int:
        return len(self.shared) + max(map(len, self.endings))


def whole_labels(encoder: PromptEncoder, prompts: Sequence[str], labels: Sequence[str]) -> list[Choice]:
    """Encode each prompt together with each label, as the model would meet that text anywhere else.

    A label may merge with the prompt's end, above all with a final space. So scoring starts where the first
    label departs from the prompt's own tokens, and every label is scored on the same stretch of the prompt.
    """
    choices = []
    for prompt in prompts:
        gap = "" if encoder.uses_template else gap_after(prompt)
        alone, *joined = (
            encoder.encode([prompt], reply)[0] for reply in ["", *(gap + each for each in labels)]
        )
        columns = zip(alone, *(row[:-1] for row in joined), strict=False)
        agreed = [len(set(column)) == 1 for column in columns]
        start = [*agreed, False].index(False)
        if start == 0:
            raise UserError(f"the prompt {prompt!r} leaves no token before its labels; make it longer")
        if len(set(map(tuple, joined))) < len(labels):
            raise UserError(f"this model's tokenizer cannot tell all of {', '.join(labels)} apart")
        choices.append(Choice(alone[:start], [row[start:] for row in joined]))
    return choices


def first_tokens(encoder: PromptEncoder, prompts: Sequence[str], labels: Sequence[str]) -> list[Choice]:
    """Encode each label alone, with no space before it, and keep its first token, as the authors do."""
    tokenizer = encoder.tokenizer
    endings = [row[len(tokenizer.start) :][:1] for row in tokenizer.encode(labels)]
    for label, ending in zip(labels, endings, strict=True):
        if (other := labels[endings.index(ending)]) != label:
            raise UserError(
                f"the labels {other} and {label} start with the same token; set label_scoring: whole"
            )
    return [Choice(row, endings) for row in encoder.encode(prompts)]


def _score_batch(model: Any, choices: Sequence[Choice]) -> list[list[float]]:
    batch = OpenBatch(model, [choice.shared for choice in choices])
    first_steps = batch.logits.float().log_softmax(dim=-1)
    scores = [
        steps[[ending[0] for ending in choice.endings]].tolist()
        for choice, steps in zip(choices, first_steps, strict=True)
    ]
    longer = [
        (row, label, ending)
        for row, choice in enumerate(choices)
        for label, ending in enumerate(choice.endings)
        if len(ending) > 1
    ]
    if longer:
        logits = batch.extend([row for row, _, _ in longer], [ending[:-1] for _, _, ending in longer])
        for (row, label, ending), steps in zip(longer, logits, strict=True):
            places = list(range(len(ending) - 1))
            scores[row][label] += steps[places].float().log_softmax(dim=-1)[places, ending[1:]].sum().item()
    return scores


def _without_extensions(scores: Sequence[float], endings: Sequence[list[int]]) -> list[float]:
    """Take from a label the probability of those that start with it, or `very` always beats `very good`."""
    own = list(scores)
    for label in sorted(range(len(own)), key=lambda label: -len(endings[label])):
        size = len(endings[label])
        longer = [
            other for other, row in enumerate(endings) if len(row) > size and row[:size] == endings[label]
        ]
        taken = sum(math.exp(own[other] - scores[label]) for other in longer)
        own[label] += math.log(max(1 - taken, torch.finfo(torch.float32).eps))
    return own


@torch.inference_mode()
def label_scores(
    model: Any, choices: Sequence[Choice], batch_size: int | None = None, label: str = "score"
) -> list[list[float]]:
    """Return the log-probability of each label after each prompt, in the order given."""
    scores: list[list[float]] = [[] for _ in choices]
    # Each label of several tokens gets its own copy of the prompt's keys and values.
    sizes = [choice.length * len(choice.endings) for choice in choices]
    budget = min(decoding_tokens(model, _TOKENS_PER_CPU_BATCH), _MOST_TOKENS)
    with progress_bar(label, len(choices), "prompt") as bar:
        for batch, rows in in_batches(
            lambda batch: _score_batch(model, [choices[index] for index in batch]), sizes, batch_size, budget
        ):
            for index, row in zip(batch, rows, strict=True):
                if not all(map(math.isfinite, row)):
                    raise UserError(
                        "the model's output is not a number; check its weights, or set precision: float32"
                    )
                scores[index] = _without_extensions(row, choices[index].endings)
            bar.update(len(batch))
    return scores
