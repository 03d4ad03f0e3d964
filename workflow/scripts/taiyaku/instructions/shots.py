"""The solved examples of a few-shot prompt, drawn once from the instances for all conditions."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from taiyaku.config.errors import UserError
from taiyaku.data.wording import wording_key
from taiyaku.instructions.metrics import PASSAGE

Instance = dict[str, Any]


def text_key(instance: Instance) -> tuple[str, ...]:
    """Return what an example shares with each instance whose answer it could give away."""
    fields = instance["fields"]
    return tuple(map(wording_key, [fields[PASSAGE]] if PASSAGE in fields else fields.values()))


def draw_shots(instances: Sequence[Instance], labels: Sequence[str], count: int, seed: int) -> list[Instance]:
    """Draw distinct texts. The labels' counts differ by one at most, and their order shows no pattern."""
    # The second word keeps this draw out of step with that of a `sample` with the same seed.
    random = np.random.RandomState([seed, 1])

    def shuffled(items: Sequence[Any]) -> list[Any]:
        return [items[index] for index in random.permutation(len(items))]

    def label_of(instance: Instance) -> str | None:
        return instance["gold"][0] if labels else None

    texts = list({text_key(instance): instance for instance in shuffled(instances)}.values())
    shots = []
    for label, wanted in Counter(islice(cycle(shuffled(labels) or [None]), count)).items():
        own = [instance for instance in texts if label_of(instance) == label]
        # With none left to score, macro-F1 would be a mean over other labels than without examples.
        if len(own) <= wanted:
            whose = "the data" if label is None else f"the label {label}"
            raise UserError(
                f"`shots: {count}` needs {wanted + 1} different texts of {whose}, {wanted} to show and one "
                f"to score, but it has {len(own)}"
            )
        shots += own[:wanted]
    return shuffled(shots)
