"""The report's scores: the papers' tables, the heat map of gains, and the published numbers beside them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from taiyaku.config.instructions import Instructions
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.stage import read_record
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Block, Bullets, Cell, Figure, Note, Paragraph, Section, Table
from taiyaku.report.figures import new_figure
from taiyaku.report.instructions.scores import instruction_notes, instruction_tables
from taiyaku.report.instructions.tables import StageSettings
from taiyaku.report.markdown import plain
from taiyaku.report.published.instructions import published_instructions
from taiyaku.report.published.translation import published_translation
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation.table import (
    Systems,
    distinct,
    fault_table,
    legend,
    score_tables,
    unmeasured_faults,
)
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.stats.verdicts import read_findings, signed
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.findings import TranslationFindings
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import (
    FAULTS,
    METRICS,
)

Gains = Mapping[tuple[str, str, str], float]
"""By metric, format and direction."""


def _mean_gains(rows: Sequence[Row], systems: Systems, versus: str) -> Gains:
    """Average over the test sets and tunings that a format shares with `versus`."""
    gains = defaultdict(list)
    for (_, direction, metric), own in grouped(rows, "test_set", "direction", "metric").items():
        scores = {systems[row["system"]]: float(row["score"]) for row in own if metric not in FAULTS}
        for other in (system for system in scores if system.format == versus):
            for system, score in scores.items():
                if system.tuning == other.tuning and system.format and system.format != versus:
                    gains[metric, system.format, direction].append(score - scores[other])
    return {key: fmean(each) for key, each in gains.items()}


def _draw(axes: Axes, gains: Gains, metric: str, formats: Sequence[str], directions: Sequence[str]) -> None:
    grid = np.array([[gains.get((metric, name, way), np.nan) for way in directions] for name in formats])
    reach = max(1.0, np.nanmax(np.abs(grid)))
    axes.imshow(grid, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    for (row, column), gain in np.ndenumerate(grid):
        text = "not run" if np.isnan(gain) else signed(gain)
        axes.text(
            column, row, text, ha="center", va="center", color="white" if abs(gain) > 0.6 * reach else "black"
        )
    axes.set_xticks(range(len(directions)), map(direction_name, directions))
    axes.set_yticks(range(len(formats)), formats)
    axes.set_title(METRICS[metric].label)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.label_outer()


def _gain_blocks(rows: Sequence[Row], systems: Systems, config: Translation) -> list[Block]:
    """Return the heat map and its numbers, or nothing if no two formats share a tuning."""
    formats, directions = config.compared_formats, config.directions
    versus = ORIGINAL if ORIGINAL in formats else formats[0]
    if not (gains := _mean_gains(rows, systems, versus)):
        return []
    metrics = distinct(metric for metric, _, _ in gains)
    formats = [name for name in formats if any(key[1] == name for key in gains)]
    directions = [way for way in directions if any(key[2] == way for key in gains)]
    figure = new_figure(0.7 + 0.32 * len(formats))
    for place, metric in enumerate(metrics, start=1):
        _draw(figure.add_subplot(1, len(metrics), place), gains, metric, formats, directions)

    columns = [(metric, way) for metric in metrics for way in directions]
    lines: list[list[Cell | str]] = []
    for name in formats:
        found = [gains.get((metric, name, way)) for metric, way in columns]
        lines.append([name, *("" if gain is None else Cell(signed(gain), gain) for gain in found)])
    header = ["Format", *(f"{METRICS[metric].label}, {direction_name(way)}" for metric, way in columns)]
    caption = f"Gain of each format over {versus}, as the mean over the tunings and the findings' test sets"
    caption += ", at the values where the claims are judged" * bool(config.levels)
    alt = "A heat map of the formats by direction. The table below has its numbers."
    return [
        Figure("gains", caption, alt, figure),
        Table("gains", "The gains as numbers", header, lines, folded=True),
    ]


def _translation(run: FinishedRun, config: Translation) -> list[Section]:
    rows = read_table(run.results / "translation/scores.tsv")
    blocks: list[Block] = []
    systems = run.systems
    if tables := score_tables(rows, systems, config.compared_formats):
        findings = read_findings(run.results / "findings/translation", TranslationFindings)
        judged = [row for row in rows if not systems[row["system"]].differences(findings.judged_values)]
        blocks += _gain_blocks(findings.counted_rows(judged), systems, config)
        blocks += [Note(legend(rows, systems)), *tables.values()]
        # A paper's number belongs to one setting, and a sweep's table has several.
        blocks += [] if config.levels else published_translation(config, tables)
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
