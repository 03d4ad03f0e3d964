"""Stage: the page that covers every study of a run, and its tables and figures as files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.config.study import Study
from taiyaku.report import (
    cost_section,
    data_section,
    example_section,
    findings_section,
    neuron_section,
    score_section,
    settings_section,
    training_section,
)
from taiyaku.report.blocks import Figure, FinishedRun, Section, Table
from taiyaku.report.figures import figure_style, save_figure
from taiyaku.report.latex import latex_document
from taiyaku.report.page import render_page
from taiyaku.report.table_files import write_table_files

VERSION = 2
"""Stars use the adjusted p, and no verdict rests on a failed training."""

PAGE = "report.html"
_IN_ORDER = (
    findings_section,
    score_section,
    example_section,
    neuron_section,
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
        write_table_files(table, out / "tables")
    for figure in figures:
        save_figure(figure.figure, out / "figures", figure.name)
    (out / "tables.tex").write_text(latex_document(tables), encoding="utf-8")
    (out / PAGE).write_text(render_page(name, sections, out / "figures"), encoding="utf-8")
    return {"tables": len(tables), "figures": len(figures)}


def run(settings: StageSettings, job: Job) -> Facts:
    study = Study.model_validate_json(settings.config)
    finished = FinishedRun(job.out.parent, study, [path for path in settings.outputs if path.is_dir()])
    with figure_style():
        sections = [section for module in _IN_ORDER for section in module.sections(finished)]
    return write_report(study.name, sections, job.out)
