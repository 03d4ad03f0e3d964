"""The records of all the work behind a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.stage import RECORD, Facts, read_record
from taiyaku.engine.stages import STAGES
from taiyaku.report.blocks import FinishedRun


class Work(NamedTuple):
    """A job, or one part of it."""

    folder: Path
    record: dict[str, Any]

    @property
    def stage(self) -> str:
        return str(self.record["stage"])

    @property
    def facts(self) -> Facts:
        return dict(self.record["facts"])


def all_work(run: FinishedRun, *stages: str) -> Iterator[Work]:
    """Yield the work of the given stages, or of all."""
    if unknown := set(stages) - STAGES.keys():
        raise ValueError(f"there is no stage {min(unknown)}, so its part of the report would be empty")
    for output in run.outputs:
        whole = (output / RECORD).exists()
        for folder in [output] if whole else sorted(path.parent for path in output.glob(f"*/{RECORD}")):
            work = Work(folder, read_record(folder))
            if not stages or work.stage in stages:
                yield work
