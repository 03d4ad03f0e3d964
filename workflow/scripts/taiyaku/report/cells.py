"""How the findings' tables show effects, p-values, and the rivals of a chosen system."""

from collections.abc import Sequence

from taiyaku.report.blocks import Cell
from taiyaku.stats.comparisons import Difference
from taiyaku.translation.scoring.ranking import Rival

Line = list[Cell | str]

EFFECT_COLUMNS = ("Effect", "95% low", "95% high")


def points_cell(value: float) -> Cell:
    return Cell(f"{round(value, 2) + 0:.2f}".replace("-", "−"), value)


def effect_cells(difference: Difference) -> Line:
    return [points_cell(value) for value in difference[:3]]


def p_cell(value: float) -> Cell:
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", value)


def standing(rival: Rival) -> str:
    return "worse" if rival.worse else "better" if rival.better else "not told apart"


def rival_lines(
    columns: Sequence[str],
    difference: str,
    chosen: Sequence[Cell | str],
    rivals: Sequence[tuple[Sequence[Cell | str], Rival]],
) -> tuple[list[str], list[Line]]:
    """Return a table's header and rows. Each row starts with the given cells, and goes on with its test."""
    is_open = any(rival.to_settle for _, rival in rivals)
    header = [*columns, difference, *EFFECT_COLUMNS[1:], "Adjusted p", *["To settle it"] * is_open]
    lines: list[Line] = [[*chosen, *[""] * (len(header) - len(chosen))]]
    for cells, rival in rivals:
        lines.append(
            [*cells, *effect_cells(rival.difference), p_cell(rival.p_adjusted), *[rival.to_settle] * is_open]
        )
    return header, lines
