"""The one look of figures, and their files.

Draw inside `figure_style()`, as the report does around each `sections(run)`. There, text is never read as
mathtext, so a logarithmic axis needs a plain formatter.
"""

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
WIDTH = 7.0
"""Inches. At this width, text is as large on the page as a table's, and fits a paper's two columns."""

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


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write `name.pdf` and `name.png`."""
    with figure_style():
        _prepare_texts(figure)
        figure.savefig(folder / f"{name}.png", dpi=200)
        figure.set_layout_engine("none")  # The layout is done, and takes half of the time.
        # A date would make equal figures differ.
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
