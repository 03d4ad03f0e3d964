"""The one look of figures, and their files.

Draw inside `figure_style()`, as the report does around each `sections(run)`. There, text is never read as
mathtext, so a logarithmic axis needs a plain formatter.
"""

from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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

_STYLE = {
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


def figure_style() -> AbstractContextManager[None]:
    """Set the look, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", _STYLE])


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def new_panels(count: int, height: float = 2.2, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    """Lay out panels of the given height in even rows."""
    rows = -(-count // most_columns)
    columns = -(-count // rows)
    figure = new_figure(0.5 + height * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write `name.pdf` and `name.png`."""
    with figure_style():
        # A date would make equal figures differ.
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        figure.savefig(folder / f"{name}.png", dpi=200)
