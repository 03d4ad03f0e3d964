"""The report's scores: the papers' tables, the heat map of gains, and the published numbers beside them."""

from taiyaku.config.instructions import Instructions
from taiyaku.config.job import read_record
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Bullets, FinishedRun, Note, Section
from taiyaku.report.gain_map import gain_blocks
from taiyaku.report.instruction_notes import instruction_notes
from taiyaku.report.instruction_scores import instruction_tables
from taiyaku.report.instruction_tables import StageSettings
from taiyaku.report.markdown import plain
from taiyaku.report.published.instructions import published_instructions
from taiyaku.report.published.translation import published_translation
from taiyaku.report.translation_scores import legend, score_tables
from taiyaku.stats.tables import read_table


def _translation(run: FinishedRun, config: Translation) -> list[Section]:
    rows = read_table(run.results / "translation/scores.tsv")
    if not (tables := score_tables(rows, config.compared_formats)):
        return []
    gains = gain_blocks(rows, config.compared_formats, config.directions)
    published = published_translation(config, tables)
    return [Section("Translation scores", [*gains, Note(legend(rows)), *tables.values(), *published])]


def _instructions(run: FinishedRun, config: Instructions) -> list[Section]:
    tables = instruction_tables(read_table(run.results / "instructions/scores.tsv"))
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
