"""Loss curves, and what each training run saw and kept."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from taiyaku.config.base import VARIANT
from taiyaku.config.stage import Facts
from taiyaku.config.systems import System
from taiyaku.report.blocks import Block, Cell, Figure, Note, Section, Table, file_name
from taiyaku.report.figures import COLOURS, DASHES, MARKERS, new_panels
from taiyaku.report.records import FinishedRun, all_work
from taiyaku.translation.scoring.measurement import read_json_lines

MOST_POINTS = 40

Styles = Mapping[str, Mapping[str, Any]]


class Trained(NamedTuple):
    name: str
    label: str
    """Its format, or the name of the small model."""
    tuning: str | None
    facts: Facts
    history: list[dict[str, Any]]

    def curve(self, key: str) -> tuple[list[float], list[float]]:
        """Return steps and losses, as the means of equal stretches if they are many."""
        points = np.array([(row["step"], row[key]) for row in self.history if key in row])
        stretches = np.array_split(points, min(MOST_POINTS, len(points))) if len(points) else []
        return [each[:, 0].mean() for each in stretches], [each[:, 1].mean() for each in stretches]


def _trained(run: FinishedRun, stage: str, order: Sequence[str]) -> list[Trained]:
    tuned = {
        posixpath.basename(line[-1]): system
        for system in run.systems.values()
        if system.tuning
        for line in system.trainings
    }
    found = []
    for work in all_work(run, stage):
        name, history = work.folder.name, read_json_lines(work.folder / "logs" / "history.jsonl")
        made = tuned[name] if stage == "finetune" else System()
        found.append(
            Trained(name, made.format or name.partition(VARIANT)[0], made.tuning, work.facts, history)
        )
    places = {name: place for place, name in enumerate(order)}
    return sorted(found, key=lambda each: places.get(each.label, len(places)))


def _draw(axes: Axes, models: Sequence[Trained], key: str, styles: Styles) -> None:
    for model in models:
        steps, losses = model.curve(key)
        style = {"marker": "o", **styles.get(model.label, {})}
        style |= {} if key == "dev_loss" or len(steps) == 1 else {"marker": ""}
        axes.plot(steps, losses, label=model.label, markersize=3, **style)
        if key == "dev_loss" and model.facts["dev_loss"] is not None:
            kept = model.facts["kept_step"], model.facts["dev_loss"]
            axes.plot(*kept, marker="o", markersize=7, fillstyle="none", color=style.get("color"))
    axes.set(title="Dev loss" if key == "dev_loss" else "Training loss", xlabel="Step")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _figure(name: str, what: str, models: Sequence[Trained], styles: Styles, folded: bool = False) -> Figure:
    keys = [key for key in ("loss", "dev_loss") if any(model.curve(key)[0] for model in models)]
    figure, panels = new_panels(len(keys), height=2.3)
    for axes, key in zip(panels, keys, strict=True):
        _draw(axes, models, key, styles)
    panels[0].set_ylabel("Nats per token")
    lines = dict(zip(*panels[-1].get_legend_handles_labels()[::-1], strict=True))
    figure.legend(lines.values(), lines, loc="outside right center", handlelength=3)
    caption = f"{what}." + (" A ring marks the model that was kept." if "dev_loss" in keys else "")
    caption += " Each seed and varied value has a curve, in its format's style." * (len(lines) < len(models))
    alt = f"Loss against step for {', '.join(lines)}."
    return Figure(name, caption, alt, figure, folded)


def _number(value: float | None, form: str) -> Cell:
    return Cell("") if value is None else Cell(format(value, form), value)


def _table(models: Sequence[tuple[str, Trained]]) -> Table:
    rows = [
        [
            Cell(stage),
            Cell(model.name),
            *(_number(model.facts.get(key), ",") for key in ("trainable_parameters", "steps", "kept_step")),
            _number(model.facts.get("tokens_seen", model.facts.get("base_tokens")), ","),
            _number(model.facts["dev_loss"], ".3f"),
        ]
        for stage, model in models
    ]
    header = ["Stage", "Model", "Trained parameters", "Steps", "Kept step", "Tokens seen", "Dev loss"]
    notes = [
        "Tokens and dev loss are those at the kept step. The tokens of a format that continues from another"
        " include that one's, and its steps do not."
    ]
    return Table("training.runs", "Every training run.", header, rows, notes, text_columns=2, folded=True)


def sections(run: FinishedRun) -> list[Section]:
    if not (config := run.study.translation) or not config.finetune:
        return []
    formats = list(dict.fromkeys([*config.compared_formats, *config.known_formats]))
    styles = {
        name: {
            "color": COLOURS[place % len(COLOURS)],
            "linestyle": DASHES[place % len(DASHES)],
            "marker": MARKERS[place % len(MARKERS)],
        }
        for place, name in enumerate(formats)
    }
    trained = {stage: _trained(run, stage, formats) for stage in ("small_model", "pretrain", "finetune")}
    blocks: list[Block] = [
        Note(f"A curve of more than {MOST_POINTS} steps shows the means of {MOST_POINTS} equal stretches.")
    ]
    if trained["pretrain"]:
        what = "Continued pre-training. Each format has its own text, so a lower loss is no better model"
        blocks.append(_figure("loss.pretrain", what, trained["pretrain"], styles))
    by_tuning = defaultdict(list)
    for model in trained["finetune"]:
        by_tuning[model.tuning].append(model)
    for number, tuning in enumerate(each.name for each in config.tunings):
        name, what = file_name("loss.finetune", tuning), f"Fine-tuning ({tuning})"
        blocks.append(_figure(name, what, by_tuning[tuning], styles, folded=number >= 2))
    if small := trained["small_model"]:
        blocks.append(_figure("loss.small_model", "The small base model", small, styles, folded=True))
    blocks.append(_table([(stage, model) for stage, models in trained.items() for model in models]))
    return [Section("Training", blocks)]
