"""Draw the figure of an experiment: each mean with its interval, its letters and its rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.plots.drawing.figures import Panel, make_room
from linreg.plots.drawing.intervals import (
    MAX_NAME_LENGTH,
    Intervals,
    labels_of,
    panel_for_each_group,
)
from linreg.plots.drawing.points import jitter, scatter
from linreg.plots.drawing.scales import name_ticks, numbers
from linreg.plots.drawing.style import DARK, LIMIT, NOTE, note, set_titles

MAX_LETTERS_ACROSS = 60  # levels whose names need more go down the page
BESIDE = 0.2  # how far the rows stand from their mean, whose interval they would hide


def mean_panels(shown: Intervals, letters: str | None, points: pd.DataFrame | None) -> list[Panel]:
    """A panel for each group, since letters hold within one.

    `points` has the responses as `y`, and as `mean` the label in the table's index of each.
    """
    names = pd.unique(labels_of(shown.table, shown.keys))
    longest = max(map(len, [*names, *(shown.table[letters] if letters else ())]))
    across = len(names) * (2 + longest)
    upright = across <= MAX_LETTERS_ACROSS
    if upright:
        size = 0.8 + 0.085 * across, 0.0
    else:
        size = 4.4 + 0.07 * min(longest, MAX_NAME_LENGTH), min(1.2 + 0.3 * len(names), 20)
    draw = partial(_panel, letters=letters, points=points, upright=upright, size=size)
    return panel_for_each_group(shown, draw, upright)


def _panel(
    ax: Axes,
    shown: Intervals,
    letters: str | None,
    points: pd.DataFrame | None,
    upright: bool,
    size: tuple[float, float],
) -> None:
    table, turned = shown.table, slice(None, None, 1 if upright else -1)
    set_titles(ax, shown.title, *(", ".join(shown.keys), shown.quantity)[turned])
    make_room(ax, *size)
    note(ax, shown.remark)
    if shown.null is not None:
        (ax.axhline if upright else ax.axvline)(shown.null, **LIMIT)
    places, values = np.arange(len(table)), numbers(table["estimate"])
    # An open interval runs to the edge of what is drawn.
    ends = numbers(table[["estimate", "lower", "upper"]].to_numpy().ravel())
    lower, upper = (
        table[["lower", "upper"]].to_numpy().T.clip(np.fmin.reduce(ends), np.fmax.reduce(ends))
    )
    (ax.vlines if upright else ax.hlines)(places, lower, upper, color=DARK, lw=1.6, zorder=3)
    ax.plot(*(places, values)[turned], "o", color=DARK, markersize=5.5, zorder=3)
    if points is not None:
        own = table.index.get_indexer(points["mean"])
        y, own = numbers(points["y"])[own >= 0], own[own >= 0]
        aside = (jitter(len(y), BESIDE) + BESIDE) * (-1 if upright else 1)
        scatter(ax, *(own + aside, y)[turned])
        # The letters stand clear of the rows too.
        upper = np.fmax(upper, pd.Series(y).groupby(own).max().reindex(places).to_numpy())
    centred: dict[str, Any] = {"ha": "center", "va": "bottom"}
    centred = centred if upright else {"ha": "left", "va": "center"}
    for place, end, text in zip(places, upper, table[letters] if letters else (), strict=False):
        spot, gap = ((place, end), (0, 5)) if upright else ((end, place), (5, 0))
        ax.annotate(text, spot, gap, textcoords="offset points", size=10, **centred)
    edge = ax.get_xaxis_transform() if upright else ax.get_yaxis_transform()
    for place in places[np.isnan(values)]:
        lost = (float(place), 0.02) if upright else (0.02, float(place))
        ax.annotate("not estimable", lost, xycoords=edge, rotation=90 * upright, **centred | NOTE)
    ax.margins(0.1)
    name_ticks(ax.xaxis if upright else ax.yaxis, labels_of(table, shown.keys), MAX_NAME_LENGTH)
