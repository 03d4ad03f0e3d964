"""The report's scores: the papers' tables, the heat map of gains, and the published numbers beside them."""

from collections.abc import Mapping
from dataclasses import replace

from taiyaku.config.instructions import Instructions
from taiyaku.config.stage import read_record
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Block, Bullets, Note, Paragraph, Section, Table
from taiyaku.report.instructions.scores import instruction_notes, instruction_tables
from taiyaku.report.instructions.tables import StageSettings
from taiyaku.report.markdown import plain
from taiyaku.report.published.instructions import published_instructions
from taiyaku.report.published.translation import published_translation
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation.heat_maps import heat_maps
from taiyaku.report.translation.opponents import opponent_tables
from taiyaku.report.translation.table import (
    fault_table,
    legend,
    score_tables,
    unmeasured_faults,
)
from taiyaku.stats.tables import read_table
from taiyaku.stats.verdicts import read_findings
from taiyaku.translation.scoring.findings import TranslationFindings
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE


def _by_direction(tables: Mapping[tuple[str, str], Table], config: Translation) -> list[Block]:
    """With many languages, only the means are open."""
    if not config.means:
        return list(tables.values())
    single = [replace(table, folded=True) for (_, way), table in tables.items() if way not in config.means]
    means = [table for (_, way), table in tables.items() if way in config.means]
    return [*means, Section("Each direction alone", single, folded=bool(means))]


def _translation(run: FinishedRun, config: Translation) -> list[Section]:
    rows = read_table(run.results / "translation/scores.tsv")
    blocks: list[Block] = []
    systems = run.systems
    if tables := score_tables(rows, systems, config.compared_formats):
        findings = read_findings(run.results / "findings/translation", TranslationFindings)
        blocks += heat_maps(findings, systems, config)
        blocks += [Note(legend(rows, systems)), *_by_direction(tables, config)]
        tests = rows + read_table(run.results / "translation/comparisons.tsv")
        if differences := opponent_tables(tests, systems):
            blocks.append(Section("Against untuned and outside systems", _by_direction(differences, config)))
        # A paper's number belongs to one setting, one corpus and one pair.
        if config.corpus and not (config.levels or config.means):
            blocks += published_translation(config, tables)
    faults = fault_table(rows) or Paragraph(
        f"No system has {NOTABLE_RATE:.0f}% of any measured fault on any test set."
    )
    blocks.append(Section("Faulty outputs", [faults, *map(Note, unmeasured_faults(rows))]))
    return [Section("Translation scores", blocks)]


def _instructions(run: FinishedRun, config: Instructions) -> list[Section]:
    scores, shares = (
        read_table(run.results / f"instructions/{name}.tsv") for name in ("scores", "label_shares")
    )
    tables = instruction_tables(scores, shares)
    facts, neurons = read_record(run.results / "instructions/compared")["facts"], run.study.neurons
    texts = StageSettings.model_validate(read_record(run.results / "instructions/tabulated")["settings"])
    notes = Bullets([plain(note) for note in instruction_notes(facts, texts.remarks, texts.not_run)])
    activation = read_table(run.results / "neurons/language_activation.tsv") if neurons else []
    published = published_instructions(config, facts, tables, neurons, activation)
    return [Section("Instruction scores", [*tables.values(), notes, *published])]


def sections(run: FinishedRun) -> list[Section]:
    study = run.study
    return [
        *(_translation(run, study.translation) if study.translation else []),
        *(_instructions(run, study.instructions) if study.instructions else []),
    ]
