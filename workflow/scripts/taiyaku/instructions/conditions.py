"""The conditions that are compared on one task's instances in one language."""

from typing import Literal, NamedTuple

Instruction = Literal["en", "tgt", "tgt-mt"]
LabelSet = Literal["en", "tgt"]

INSTRUCTIONS: tuple[Instruction, ...] = ("en", "tgt", "tgt-mt")
LABEL_SETS: tuple[LabelSet, ...] = ("en", "tgt")
MEAN = "mean"
"""In place of a language, on the rows that average them."""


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
