"""Stage: one HTML page for every study of a run, which needs no other file, and its tables and figures."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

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
from taiyaku.report.blocks import Figure, Section, Table, visible
from taiyaku.report.figures import figure_style, save_figure
from taiyaku.report.latex import latex_document, latex_table
from taiyaku.report.markdown import markdown_table
from taiyaku.report.neurons import section as neuron_section
from taiyaku.report.page import render_page
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation import data_section, mixture_section, sweep_section, training_section
from taiyaku.stats.tables import write_table

STAGE = Stage("report", version=4, change="It opens with the answer, and has an explorer of segments.")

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


def _write_tsv(table: Table, path: Path) -> None:
    # `write_table` guards its cells against being run as formulas, but trusts its header.
    columns = [re.sub(r"^(?='*[=+\-@])", "'", visible(name)) for name in table.header]
    rows = (
        [visible(cell.text) if cell.value is None else cell.value for cell in row] for row in table.cells()
    )
    write_table(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))


def _write_table_files(table: Table, folder: Path) -> None:
    _write_tsv(table, folder / f"{table.name}.tsv")
    (folder / f"{table.name}.md").write_text(markdown_table(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(latex_table(table), encoding="utf-8")


class StageSettings(Settings):
    config: str
    """The config as JSON, without the keys that change no result."""
    files: str
    """The digest of the package's templates and catalogues."""
    systems: list[System]
    outputs: list[Path]
    """Those of every job of the config."""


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
        _write_table_files(table, out / "tables")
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
        job.out.parent, study, outputs, {system.name: system for system in settings.systems}
    )
    with figure_style():
        sections = [section for module in _IN_ORDER for section in module.sections(finished)]
    return write_report(study.name, sections, job.out)
