"""The one look of figures, and their files.

Draw inside `figure_style()`, as the report does around each `sections(run)`. There, text is never read as
mathtext, so a logarithmic axis needs a plain formatter.
"""

import textwrap
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import matplotlib.style
from matplotlib import font_manager, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from noto_cjk_sans_jp_regular import FONT_PATH

from taiyaku.report.blocks import visible

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#777777",
)
DASHES = (
    "-",
    (0, (4, 1.5)),
    (0, (1, 1)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (9, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (1, 2.5)),
    (0, (2, 2)),
)
"""They tell lines apart in grey. There is one more than there are colours, so that their pairs last."""
MARKERS = "osD^vPX"
WIDTH = 7.0
"""Inches. At this width, text is as large on the page as a table's, and fits a paper's two columns."""
COLUMN_WIDTH = 3.1
"""Inches, about that of a column of the ACL's template."""

_COLUMN_TEXT = 7
_COLUMN_CHARACTERS = 46
_MOST_STACKED = 4
_LONGEST_NUMBER = 6
_LATIN_FONT = "DejaVu Sans"  # which matplotlib ships
_STYLE = {
    "font.family": [_LATIN_FONT, "Noto Sans CJK JP"],
    "font.size": 9,
    "text.parse_math": False,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "grid.color": "#e5e5e5",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


@cache
def _use_shipped_fonts() -> None:
    """Forget the system's fonts, so that a figure is the same on every machine."""
    manager = font_manager.fontManager
    manager.ttflist = [font for font in manager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    manager.addfont(str(FONT_PATH))


def figure_style() -> AbstractContextManager[None]:
    """Set the look, whatever the user's matplotlibrc says."""
    _use_shipped_fonts()
    return matplotlib.style.context(["default", _STYLE])


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def new_panels(count: int, height: float = 2.2, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    """Lay out panels of the given height in even rows."""
    rows = -(-count // most_columns)
    columns = -(-count // rows)
    figure = new_figure(0.5 + height * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _prepare_texts(figure: Figure) -> None:
    latin = font_manager.get_font(font_manager.findfont(_LATIN_FONT))
    for axes in figure.axes:
        # Asking for the tick labels is what makes them.
        axes.get_xticklabels()
        axes.get_yticklabels()
    for text in figure.findobj(Text):
        lines = [visible(line) for line in text.get_text().split("\n")]
        text.set_text("\n".join(lines))
        if not all(latin.get_char_index(ord(character)) for character in "".join(lines)):
            # matplotlib would embed the CJK font as TrueType, which it is not. This draws outlines instead.
            text.set_path_effects([patheffects.Normal()])


def _move_legend_below(figure: Figure) -> float:
    """Return the inches that it takes."""
    if not figure.legends:
        return 0
    legend = figure.legends.pop()
    labels = [text.get_text() for text in legend.get_texts()]
    # The legend's own copy of an error bar has lost its marker.
    drawn = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    handles = [drawn.get(label, own) for label, own in zip(labels, legend.legend_handles, strict=True)]
    columns = max(1, min(3, _COLUMN_CHARACTERS // (8 + max(map(len, labels)))))
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=columns,
        handlelength=3,
        columnspacing=1,
        fontsize=_COLUMN_TEXT,
    )
    return 0.1 + 0.15 * -(-len(labels) // columns)


def _fit_to_column(figure: Figure) -> None:
    """Stack the panels and shrink the text, so that a paper needs to scale nothing."""
    panels = [axes for axes in figure.axes if axes.get_subplotspec()]
    rows, columns = panels[0].get_gridspec().get_geometry()
    longest = max((len(each.get_text()) for axes in panels for each in axes.get_yticklabels()), default=0)
    across = 2 if len(panels) > _MOST_STACKED and longest <= _LONGEST_NUMBER else 1
    down = -(-len(panels) // across)
    height = down * max(1.2, 0.72 * figure.get_figheight() / rows / across**0.5)
    grid = figure.add_gridspec(down, across)
    x_label = next(filter(None, (axes.get_xlabel() for axes in panels)), "")
    for place, axes in enumerate(panels):
        # A panel showed no labels where its neighbour had them.
        y_label = axes.get_ylabel() or panels[place - place % columns].get_ylabel()
        axes.set_subplotspec(grid[place])
        axes.tick_params(labelleft=True, labelsize=_COLUMN_TEXT)
        axes.set_ylabel(y_label if place % across == 0 else "")
        axes.set_xlabel(axes.get_xlabel() or x_label)
        axes.set_title(textwrap.fill(axes.get_title(), _COLUMN_CHARACTERS // across - 6))
    if title := figure.get_suptitle():
        figure.suptitle(textwrap.fill(title, _COLUMN_CHARACTERS))
        height += 0.3
    figure.set_size_inches(COLUMN_WIDTH, height + _move_legend_below(figure))
    for text in figure.findobj(Text):
        text.set_fontsize(min(text.get_fontsize(), _COLUMN_TEXT))


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write `name.png` and `name.wide.pdf` as it is, and `name.pdf` laid out anew for one column."""
    # A date would make equal figures differ.
    undated = {"CreationDate": None}
    with figure_style():
        _prepare_texts(figure)
        figure.savefig(folder / f"{name}.png", dpi=200)
        figure.set_layout_engine("none")  # The layout is done, and takes half of the time.
        figure.savefig(folder / f"{name}.wide.pdf", metadata=undated)
        size = figure.get_size_inches()
        figure.set_layout_engine("constrained")
        _fit_to_column(figure)
        _prepare_texts(figure)
        figure.savefig(folder / f"{name}.pdf", metadata=undated)
        figure.set_size_inches(size)  # which the page gives its picture
