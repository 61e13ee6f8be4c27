"""Panels for a regression on components."""

import pandas as pd
from matplotlib.axes import Axes

from linreg.plots.drawing.curves import criterion_by_size
from linreg.plots.drawing.scales import count_ticks
from linreg.plots.drawing.style import legend, level_color, set_titles

_COUNT = "Number of components"


def validation(ax: Axes, error: pd.Series, se: pd.Series, measure: str) -> None:
    """The cross-validated error, indexed by the number of components."""
    criterion_by_size(ax, error, "CV error", int(error.idxmin()), se)
    set_titles(ax, "Validation", _COUNT, measure)


def explained(ax: Axes, percents: pd.DataFrame) -> None:
    """A line for each row of cumulative percents, whose columns count the components from 1."""
    set_titles(ax, "Variance explained", _COUNT, "Cumulative percent")
    lines = [
        ax.plot([0, *row], "o-", color=level_color(i), linewidth=1.2, markersize=3.5)[0]
        for i, row in enumerate(percents.to_numpy())
    ]
    ax.set_ylim(0, 103)
    count_ticks(ax, 12)
    legend(ax, list(zip(lines, percents.index, strict=True)))
