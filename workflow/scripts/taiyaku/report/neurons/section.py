"""Stage: the neuron analysis as blocks, for the report, and as figures and the page that ends the study."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.neurons import in_translation
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.report.blocks import Block, Bullets, Figure, Paragraph, Section, Table
from taiyaku.report.figures import figure_style, save_figure
from taiyaku.report.markdown import bullets, escape, markdown_table, paragraph
from taiyaku.report.neurons import plots as plots
from taiyaku.report.neurons import tables as tables
from taiyaku.report.neurons.tables import Analysed
from taiyaku.report.records import FinishedRun
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring.failed_training import failed_training

STAGE = Stage("neuron_figures", version=2, change="Its PDF files fit one column of a paper.")

_SIDE_BY_SIDE = "neurons.translation_models"


class Notes(Settings):
    """What only the config knows."""

    stems: dict[str, str]
    """How the names of each model's figures start."""
    texts: list[str]
    """Where the language text came from."""
    not_run: list[str]
    """What was left out, and why."""


def read_analysed(folder: Path, stems: Mapping[str, str]) -> list[Analysed]:
    rows = {path.stem: read_table(path) for path in folder.glob("*.tsv")}
    models = []
    for facts in read_record(folder)["facts"]["models"]:
        model = facts["model"]
        own = {name: [row for row in each if row["model"] == model] for name, each in rows.items()}
        models.append(Analysed(model, stems[model], facts, own))
    return models


def _selection(analysed: Analysed) -> Iterator[Block]:
    lape = analysed.facts["lape"]
    total = lape.get("all", lape["layers"] * lape["width"])
    yield Paragraph(
        f"LAPE selected {lape['selected']:,} of {total:,} neurons, from the"
        f" {lape['ranked']:,} that are active on over {lape['activity_threshold']:.1%} of some language's"
        " tokens. Each belongs to the languages in which it is active on over"
        f" {lape['language_threshold']:.1%}."
    )
    yield tables.selection_table(analysed)
    yield Figure(
        analysed.name("language_neurons"),
        "Language-specific neurons in each layer.",
        "A bar chart for each language, of its number of neurons by layer.",
        plots.language_neurons_figure(analysed),
    )


def _held_out(analysed: Analysed) -> Iterator[Block]:
    if analysed.rows["held_out"]:
        yield tables.held_out_table(analysed)


def _ablation(analysed: Analysed) -> Iterator[Block]:
    if analysed.rows["ablation"] and any(analysed.neurons.values()):
        yield tables.own_language_table(analysed.name("own_language"), [analysed])
        yield tables.ablation_table(analysed)
        yield Figure(
            analysed.name("ablation"),
            "The factor by which perplexity grows, with 95% intervals over sentences. Each random set is one"
            " draw, with as many neurons in each layer as the language has.",
            "For each language's neurons, the factor for every text, beside that of a random set.",
            plots.ablation_figure(analysed),
        )


def _last_token(analysed: Analysed) -> Iterator[Block]:
    if analysed.rows["patterns"]:
        yield tables.pattern_table(analysed)
        yield Figure(
            analysed.name("patterns"),
            "Neurons that are active under both instructions, under neither, or under one alone.",
            "A line chart for each language, of the number of neurons in each of four patterns by layer.",
            plots.patterns_figure(analysed),
        )
        yield tables.activation_table(analysed)
    if analysed.rows["comparisons"]:
        yield tables.comparison_table(analysed)


def _model_section(analysed: Analysed, folded: bool) -> Section:
    parts = {
        "Language-specific neurons": _selection,
        "Held-out text": _held_out,
        "Switching neurons off": _ablation,
        "The last token of the prompt": _last_token,
    }
    sections = []
    for title, part in parts.items():
        blocks = [
            replace(block, folded=folded) if isinstance(block, Table | Figure) else block
            for block in part(analysed)
        ]
        sections += [Section(title, blocks)] if blocks else []
    return Section(analysed.model, sections)


def _side_by_side(models: Sequence[Analysed]) -> Section:
    blocks: list[Block] = [tables.side_by_side_table(_SIDE_BY_SIDE, models)]
    if models[0].rows["ablation"]:
        blocks.append(tables.own_language_table(f"{_SIDE_BY_SIDE}.ablation", models))
    figure = Figure(
        _SIDE_BY_SIDE,
        "What training does to each language's neurons. Lines are 95% intervals over sentences.",
        "For each language and model: its neurons by layer, and the other columns of the tables above.",
        plots.side_by_side_figure(models),
    )
    return Section("The translation study's models", [*blocks, figure])


def _as_failed(analysed: Analysed) -> Analysed:
    """Keep the numbers, which describe the model as it is, but star none."""
    rows = {name: [{**row, "p_adjusted": "1"} for row in each] for name, each in analysed.rows.items()}
    return Analysed(f"{analysed.model} (failed)", analysed.stem, analysed.facts, rows)


def _failed_models(run: FinishedRun) -> set[str]:
    """Name the models whose training failed, and those that rest on one."""
    names = set()
    for row in read_table(run.results / "translation/scores.tsv") if run.study.translation else []:
        system, training = run.systems[row["system"]], failed_training(row)
        for line in (line for line in system.trainings if training in line):
            names |= {Path(folder).name for folder in line[line.index(training) :]}
            if system.format == ORIGINAL and training != line[-1]:
                names.add(ORIGINAL)
    return names


def neuron_section(analysed: Path, notes: Notes, failed: Collection[str] = ()) -> Section:
    """Call this inside `figure_style()`."""
    models = [
        _as_failed(each) if in_translation(each.model) in failed else each
        for each in read_analysed(analysed, notes.stems)
    ]
    related = [each for each in models if in_translation(each.model)]
    compared = len(related) > 1
    blocks: list[Block] = [Paragraph("Language text:"), Bullets(notes.texts)]
    if compared:
        blocks.append(_side_by_side(related))
    blocks += [_model_section(each, folded=compared and each in related) for each in models]
    if notes.not_run:
        blocks.append(Section("Not run", [Bullets(notes.not_run)]))
    return Section("Neuron analysis", blocks)


def sections(run: FinishedRun) -> list[Section]:
    if not run.study.neurons:
        return []
    folder = run.results / "neurons"
    notes = Notes.model_validate(read_record(folder / "figures")["settings"])
    return [neuron_section(folder / "analysed", notes, _failed_models(run))]


StageSettings = Notes


def _markdown(block: Block, level: int = 1) -> Iterator[str]:
    match block:
        case Section():
            yield f"{'#' * level} {escape(block.title)}"
            for inner in block.blocks:
                yield from _markdown(inner, level + 1)
        case Paragraph():
            yield paragraph(escape(block.text))
        case Bullets():
            yield bullets([escape(item) for item in block.items])
        case Table():
            yield markdown_table(block).rstrip()


def run(settings: Notes, job: Job) -> Facts:
    with figure_style():
        section = neuron_section(job.input("analysed"), settings)
    figures = [block for block in section.walk() if isinstance(block, Figure)]
    for figure in figures:
        save_figure(figure.figure, job.out, figure.name.removeprefix("neurons."))
    page = [*_markdown(section), "The figures are in figures/."]
    (job.out / "table.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    return {"figures": len(figures)}
