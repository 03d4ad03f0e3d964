"""The figures of the neuron analysis. Draw them inside `figure_style()`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from taiyaku.config.neurons import in_translation
from taiyaku.neurons.files import RANDOM, SPECIFIC
from taiyaku.report.figures import BLUE, GREEN, GREY, ORANGE, new_figure, new_panels
from taiyaku.report.neurons.tables import Analysed
from taiyaku.stats.tables import Row

_PATTERN_STYLES: dict[str, dict[str, Any]] = {
    "both_act": {"color": GREEN, "marker": "o"},
    "both_nonact": {"color": GREY, "marker": "s"},
    "only_en_act": {"color": BLUE, "marker": "^"},
    "only_tgt_act": {"color": ORANGE, "marker": "v"},
}
_SET_STYLES: dict[str, dict[str, Any]] = {
    SPECIFIC: {"color": BLUE, "marker": "o", "label": "The language's neurons"},
    RANDOM: {"color": GREY, "marker": "x", "label": "As many random neurons"},
}
_FURTHEST = 1000
_SET_OFFSETS = {SPECIFIC: -0.14, RANDOM: 0.14}


def _whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _panels(title: str, names: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, dict[str, Axes]]:
    """Lay out a panel for each name, all on one scale."""
    figure, panels = new_panels(len(names), height=1.9)
    figure.suptitle(title, fontsize="medium")
    columns = panels[0].get_subplotspec().get_gridspec().ncols
    for place, axes in enumerate(panels):
        if place:
            axes.sharey(panels[0])
        axes.set_xlabel(x_label if place + columns >= len(names) else "")
        axes.set_ylabel(y_label if place % columns == 0 else "")
        axes.grid(axis="y")
    return figure, dict(zip(names, panels, strict=True))


def _layer_panels(title: str, names: Sequence[str], y_label: str) -> tuple[Figure, dict[str, Axes]]:
    figure, panels = _panels(title, names, "Layer", y_label)
    for axes in panels.values():
        _whole_numbers(axes.xaxis)
        _whole_numbers(axes.yaxis)
    return figure, panels


def patterns_figure(analysed: Analysed) -> Figure:
    """Draw the paper's figure 2."""
    series: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in analysed.rows["patterns"]:
        series[row["language"]][row["pattern"]].append(float(row["neurons"]))
    title = f"Neurons at the prompt's last token: {analysed.model}"
    figure, panels = _layer_panels(title, list(series), "Neurons (mean)")
    for language, axes in panels.items():
        for pattern, counts in series[language].items():
            axes.plot(counts, label=pattern, markersize=2.5, **_PATTERN_STYLES[pattern])
        axes.set_title(f"tgt = {language}")
    axes.set_ylim(bottom=0)
    figure.legend(handles=axes.get_lines(), loc="outside lower center", ncols=4)
    return figure


def language_neurons_figure(analysed: Analysed) -> Figure:
    """Draw the paper's figure 3."""
    series = {language: analysed.per_layer(language) for language in analysed.neurons}
    figure, panels = _layer_panels(f"Language-specific neurons: {analysed.model}", list(series), "Neurons")
    for language, axes in panels.items():
        axes.bar(range(len(series[language])), series[language], color=BLUE)
        axes.set_title(f"{language} ({sum(series[language]):,} in all)")
    axes.set_ylim(0, 1.05 * max(1, *map(max, series.values())))
    return figure


def _draw_ratios(axes: Axes, kind: str, rows: Sequence[Row | None], upright: bool) -> None:
    """Draw each row's ratio and interval, at the row's place in the list."""
    found = {place + _SET_OFFSETS[kind]: row for place, row in enumerate(rows) if row}
    places, style = list(found), _SET_STYLES[kind]
    ratios, lows, highs = (
        [float(row[key]) for row in found.values()] for key in ("ratio", "ratio_low", "ratio_high")
    )
    # One or two sentences give an interval without end, which would leave no room for the others.
    lows = [max(low, ratio / _FURTHEST) for low, ratio in zip(lows, ratios, strict=True)]
    highs = [min(high, ratio * _FURTHEST) for high, ratio in zip(highs, ratios, strict=True)]
    (axes.vlines if upright else axes.hlines)(places, lows, highs, color=style["color"])
    axes.plot(*((places, ratios) if upright else (ratios, places)), linestyle="", markersize=4, **style)


