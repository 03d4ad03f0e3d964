"""Stage: one HTML page for every study of a run, which needs no other file, and its tables and figures."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.stage import ANSWER, Facts, Job, Stage
from taiyaku.config.study import Study
from taiyaku.config.systems import System
from taiyaku.report import (
    cost_section,
    example_section,
    explorer_section,
    findings_section,
    score_section,
    settings_section,
)
from taiyaku.report.answer import answer_text
from taiyaku.report.blocks import Figure, Section, Table
from taiyaku.report.figures import figure_style, save_figure
from taiyaku.report.latex import latex_document
from taiyaku.report.neurons import section as neuron_section
from taiyaku.report.page import render_page
from taiyaku.report.paper.methods import write_methods
from taiyaku.report.records import FinishedRun
from taiyaku.report.table_files import FORMATS, records_of
from taiyaku.report.translation import data_section, mixture_section, sweep_section, training_section

STAGE = Stage(
    "report",
    version=5,
    change="It opens with the answer, has an explorer, and says what made it. methods.md is new.",
)

PAGE = "report.html"
_IN_ORDER = (
    findings_section,
    sweep_section,
    score_section,
    explorer_section,
    example_section,
    neuron_section,
    mixture_section,
    data_section,
    training_section,
    cost_section,
    settings_section,
)


class StageSettings(Settings):
    config: str
    """The config as JSON, without the keys that change no result."""
    files: str
    """The digest of the package's templates and catalogues."""
    systems: list[System]
    outputs: list[Path]
    """Those of every job of the config."""
    texts: dict[str, str] = Field({})
    """The checksums of the user's files of instruction texts."""


def write_report(name: str, sections: Sequence[Section], out: Path) -> Facts:
    blocks = [block for section in sections for block in section.walk()]
    tables = [block for block in blocks if isinstance(block, Table)]
    figures = [block for block in blocks if isinstance(block, Figure)]
    kinds: dict[str, Sequence[Table | Figure]] = {"tables": tables, "figures": figures}
    for folder, named in kinds.items():
        (out / folder).mkdir()
        # Some file systems ignore case.
        if twice := [
            stem for stem, count in Counter(each.name.lower() for each in named).items() if count > 1
        ]:
            raise ValueError(f"two {folder} are called {twice[0]}")
    for table in tables:
        records = records_of(table)
        for suffix, write in FORMATS.items():
            write(out / "tables" / f"{table.name}{suffix}", table, records)
    for figure in figures:
        save_figure(figure.figure, out / "figures", figure.name)
    (out / "tables.tex").write_text(latex_document(tables), encoding="utf-8")
    (out / ANSWER).write_text(answer_text(sections), encoding="utf-8")
    (out / PAGE).write_text(render_page(name, sections, out / "figures"), encoding="utf-8")
    return {"tables": len(tables), "figures": len(figures)}


def run(settings: StageSettings, job: Job) -> Facts:
    study = Study.model_validate_json(settings.config)
    outputs = [path for path in settings.outputs if path.is_dir()]
    finished = FinishedRun(
        job.out.parent, study, outputs, {system.name: system for system in settings.systems}, settings.texts
    )
    write_methods(finished, job.out)
    with figure_style():
        sections = [section for module in _IN_ORDER for section in module.sections(finished)]
    return write_report(study.name, sections, job.out)
