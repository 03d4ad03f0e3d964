"""The report's scores: the papers' tables, the heat map of gains, and the published numbers beside them."""

from taiyaku.config.instructions import Instructions
from taiyaku.config.stage import read_record
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Block, Bullets, FinishedRun, Note, Paragraph, Section
from taiyaku.report.findings.effects import MeasuredStudy
from taiyaku.report.instructions.scores import instruction_notes, instruction_tables
from taiyaku.report.instructions.tables import StageSettings
from taiyaku.report.markdown import plain
from taiyaku.report.published.instructions import published_instructions
from taiyaku.report.published.translation import published_translation
from taiyaku.report.translation.gain_map import gain_blocks
from taiyaku.report.translation.scores import (
    NOTABLE_RATE,
    fault_table,
    legend,
    score_tables,
    unmeasured_faults,
)
from taiyaku.stats.tables import read_table


def _translation(run: FinishedRun, config: Translation) -> list[Section]:
    rows = read_table(run.results / "translation/scores.tsv")
    blocks: list[Block] = []
    if tables := score_tables(rows, config.compared_formats):
        study = MeasuredStudy(run.results / "translation", seen=bool(config.unguarded_tests))
        blocks += gain_blocks(
            study.counted_scores(run.study.statistics), config.compared_formats, config.directions
        )
        blocks += [Note(legend(rows)), *tables.values(), *published_translation(config, tables)]
    faults = fault_table(rows) or Paragraph(
        f"No system has {NOTABLE_RATE:.0f}% of empty, copied, wrong-language or cut outputs on any test set."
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
