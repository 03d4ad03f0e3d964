"""The systems that a study scores, and the settings of the untuned ones."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, field_validator

from taiyaku.config.base import VARIANT, Settings, WholeNumber
from taiyaku.config.scoring import BASELINE

UNTUNED = "untuned"
"""It stands where other systems' names have their format."""
SEED = "seed"


class System(Settings):
    """What makes one row of the tables: a format and a tuning, or `shots`, or an `outside` name.

    Its name is for paths and tables. Ask the record for its parts. The plan fills in the last four fields.
    """

    format: str | None = None
    tuning: str | None = None
    shots: int | None = None
    """The starting model as it is, prompted with this many examples."""
    outside: str | None = None
    """The name of a model or of files that the study did not make."""
    values: tuple[tuple[str, str], ...] = ()
    """Each varied key that affects it, with the label of its value."""
    variant: str = ""
    """What those add to its name."""
    seeds: tuple[int, ...] = ()
    """Empty unless the study trains it."""
    trainings: tuple[tuple[str, ...], ...] = ()
    """For each run, the folders of the trainings behind it, the earliest first."""

    @property
    def name(self) -> str:
        if self.shots is not None:
            return f"{UNTUNED}.{self.shots}-shot{self.variant}"
        return self.outside or f"{self.format}.{self.tuning}{self.variant}"

    @property
    def runs(self) -> list[str]:
        """The names of the folders with each seed's outputs."""
        return [self.name, *(f"{self.name}{VARIANT}{SEED}-{seed}" for seed in self.seeds[1:])]

    @property
    def kind(self) -> "System":
        """The same system in a study that varies nothing."""
        return System(format=self.format, tuning=self.tuning, shots=self.shots, outside=self.outside)

    @property
    def pretrainings(self) -> list[str]:
        """The folders of its first run's pre-training, the earliest first."""
        return [folder for line in self.trainings[:1] for folder in line if folder.startswith("pretrained/")]

    @property
    def lineage(self) -> str:
        """Systems that go back to one format share luck: a model, or at least the order of its data."""
        return next(iter(self.pretrainings), self.format or self.name).partition(VARIANT)[0]

    def differences(self, values: Mapping[str, str]) -> list[str]:
        """Return the keys in which it has another value. A key that does not affect it is no difference."""
        return [key for key, label in self.values if values.get(key, label) != label]


THE_BASELINE = System(outside=BASELINE)


class Untuned(Settings):
    shots: list[Annotated[WholeNumber, Field(ge=0, le=100)]] = Field([0], min_length=1)
    """The numbers of examples in the prompt. Each gives a system, such as `untuned.5-shot`."""

    @field_validator("shots", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]
