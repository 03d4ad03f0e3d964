"""The conditions that are compared, and the JSON Lines files that this study's stages hand to each other."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

Instruction = Literal["en", "tgt", "tgt-mt"]
LabelSet = Literal["en", "tgt"]

INSTRUCTIONS: tuple[Instruction, ...] = ("en", "tgt", "tgt-mt")
LABEL_SETS: tuple[LabelSet, ...] = ("en", "tgt")
MEAN = "mean"
"""In place of a language, on the rows that average them."""

INSTANCES = "instances.jsonl"
"""`id`, `fields`, `gold` (a list), and for classification `file_label`, the label as the file spells it."""
PROMPTS = "prompts.jsonl"
"""`wording` (from 1), `id` and `prompt`: every instance under the first wording, then under the next."""
SHOTS = "shots.jsonl"
"""Only where a task has `shots`, in the order shown. Beside the instances: `id`, `fields` and `answer`, which
in classification is the label. Beside the prompts: `wording`, `id`, `prompt` and `answer`, a label's word."""
ANSWERS = "answers.jsonl"
"""`wording`, `id` and `too_long`; unless too long, also `raw` and `truncated`, or `scores` by label.
From a server, `unanswered` may stand in their place, and `scores` come with `raw` and `matched`."""
WORDINGS = "wordings.jsonl"
"""`english`, its machine translation `wording`, and `in_pieces`."""


class Condition(NamedTuple):
    task: str
    language: str
    instruction: Instruction
    labels: LabelSet | None = None
    """The language of the label words, or None where answers are generated."""

    @property
    def name(self) -> str:
        """The name of its folders, such as `rc.de.tgt.en`."""
        return ".".join(filter(None, self))


def write_records(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_records(path: Path) -> list[dict[str, Any]]:
    with path.open("rb") as file:
        return [json.loads(line) for line in file]
