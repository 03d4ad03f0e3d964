"""The Generator: text in, and text or label scores out. The studies meet every model through it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts

LabelScoring = Literal["whole", "first_token"]


class Shot(NamedTuple):
    """A solved example."""

    prompt: str
    answer: str


class Generated(NamedTuple):
    text: str
    truncated: bool
    """The input or the output was cut at a limit of tokens."""
    too_long: bool = False
    """The input left no room for a whole answer, so the model was not asked."""


@dataclass(frozen=True)
class Continuing:
    """Each input is running text, which the model carries on."""

    one_line: bool = False
    """A line break after some text ends the output, as a model that was not tuned would go on."""


@dataclass(frozen=True)
class Answering:
    """Each input is a user's message."""

    chat_template: bool
    model_defaults: bool = False
    """Take `top_k` and the repetition penalty from the model's own settings."""


@dataclass(frozen=True)
class Translating:
    """Each input is a source sentence, with no prompt around it."""

    source: str
    target: str
    prefix: str | None = None
    """It replaces the one that the model's family would get."""


Use = Continuing | Answering | Translating


@dataclass(frozen=True)
class Manner:
    decode: Decode = field(default_factory=Decode)
    batch_size: int | None = None
    label: str = ""
    """What to call the work beside its progress bar."""


class Generator(ABC):
    """A back end needs `opens` and `generate`. The rest has defaults for one that cannot do more."""

    def __init__(self, model: Path, use: Use, manner: Manner) -> None:
        self.manner = manner
        self.facts: Facts = {}
        """What a stage records about how the outputs were made."""

    @classmethod
    @abstractmethod
    def opens(cls, model: Path, use: Use) -> bool:
        """Say whether this back end is the one for that use of the model in a folder."""

    @abstractmethod
    def generate(
        self, texts: Sequence[str], shots: Sequence[Shot] = (), seeds: Sequence[int] | None = None
    ) -> list[Generated]:
        """Return an output for each text, in order. A sample depends on the text and its entry in `seeds`.

        Only `Answering` takes `shots`: elsewhere examples are part of the text.
        """

    def score(
        self, texts: Sequence[str], labels: Sequence[str], scoring: LabelScoring, shots: Sequence[Shot] = ()
    ) -> list[list[float] | None]:
        """Return the log-probability of each label after each text, or None for a text that is too long."""
        raise UserError("this model gives no probabilities, so it cannot choose among labels")

    def bare(self, template: str) -> str:
        """Return a prompt's template without the marks that this back end adds itself."""
        return template

    def context_taken(self, text: str) -> tuple[int, int] | None:
        """Return the text's tokens and the most that the model takes, where both are known."""
        return None

    def check_direction(self, *, both_ways: bool) -> None:  # noqa: B027
        """Refuse a translator that cannot be told what it has to be."""
