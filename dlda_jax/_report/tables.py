"""The cells of the heat maps, which may be too many to write in a template's loops."""

from html import escape

import numpy as np
from markupsafe import Markup

from .._plot.colors import heat_color
from .._plot.rates import RateGrid
from .wording import number

# The style sheet gets a class for each.
HEAT_COLORS = [heat_color(shade) for shade in np.linspace(0, 1, 25)]


def heat_cells(grid: RateGrid) -> list[Markup]:
    """The `td` elements of each row."""
    steps = (grid.shades * (len(HEAT_COLORS) - 1)).round().astype(int)
    missing = np.zeros_like(steps) if grid.missing is None else grid.missing
    cells = np.full(steps.shape, "<td></td>", object)
    for cell in zip(*np.nonzero((grid.rates != 0) | (missing > 0)), strict=True):
        title = ""
        if grid.counts is not None and grid.totals is not None:
            title = f' title="{number(grid.counts[cell])} of {number(grid.totals[cell])}"'
        gaps = f"<small>{number(missing[cell])} missing</small>" if missing[cell] else ""
        text = escape(grid.text(grid.rates[cell]))
        cells[cell] = f'<td class="h{steps[cell]}"{title}>{text}{gaps}</td>'
    return [Markup("".join(row)) for row in cells]
