"""Stage: draw the paper's figures 2 and 3 for each model, and write the page of tables."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job, read_record
from taiyaku.report.neuron_table import Row, render
from taiyaku.stats.tables import read_table

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_PATTERN_STYLES = {
    "both_act": {"color": "#009E73", "marker": "o"},
    "both_nonact": {"color": "#777777", "marker": "s"},
    "only_en_act": {"color": "#0072B2", "marker": "^"},
    "only_tgt_act": {"color": "#E69F00", "marker": "v"},
}
_MOST_COLUMNS = 3


class StageSettings(Settings):
    stems: dict[str, str]
    """How the names of each model's figures start."""
    texts: list[str]
    """Where the language text came from."""
    not_run: list[str]
    """What was left out, and why, in Markdown."""


def _per_layer(rows: Iterable[Row], *keys: str) -> dict[tuple[str, ...], list[float]]:
    series = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["layer"])):
        series[tuple(row[key] for key in keys)].append(float(row["neurons"]))
    return series


def _panels(title: str, names: list[str], y_label: str) -> tuple[Figure, dict[str, Axes]]:
    """Lay out a panel for each name, all on one scale."""
    rows = math.ceil(len(names) / _MOST_COLUMNS)
    columns = math.ceil(len(names) / rows)
    figure = Figure(figsize=(max(6.0, 0.6 + 3 * columns), 1 + 2.1 * rows), layout="constrained")
    figure.suptitle(title, fontsize="medium", parse_math=False)
    panels: dict[str, Axes] = {}
    for place, name in enumerate(names):
        first = panels.get(names[0])
        axes = panels[name] = figure.add_subplot(rows, columns, place + 1, sharex=first, sharey=first)
        axes.set(xlabel="Layer" if place + columns >= len(names) else "", axisbelow=True)
        axes.set_ylabel(y_label if place % columns == 0 else "")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e5e5e5")
    return figure, panels


def patterns_figure(model: str, rows: Iterable[Row]) -> Figure:
    """Draw figure 2."""
    series = _per_layer(rows, "language", "pattern")
    languages = list(dict.fromkeys(language for language, _ in series))
    figure, panels = _panels(f"Neurons at the prompt's last token\n{model}", languages, "Neurons (mean)")
    for (language, pattern), counts in series.items():
        panels[language].plot(
            counts, label=pattern, markersize=2.5, linewidth=1.2, **_PATTERN_STYLES[pattern]
        )
        panels[language].set_title(f"tgt = {language}", fontsize="medium")
    first = panels[languages[0]]
    first.set_ylim(bottom=0)
    figure.legend(
        handles=first.get_lines(), loc="outside lower center", ncols=4, frameon=False, fontsize="small"
    )
    return figure


def language_neurons_figure(model: str, rows: Iterable[Row]) -> Figure:
    """Draw figure 3."""
    series = {language: counts for (language,), counts in _per_layer(rows, "neuron_language").items()}
    figure, panels = _panels(f"Language-specific neurons\n{model}", list(series), "Neurons")
    for language, counts in series.items():
        panels[language].bar(range(len(counts)), counts, color="#0072B2")
        panels[language].set_title(f"{language} ({sum(counts):,.0f} in all)", fontsize="medium")
    next(iter(panels.values())).set_ylim(0, 1.05 * max(1, *map(max, series.values())))
    return figure


def _save(figure: Figure, folder: Path, name: str) -> None:
    # Publishers refuse the default Type 3 fonts, and a date would make equal figures differ.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    figure.savefig(folder / f"{name}.png", dpi=150)


def run(settings: StageSettings, job: Job) -> Facts:
    analysed = job.input("analysed")
    tables = {path.stem: read_table(path) for path in analysed.glob("*.tsv")}
    models = []
    for facts in read_record(analysed)["facts"]["models"]:
        model, stem = facts["model"], settings.stems[facts["model"]]
        own = {name: [row for row in rows if row["model"] == model] for name, rows in tables.items()}
        _save(language_neurons_figure(model, own["language_neurons"]), job.out, f"{stem}.language_neurons")
        if own["patterns"]:
            _save(patterns_figure(model, own["patterns"]), job.out, f"{stem}.patterns")
        models.append((facts, own))
    (job.out / "table.md").write_text(render(models, settings.texts, settings.not_run), encoding="utf-8")
    return {"figures": len(list(job.out.glob("*.pdf")))}
