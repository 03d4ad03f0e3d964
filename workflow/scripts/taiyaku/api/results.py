"""`taiyaku.load`."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from taiyaku.api.frames import frame
from taiyaku.api.manners import as_a_library
from taiyaku.config.errors import UserError
from taiyaku.config.stage import ANSWER, RECORD, read_record
from taiyaku.config.systems import System
from taiyaku.engine.store.first_release import system_named
from taiyaku.report.notebook import summary_html
from taiyaku.stats.tables import read_header, read_table
from taiyaku.translation.scoring.measurement import read_json_lines, read_measurement
from taiyaku.translation.scoring.metrics.table import FAULTS, METRICS
from taiyaku.translation.systems.segments import SEGMENTS, references_of

_SECTIONS = ("translation", "instructions", "neurons")
_TRAININGS = {"small_model": "small_model*", "pretrain": "pretrained/*", "finetune": "models/*"}
_CURVE_COLUMNS = ("stage", "model", "step", "loss", "dev_loss", "learning_rate", "gradient_norm")


def _one_of(what: str, given: object, known: Sequence[Any]) -> Any:
    if given in known or (given is None and len(known) == 1):
        return known[0] if given is None else given
    start = f"give a {what}" if given is None else f"there is no {what} {given!r} with segments"
    raise UserError(f"{start}; choose from {', '.join(map(str, known)) or 'none'}")


class Study:
    """A results folder, as `load` opens it. It is only read, and each table when it is first asked for.

    In a notebook it shows the report's answer and the main table. `folder` is its path.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def _main(self) -> str:
        return next(
            (name for name in _SECTIONS if (self.folder / name / "scores.tsv").exists()), _SECTIONS[-1]
        )

    def _rows(self, name: str) -> tuple[list[str], list[dict[str, str]]]:
        path = self.folder / name
        if path.suffix != ".tsv" or not path.is_file():
            known = (
                each.relative_to(self.folder)
                for part in _SECTIONS
                for each in self.folder.glob(f"{part}/*.tsv")
            )
            raise UserError(f"{self.folder} has no table {name}, but {', '.join(sorted(map(str, known)))}")
        try:
            columns, rows = read_header(path), read_table(path)
        except (TypeError, UnicodeError):  # The first is from a row that is not as long as the header.
            raise UserError(f"{path} was cut or edited") from None
        # The first release had one seed.
        if "signature" in columns and "seeds" not in columns:
            return [*columns, "seeds", "seed_sd"], [row | {"seeds": "1", "seed_sd": ""} for row in rows]
        return columns, rows

    def table(self, name: str) -> pd.DataFrame:
        """Return [any result table](files.md), such as `"instructions/scores.tsv"`."""
        with as_a_library([]):
            columns, rows = self._rows(name)
            # Varied values are labels, and the report's own tables mix words and numbers.
            is_text = name.endswith("/systems.tsv") or name.startswith("report/")
            try:
                return frame(columns, rows, as_text=columns if is_text else ())
            except ValueError as error:
                raise UserError(f"{self.folder / name} was edited: {error}") from None

    @cached_property
    def scores(self) -> pd.DataFrame:
        """[`scores.tsv`](files.md#translation) of the translation study, or else of the instruction study."""
        return self.table(f"{self._main}/scores.tsv")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """`comparisons.tsv` of the same study: the tests that `scores` lacks."""
        return self.table(f"{self._main}/comparisons.tsv")

    @cached_property
    def _systems(self) -> dict[str, System]:
        if self._main != "translation":
            raise UserError(f"{self.folder} holds no finished translation study")
        noted = read_record(self.folder / "translation/compared")["settings"]["systems"]
        systems = (system_named(each) if isinstance(each, str) else System(**each) for each in noted)
        return {system.name: system for system in systems}

    @cached_property
    def systems(self) -> pd.DataFrame:
        """Each translation `system`, with its `format`, its `tuning`, and its label for each varied key."""
        if (self.folder / "translation/systems.tsv").exists():
            return self.table("translation/systems.tsv")
        with as_a_library([]):
            rows = [dict(each) | {"system": name} for name, each in self._systems.items()]
        return frame(["system", "format", "tuning"], rows)

    @cached_property
    def loss_curves(self) -> pd.DataFrame:
        """Each step of each training: `stage model step loss dev_loss learning_rate gradient_norm`."""
        with as_a_library([]):
            rows = [
                step | {"stage": stage, "model": path.parents[1].name}
                for stage, pattern in _TRAININGS.items()
                for path in sorted(self.folder.glob(f"translation/{pattern}/logs/history.jsonl"))
                for step in read_json_lines(path)
            ]
        return frame(_CURVE_COLUMNS, rows)

    def _part(self, system: str, test_set: str | None, direction: str | None, seed: int | None) -> Path:
        record = self._systems[_one_of("system", system, list(self._systems))]
        run = record.runs[0 if seed is None else record.seeds.index(_one_of("seed", seed, record.seeds))]
        scored = {(row["test_set"], row["direction"]) for row in self._rows("translation/scores.tsv")[1]}
        found = (self.folder / "translation/outputs" / run).glob(f"*/{SEGMENTS}")
        parts = sorted(path.parent.name.rpartition(".")[::2] for path in found)
        # The dev set is there too, for those who name it.
        parts = [part for part in parts if test_set or part in scored]
        test_set = _one_of("test_set", test_set, list(dict.fromkeys(name for name, _ in parts)))
        direction = _one_of("direction", direction, [way for name, way in parts if name == test_set])
        return Path(run, f"{test_set}.{direction}")

    def segments(
        self,
        system: str,
        test_set: str | None = None,
        direction: str | None = None,
        *,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Return a system's translations, in the order of the test set. `seed` is by default the first.

        `test_set` and `direction` may be left out where there is one. The columns are `segment` (from 1),
        `document`, `source`, `reference`, all `references`, `hypothesis` and the `raw` output. Then comes the
        segment's own score in each metric, and whether it has each [fault](metrics.md). BLEU is rough on one
        segment, so sort by chrF or COMET.
        """
        with as_a_library([]):
            part = self._part(system, test_set, direction, seed)
            try:
                segments = read_json_lines(self.folder / "translation/outputs" / part / SEGMENTS)
                measured = read_measurement(self.folder / "translation/measured" / part)
            except ValueError as error:
                raise UserError(f"the segments of {part} are damaged: {error}") from None
            if len(segments) != len(measured.documents):
                raise UserError(
                    f"{part} has {len(segments)} segments, but {len(measured.documents)} were scored"
                )
        columns: dict[str, Any] = {"segment": range(1, len(segments) + 1)}
        columns |= {
            name: [each.get(name) for each in segments] for name in ("document", "source", "reference")
        }
        columns["references"] = list(map(references_of, segments))
        columns |= {name: [each[name] for each in segments] for name in ("hypothesis", "raw")}
        for name, rows in measured.statistics.items():
            scores = METRICS[name].formula(np.array(rows, dtype=float))
            columns[name] = scores > 0 if name in FAULTS else scores
        return pd.DataFrame(columns)

    @property
    def answer(self) -> str:
        """What the report opens with, as text. It is empty if the run has not reached its report."""
        path = self.folder / "report" / ANSWER
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def __repr__(self) -> str:
        return f"<taiyaku.Study in {self.folder}>\n{self.answer}".rstrip()

    def _repr_html_(self) -> str:
        systems = self._systems if self._main == "translation" else {}
        rows = self._rows(f"{self._main}/scores.tsv")[1] if self._main != "neurons" else []
        return summary_html(self.folder, self.answer, rows, systems)


def load(folder: str | os.PathLike[str]) -> Study:
    """Open a study's folder, `results/NAME`, wherever it has moved and whichever release wrote it."""
    path = Path(folder).expanduser().absolute()

    def is_finished(results: Path) -> bool:
        return any(any((results / name).glob("*.tsv")) for name in _SECTIONS)

    with as_a_library([]):
        if not path.is_dir():
            raise UserError(f"there is no folder {folder}")
        if not is_finished(path):
            near = [each for each in (path.parent, *sorted(path.glob("*/"))) if is_finished(each)]
            advice = (
                f"did you mean {' or '.join(map(str, near))}?"
                if near
                else "`taiyaku status` says how far its run is"
            )
            raise UserError(f"{folder} holds no study's tables; {advice}")
        for record in path.glob(f"*/compared/{RECORD}"):
            read_record(record.parent)  # which refuses a format that is newer than this code
    return Study(path)
