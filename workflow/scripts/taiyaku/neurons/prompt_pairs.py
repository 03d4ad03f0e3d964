"""The instances whose prompts are compared, read from the files of the instruction study."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from taiyaku.config.errors import UserError

_SEED = 42


def _records(path: Path) -> list[dict[str, Any]]:
    with path.open("rb") as file:
        return [json.loads(line) for line in file]


def read_labels(instances: Path) -> dict[int, str | None]:
    """Return each instance's label as its file spells it, such as a number of stars, by id."""
    return {record["id"]: record.get("file_label") for record in _records(instances / "instances.jsonl")}


def read_prompts(prompts: Path) -> dict[int, str]:
    """Return each instance's prompt in the first wording, by id."""
    records = _records(prompts / "prompts.jsonl")
    return {record["id"]: record["prompt"] for record in records if record["wording"] == 1}


def draw_evenly(labels: Mapping[int, str | None], count: int) -> list[int]:
    """Return the ids of up to `count` instances, taking one of each label in turn."""
    ids, groups = list(labels), defaultdict(list)
    for index in np.random.default_rng(_SEED).permutation(len(ids)):
        groups[labels[ids[index]]].append(ids[index])
    turns = [instance for turn in zip_longest(*groups.values()) for instance in turn if instance is not None]
    return sorted(turns[:count])


def check_last_tokens(
    english: Mapping[int, Sequence[int]],
    target: Mapping[int, Sequence[int]],
    decode: Callable[[list[int]], str],
) -> None:
    """Refuse a pair of prompts whose neurons would differ because their last tokens do."""
    for instance, tokens in english.items():
        if (first := tokens[-1]) != (second := target[instance][-1]):
            raise UserError(
                f"the two prompts of instance {instance} must end in the same token, but `en` ends in "
                f"{decode([first])!r} (id {first}) and `tgt` in {decode([second])!r} (id {second}); end both "
                "texts in a colon and one space, or set neurons.task to null"
            )
