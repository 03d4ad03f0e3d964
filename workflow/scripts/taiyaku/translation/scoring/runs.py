"""A system's measurements on one test set, one for each of its seeds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, read_record
from taiyaku.config.systems import System
from taiyaku.stats.resampling import Measured, mean_over_seeds
from taiyaku.translation.scoring.measurement import Measurement, read_measurement
from taiyaku.translation.scoring.metrics.table import METRICS


class Runs(NamedTuple):
    measurements: Sequence[Measurement]
    lineage: str = ""
    """Systems of one lineage are paired seed by seed."""

    @property
    def first(self) -> Measurement:
        """Ask it only about the test set, which all runs share."""
        return self.measurements[0]

    @property
    def signatures(self) -> dict[str, str]:
        """Of the metrics that all the runs have, with the note of any one run."""
        return {
            metric: max((each.signatures[metric] for each in self.measurements), key=len)
            for metric in self.first.signatures
            if all(metric in each.signatures for each in self.measurements)
        }

    @property
    def metrics(self) -> list[str]:
        """Those that could be measured."""
        return [
            metric
            for metric in self.signatures
            if all(metric in each.statistics for each in self.measurements)
        ]

    @property
    def seeds(self) -> int:
        return len(self.measurements)

    def scores(self, metric: str) -> list[float]:
        """Return each seed's."""
        return [each.score for each in self.by_seed(metric)]

    def by_seed(self, metric: str) -> list[Measured]:
        return [Measured(each.statistics[metric], METRICS[metric].formula) for each in self.measurements]

    def mean(self, metric: str) -> Measured:
        return mean_over_seeds(self.by_seed(metric), self.lineage)

    def without(self, segments: Collection[int]) -> "Runs":
        return self._replace(measurements=[each.without(segments) for each in self.measurements])


class MeasuredSystems:
    """The outputs of `measure`, given in the order of the systems and then of their seeds."""

    def __init__(self, systems: Sequence[System], folders: Sequence[Path]) -> None:
        if len(folders) != (runs := sum(len(system.runs) for system in systems)):
            raise UserError(f"--measured needs a folder for each of {runs} runs, not {len(folders)}")
        remaining: Iterator[Path] = iter(folders)
        self._systems = {system.name: system for system in systems}
        self.folders: Mapping[str, Sequence[Path]] = {
            system.name: [next(remaining) for _ in system.runs] for system in systems
        }

    def remarks(self) -> list[str]:
        """Return what a reader of an outside system's scores must know of its outputs."""
        return [
            f"{name} on {remark}"
            for name, [folder, *_] in self.folders.items()
            if (folder / RECORD).exists()
            for remark in read_record(folder)["facts"]["remarks"]
        ]

    def read(self, system: str, part: str) -> Runs:
        measurements = [read_measurement(folder / part) for folder in self.folders[system]]
        return Runs(measurements, self._systems[system].lineage)