def _ratio_scale(shared: Sequence[Axis], set_scale: Callable[[str], object]) -> None:
    """Make the panels' shared axis logarithmic if its ratios span a power of ten, which gives it ticks."""
    ends = [end for axis in shared for end in axis.get_data_interval()]
    if (span := max(ends) / min(ends)) > 10:
        set_scale("log")
        shared[0].set_major_locator(LogLocator(subs=[1] if span > 100 else [1, 3], numticks=6))
        shared[0].set_minor_locator(NullLocator())
        shared[0].set_major_formatter(StrMethodFormatter("{x:,g}"))


def _set_legend(figure: Figure) -> None:
    handles = [Line2D([], [], markersize=4, **style) for style in _SET_STYLES.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)


def ablation_figure(analysed: Analysed) -> Figure:
    """Draw a panel for each language that has neurons."""
    texts, owners = list(analysed.intact), [owner for owner, count in analysed.neurons.items() if count]
    title = f"Perplexity with neurons switched off: {analysed.model}"
    figure, panels = _panels(title, owners, "Held-out text", "Factor")
    for owner, axes in panels.items():
        axes.axhline(1, color="black", linewidth=0.6)
        for kind in _SET_STYLES:
            _draw_ratios(axes, kind, [analysed.ablation(text, owner, kind) for text in texts], upright=True)
        axes.set_xticks(range(len(texts)), texts)
        axes.set(title=f"{owner} neurons off ({analysed.neurons[owner]:,})", xlim=(-0.5, len(texts) - 0.5))
    _ratio_scale([each.yaxis for each in panels.values()], axes.set_yscale)
    _set_legend(figure)
    return figure


def _draw_layers(axes: Axes, models: Sequence[Analysed], language: str) -> None:
    most = max(max(each.per_layer(name)) for each in models for name in each.neurons)
    counts = np.array([each.per_layer(language) for each in models])
    image = axes.imshow(counts, cmap="Blues", vmin=0, vmax=max(1, most), aspect="auto", interpolation="none")
    _whole_numbers(axes.figure.colorbar(image, ax=axes, pad=0.03).ax.yaxis)
    _whole_numbers(axes.xaxis)
    axes.set_yticks(range(len(models)), [in_translation(each.model) or "" for each in models])
    axes.set(title=f"{language}: neurons", xlabel="Layer")


def _draw_overlap(axes: Axes, models: Sequence[Analysed], language: str) -> None:
    rows = [each.overlap(language) for each in models]
    shares = {place: 100 * float(row["jaccard"]) for place, row in enumerate(rows) if row and row["jaccard"]}
    # The labels tell an overlap of 0 from one that is undefined.
    axes.bar_label(axes.barh(list(shares), list(shares.values()), 0.6, color=BLUE), fmt="{:.0f}", padding=2)
    axes.set(title=f"{language}: overlap with original", xlabel="%", xlim=(0, 120), xticks=[0, 50, 100])


def _draw_own_ablation(axes: Axes, models: Sequence[Analysed], language: str) -> None:
    axes.axvline(1, color="black", linewidth=0.6)
    for kind in _SET_STYLES:
        _draw_ratios(axes, kind, [each.ablation(language, language, kind) for each in models], upright=False)
    axes.set(title=f"{language}: neurons off", xlabel="Factor of perplexity")


def side_by_side_figure(models: Sequence[Analysed]) -> Figure:
    """Draw a row of panels for each language, with a line in each for every model."""
    languages = list(models[0].neurons)
    compared, ablated = (any(each.rows[name] for each in models) for name in ("overlap", "ablation"))
    columns = [_draw_layers, *[_draw_overlap] * compared, *[_draw_own_ablation] * ablated]
    figure = new_figure(0.4 + len(languages) * (0.9 + 0.24 * len(models)))
    grid = figure.subplots(len(languages), len(columns), sharex="col", sharey=True, squeeze=False)
    for language, panels in zip(languages, grid, strict=True):
        for draw, axes in zip(columns, panels, strict=True):
            draw(axes, models, language)
            axes.tick_params(labelbottom=True)
    axes.set_ylim(len(models) - 0.5, -0.5)
    if ablated:
        _ratio_scale([each.xaxis for each in grid[:, -1]], axes.set_xscale)
        _set_legend(figure)
    return figure
