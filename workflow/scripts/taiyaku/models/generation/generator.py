"""The Generator: text in, and text or label scores out. The studies meet every model through it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts

LabelScoring = Literal["whole", "first_token"]

TOO_LONG = "were too long for the model"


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
    unanswered: str = ""
    """Why a server gave no answer, as in "were refused"."""


class Judged(NamedTuple):
    scores: Sequence[float | None] = ()
    """The log-probability of each label. A server shows only the likeliest tokens, so some may be missing."""
    too_long: bool = False
    unanswered: str = ""
    raw: str | None = None
    """A server's reply."""
    matched: bool = False
    """There were no probabilities, so the label that the reply names scores 0."""


class Translation(NamedTuple):
    raw: str
    hypothesis: str
    truncated: bool
    unanswered: str = ""


_END_OF_REASONING = re.compile(
    r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<channel\|>|<\|channel\|>final<\|message\|>"
)
_START_OF_REASONING = re.compile(r"\s*(<(think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|?>)")


def without_reasoning(output: str, asked: str) -> str:
    """Some templates open the reasoning themselves, so its end alone marks it, unless the user wrote that."""
    is_opened = _START_OF_REASONING.match(output)
    if (end := _END_OF_REASONING.search(output)) and (is_opened or end[0] not in asked):
        return output[end.end() :]
    return "" if is_opened and is_opened[1] not in asked else output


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
    whole_template: bool = False
    """Keep a system prompt that the chat template adds, as a server would."""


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
    """What to call the work beside its progress bar. Without that, there is none."""
    replies: Path | None = None
    """Where to keep an endpoint's replies, so that none is paid for twice."""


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
    ) -> list[Judged]:
        """Return how likely each label is after each text."""
        raise UserError("this model gives no probabilities, so it cannot choose among labels")

    def bare(self, template: str) -> str:
        """Return a prompt's template without the marks that this back end adds itself."""
        return template

    def context_taken(self, text: str) -> tuple[int, int] | None:
        """Return the text's tokens and the most that the model takes, where both are known."""
        return None

    def check_direction(self, *, both_ways: bool) -> None:  # noqa: B027
        """Refuse a translator that cannot be told what it has to be."""
