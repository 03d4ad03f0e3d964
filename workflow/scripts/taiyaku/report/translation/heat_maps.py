"""The heat maps that open the translation scores: each format's gain, or else each system's score."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from taiyaku.config.base import hub_sides
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Block, Cell, Figure, Table, file_name
from taiyaku.report.figures import new_figure
from taiyaku.report.translation.table import Systems, distinct
from taiyaku.stats.verdicts import signed
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.findings import ScoredSet, TranslationFindings
from taiyaku.translation.scoring.metrics.table import METRICS

Numbers = dict[tuple[str, str, str], float]
"""By metric, format or system, and direction."""

_ALT = "A heat map of the {} by direction. The table below has its numbers."


def _mean_gains(sets: Sequence[ScoredSet], systems: Systems, versus: str) -> Numbers:
    """Average over the test sets and tunings that a format shares with `versus`."""
    gains = defaultdict(list)
    for each in sets:
        for name, other in product(
            each.scores, (name for name in each.scores if systems[name].format == versus)
        ):
            system = systems[name]
            if system.tuning == systems[other].tuning and system.format and system.format != versus:
                for metric, score in each.scores[name].items():
                    gains[metric, system.format, each.direction].append(score - each.scores[other][metric])
    return {key: fmean(each) for key, each in gains.items()}


def _mean_scores(sets: Sequence[ScoredSet]) -> Numbers:
    """Leave out a system in a direction where it lacks a test set, as its mean would be of other text."""
    scores, wanted = defaultdict(list), Counter(each.direction for each in sets)
    for each in sets:
        for name, own in each.scores.items():
            for metric, score in own.items():
                scores[metric, name, each.direction].append(score)
    return {key: fmean(own) for key, own in scores.items() if len(own) == wanted[key[2]]}


def _text(number: float, *, gains: bool) -> str:
    return signed(number) if gains else f"{number:.1f}"


def _draw(axes: Axes, grid: np.ndarray, reach: float, *, gains: bool) -> None:
    axes.imshow(grid, cmap="RdBu" if gains else "Blues", vmin=-reach * gains, vmax=reach, aspect="auto")
    for (row, column), number in np.ndenumerate(grid):
        text = "not run" if np.isnan(number) else _text(number, gains=gains)
        colour = "white" if abs(number) > 0.6 * reach else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=9 if len(grid) < 9 else 7)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _grid(numbers: Numbers, metric: str, names: Sequence[str], directions: Sequence[str]) -> np.ndarray:
    return np.array([[numbers.get((metric, name, way), np.nan) for way in directions] for name in names])


def _two_languages(
    gains: Numbers, formats: Sequence[str], directions: Sequence[str], caption: str
) -> list[Block]:
    metrics = distinct(metric for metric, _, _ in gains)
    figure = new_figure(0.7 + 0.32 * len(formats))
    for place, metric in enumerate(metrics, start=1):
        axes, grid = figure.add_subplot(1, len(metrics), place), _grid(gains, metric, formats, directions)
        _draw(axes, grid, max(1.0, np.nanmax(np.abs(grid))), gains=True)
        axes.set_xticks(range(len(directions)), map(direction_name, directions))
        axes.set_yticks(range(len(formats)), formats)
        axes.set_title(METRICS[metric].label)
        axes.label_outer()
    columns = [(metric, way) for metric in metrics for way in directions]
    lines: list[list[Cell | str]] = []
    for name in formats:
        found = [gains.get((metric, name, way)) for metric, way in columns]
        lines.append([name, *("" if gain is None else Cell(signed(gain), gain) for gain in found)])
    header = ["Format", *(f"{METRICS[metric].label}, {direction_name(way)}" for metric, way in columns)]
    return [
        Figure("gains", caption, _ALT.format("formats"), figure),
        Table("gains", "The gains as numbers", header, lines, folded=True),
    ]


def _many_languages(
    numbers: Numbers, names: Sequence[str], config: Translation, caption: str, *, gains: bool
) -> list[Block]:
    """Draw a row for each language, in a panel for each side of the hub. A metric has a figure of its own."""
    present = {way for _, _, way in numbers}
    panels: Mapping[str, Sequence[str]] = {
        mean: [mean, *held]
        for mean, ways in hub_sides(config.languages).items()
        if (held := [way for way in ways if way in present])
    }
    if not panels:
        return []
    stem, blocks, lines = "gains" if gains else "heat", list[Block](), list[list[Cell | str]]()
    for number, metric in enumerate(distinct(metric for metric, _, _ in numbers)):
        grids = [_grid(numbers, metric, names, ways).T for ways in panels.values()]
        reach = max(1.0, *(np.nanmax(np.abs(grid)) for grid in grids))
        figure = new_figure(1.3 + 0.22 * max(map(len, grids)))
        for place, (ways, grid) in enumerate(zip(panels.values(), grids, strict=True), start=1):
            _draw(axes := figure.add_subplot(1, len(panels), place), grid, reach, gains=gains)
            axes.axhline(0.5, color="white", linewidth=3)
            axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
            axes.set_xlabel("Format" if gains else "System")
            axes.set_yticks(range(len(ways)), ["mean", *ways[1:]])
            axes.set_title(f"{METRICS[metric].label}, {direction_name(ways[0])}")
            for way, row in zip(ways, grid.tolist(), strict=True):
                cells = (Cell("") if np.isnan(each) else Cell(_text(each, gains=gains), each) for each in row)
                lines.append([METRICS[metric].label, way, *cells])
        title, alt = f"{caption}, in {METRICS[metric].label}", _ALT.format("formats" if gains else "systems")
        blocks.append(Figure(file_name(stem, metric), title, alt, figure, folded=number > 0))
    header = ["In metric", "From and to", *names]
    return [*blocks, Table(stem, "The heat maps as numbers", header, lines, text_columns=2, folded=True)]


def heat_maps(findings: TranslationFindings, systems: Systems, config: Translation) -> list[Block]:
    """Show the scores that the verdicts rest on. Two languages and one format give no map."""
    sets = [
        each._replace(
            scores={
                name: own
                for name, own in each.scores.items()
                if not systems[name].differences(findings.judged_values)
            }
        )
        for each in findings.counted_sets
    ]
    formats = config.compared_formats
    versus = ORIGINAL if ORIGINAL in formats or not formats else formats[0]
    where = ", at the values where the claims are judged" * bool(config.levels)
    if not (gains := _mean_gains(sets, systems, versus)):
        scores = _mean_scores(sets) if config.means else {}
        names, caption = (
            distinct(key[1] for key in scores),
            f"Each system's mean over the findings' test sets{where}",
        )
        return _many_languages(scores, names, config, caption, gains=False) if scores else []
    formats = [name for name in formats if any(key[1] == name for key in gains)]
    caption = (
        f"Gain of each format over {versus}, as the mean over the tunings and the findings' test sets{where}"
    )
    if config.means:
        return _many_languages(gains, formats, config, caption, gains=True)
    directions = [way for way in config.directions if any(key[2] == way for key in gains)]
    return _two_languages(gains, formats, directions, caption)
