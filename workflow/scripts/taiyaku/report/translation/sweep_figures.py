"""Scores against a varied key: curves for numbers, and dots for anything else."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullLocator

from taiyaku.report.figures import COLOURS, DASHES, MARKERS, new_panels
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.metrics.table import METRICS
from taiyaku.translation.scoring.sweeps import Curves, Point

Place = Callable[[Point], float]

_LABEL_WIDTH = 24
_MOST_TICKS = 8
_LOGARITHMIC_FROM = 8
"""The ratio of the largest value to the smallest."""


def _bars(points: Sequence[Point], metric: str) -> tuple[list[float], list[list[float]]]:
    scores = [point.scores[metric] for point in points]
    below, above = (
        [max(0, score - low) for score, low, _ in scores],
        [max(0, high - score) for score, _, high in scores],
    )
    return [score for score, _, _ in scores], [below, above]


def _level_style(styles: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A system that the key does not affect is a broken line, whose dashes stand for a marker."""
    return {
        "color": styles[name]["color"],
        "linestyle": DASHES[1 + list(styles).index(name) % (len(DASHES) - 1)],
    }


def _number_axis(axes: Axes, values: Sequence[float], title: str) -> None:
    if min(values) > 0 and max(values) >= _LOGARITHMIC_FROM * min(values):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    # Token counts differ a little between formats, and would print over each other.
    scaled = math.log if axes.get_xscale() == "log" else float
    gap = (scaled(max(values)) - scaled(min(values))) / _MOST_TICKS
    ticks: list[float] = []
    for value in sorted({float(f"{value:.2g}") if value >= 1e5 else value for value in values}):
        if not ticks or scaled(value) - scaled(ticks[-1]) >= gap:
            ticks.append(value)
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if min(values) >= 1000 else "{x:g}")
    axes.set_xlabel(title)


def _draw_curves(
    axes: Axes, curves: Curves, metric: str, styles: Mapping[str, Any], place: Place, title: str
) -> None:
    values = []
    for name, points in curves.items():
        if points[0].label is None:
            score, low, high = points[0].scores[metric]
            axes.axhline(score, label=name, **_level_style(styles, name))
            axes.axhspan(low, high, color=styles[name]["color"], alpha=0.12, linewidth=0)
            continue
        points = sorted(points, key=place)
        values += (places := list(map(place, points)))
        axes.errorbar(places, *_bars(points, metric), label=name, capsize=2.5, **styles[name])
    _number_axis(axes, values, title)
    axes.set_ylabel(METRICS[metric].label)
    axes.grid(axis="y")


def _tick_labels(labels: Sequence[str]) -> list[str]:
    """Long values, such as prompts, are shown from the word at which they part."""
    words = [label.split() for label in labels]
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))
    if not shared or max(map(len, labels)) <= 2 * _LABEL_WIDTH:
        texts = labels
    else:
        texts = [" ".join(["…", *each[shared:]]) for each in words]
    return [textwrap.fill(text, _LABEL_WIDTH, max_lines=2, placeholder=" …") for text in texts]


def _draw_dots(
    axes: Axes, curves: Curves, metric: str, styles: Mapping[str, Any], labels: Sequence[str]
) -> None:
    for number, (name, points) in enumerate(curves.items()):
        if points[0].label is None:
            score, low, high = points[0].scores[metric]
            axes.axvline(score, label=name, **_level_style(styles, name))
            axes.axvspan(low, high, color=styles[name]["color"], alpha=0.12, linewidth=0)
            continue
        offset = 0.6 * ((number + 0.5) / len(curves) - 0.5)
        scores, bars = _bars(points, metric)
        rows = [labels.index(str(point.label)) + offset for point in points]
        axes.errorbar(scores, rows, xerr=bars, label=name, capsize=2.5, linestyle="", **styles[name])
    axes.set_yticks(range(len(labels)), _tick_labels(labels))
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=METRICS[metric].label)
    axes.tick_params(axis="y", length=0, labelleft=axes.get_subplotspec().is_first_col())
    axes.grid(axis="x")


def sweep_figure(
    curves: Mapping[str, Curves],
    formats: Sequence[str],
    labels: Sequence[str],
    place: Place | None,
    title: str,
) -> matplotlib.figure.Figure:
    """Draw a panel for each metric and direction. Without `place`, the values are no numbers."""
    names = list(dict.fromkeys([*formats, *(name for each in curves.values() for name in each)]))
    styles = {
        name: {
            "color": COLOURS[number % len(COLOURS)],
            "marker": MARKERS[(number + number // len(COLOURS)) % len(MARKERS)],
            "markersize": 4,
        }
        for number, name in enumerate(names)
    }
    metrics = list(next(iter(next(iter(curves.values())).values()))[0].scores)
    height = 2.1 if place else 0.7 + len(labels) * max(0.4, 0.12 * max(map(len, curves.values())))
    figure, panels = new_panels(len(metrics) * len(curves), height, most_columns=len(curves))
    lines: dict[str, Any] = {}
    for axes, (metric, direction) in zip(panels, ((m, way) for m in metrics for way in curves), strict=True):
        if place:
            _draw_curves(axes, curves[direction], metric, styles, place, title)
        else:
            _draw_dots(axes, curves[direction], metric, styles, labels)
        axes.set_title(direction_name(direction))
        lines |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    shown = [name for name in names if name in lines]
    figure.legend(
        [lines[name] for name in shown], shown, loc="outside lower center", ncols=min(6, len(shown))
    )
    return figure
