"""The heat map of each format's gain, by direction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import RATES
from taiyaku.report.blocks import Block, Cell, Figure, Table
from taiyaku.report.figures import new_figure
from taiyaku.report.findings.verdicts import signed
from taiyaku.report.translation.scores import Row, direction_name, distinct, is_tuned, metric_name

Gains = Mapping[tuple[str, str, str], float]
"""By metric, format and direction."""


def mean_gains(rows: Sequence[Row], versus: str) -> Gains:
    """Average over the test sets and tunings that a format shares with `versus`."""
    scores = {
        (row["test_set"], row["direction"], row["metric"], row["system"]): float(row["score"])
        for row in rows
        if row["metric"] not in RATES and is_tuned(row["system"])
    }
    gains = defaultdict(list)
    for (test_set, direction, metric, system), score in scores.items():
        name, _, tuning = system.partition(".")
        other = scores.get((test_set, direction, metric, f"{versus}.{tuning}"))
        if name != versus and other is not None:
            gains[metric, name, direction].append(score - other)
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
    axes.set_title(metric_name(metric))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.label_outer()


def gain_blocks(rows: Sequence[Row], formats: Sequence[str], directions: Sequence[str]) -> list[Block]:
    """Return the heat map and its numbers, or nothing if no two formats share a tuning."""
    versus = ORIGINAL if ORIGINAL in formats else formats[0]
    if not (gains := mean_gains(rows, versus)):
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
    header = ["Format", *(f"{metric_name(metric)}, {direction_name(way)}" for metric, way in columns)]
    caption = f"Gain of each format over {versus}, as the mean over the tunings and the findings' test sets"
    alt = "A heat map of the formats by direction. The table below has its numbers."
    return [
        Figure("gains", caption, alt, figure),
        Table("gains", "The gains as numbers", header, lines, folded=True),
    ]
