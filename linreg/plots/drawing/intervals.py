"""Draw a table of means, contrasts or slopes: a point and an interval for each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from linreg.labels import level_label
from linreg.plots.drawing.figures import Panel, make_room
from linreg.plots.drawing.scales import horizontal, is_factor, name_ticks, numbers
from linreg.plots.drawing.style import (
    DARK,
    LIMIT,
    NOTE,
    legend,
    level_color,
    note,
    percent,
    set_titles,
    shortened,
    varied,
)

MAX_COLORS = 4  # more groups than this get a panel each
MAX_POINTS = 8  # more values of a number than this make a curve
MAX_NAME_LENGTH = 60  # a contrast names two levels
MARKERS = "os^D"


@dataclass(frozen=True, eq=False)
class Intervals:
    table: pd.DataFrame  # the keys, estimate, lower and upper
    keys: Sequence[str]
    by: Sequence[str]
    quantity: str
    level: float
    null: float | None = None  # gets a line; ratios, whose null is 1, get a log axis
    title: str = ""
    adjusted: bool = False

    @property
    def remark(self) -> str:
        kind = "simultaneous" if self.adjusted else "confidence"
        return f"{percent(self.level)} {kind} intervals"


def interval_panels(shown: Intervals) -> list[Panel]:
    names = pd.unique(labels_of(shown.table, shown.keys))
    if shown.by and len(names) == 1:  # one estimate in each group, so the groups make the rows
        shown = replace(shown, keys=shown.by, by=(), title=shortened(names[0], 44))
    if len(_groups(shown)) <= MAX_COLORS:
        return [partial(_panel, shown=shown)]
    return panel_for_each_group(shown, _panel, upright=_is_curve(shown))


def panel_for_each_group(
    shown: Intervals, draw: Callable[[Axes, Intervals], None], upright: bool
) -> list[Panel]:
    """They share the axis of the estimates, which is vertical if they are `upright`."""
    axes: list[Axes] = []

    def panel(ax: Axes, rows: pd.DataFrame) -> None:
        if axes:
            (ax.sharey if upright else ax.sharex)(axes[0])
        axes.append(ax)
        title = ", ".join(f"{key} = {labels_of(rows, [key])[0]}" for key in shown.by)
        draw(ax, replace(shown, table=rows, by=(), title=shortened(title, 44)))

    return [partial(panel, rows=rows) for rows in _groups(shown).values()]


def _groups(shown: Intervals) -> dict[str, pd.DataFrame]:
    return dict(list(shown.table.groupby(labels_of(shown.table, shown.by), sort=False)))


def labels_of(table: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
    def label(value: object) -> str:
        return f"{value:.5g}" if isinstance(value, float) else level_label(value)

    parts = [[label(value) for value in table[key]] for key in keys] or [[""] * len(table)]
    return np.array([", ".join(row) for row in zip(*parts, strict=True)], dtype=object)


def _is_curve(shown: Intervals) -> bool:
    keys = [shown.table[key] for key in shown.keys]
    return len(keys) == 1 and not is_factor(keys[0]) and keys[0].nunique() > MAX_POINTS


def _panel(ax: Axes, shown: Intervals) -> None:
    groups = _groups(shown)
    colors = [level_color(i) for i in range(len(groups))] if shown.by else [DARK]
    draw = _curves if _is_curve(shown) else _rows
    handles = draw(ax, shown, list(groups.values()), colors)
    if shown.by:
        legend(ax, list(zip(handles, groups, strict=True)), ", ".join(shown.by))
    note(ax, shown.remark)


def _curves(ax: Axes, shown: Intervals, groups: list[pd.DataFrame], colors: list[str]) -> list[Any]:
    set_titles(ax, shown.title, shown.keys[0], shown.quantity)
    if shown.null is not None:
        ax.axhline(shown.null, **LIMIT)
    handles = []
    for rows, color in zip(groups, colors, strict=True):
        rows = rows.sort_values(shown.keys[0])
        x = horizontal(ax, rows[shown.keys[0]])
        lower, upper = numbers(rows["lower"]), numbers(rows["upper"])
        ax.fill_between(x, lower, upper, color=color, alpha=0.2, linewidth=0)
        handles += ax.plot(x, numbers(rows["estimate"]), color=color)
    return handles


def _rows(ax: Axes, shown: Intervals, groups: list[pd.DataFrame], colors: list[str]) -> list[Any]:
    names = pd.Index(pd.unique(labels_of(shown.table, shown.keys)))
    factors = (key for key in shown.keys if key.rstrip("_") != "contrast")
    set_titles(ax, shown.title, shown.quantity, ", ".join(factors))
    make_room(ax, height=min(1.2 + (0.08 + 0.1 * len(groups)) * len(names), 20))
    if shown.null is not None:
        ax.axvline(shown.null, **LIMIT)
    if shown.null == 1:
        log_axis(ax, shown.table["lower"].min(), shown.table["upper"].max())
    handles = []
    for i, (rows, color) in enumerate(zip(groups, colors, strict=True)):
        shift = (i - (len(groups) - 1) / 2) * min(0.18, 0.7 / len(groups))
        places = names.get_indexer(labels_of(rows, shown.keys)) + shift
        values, lower, upper = (rows[name].to_numpy() for name in ("estimate", "lower", "upper"))
        # An open interval runs to the edge of what is drawn.
        ends = numbers(shown.table[["estimate", "lower", "upper"]].to_numpy().ravel())
        edges = np.fmin.reduce(ends), np.fmax.reduce(ends)
        ax.hlines(places, lower.clip(*edges), upper.clip(*edges), color=color, linewidth=1.6)
        handles += ax.plot(values, places, MARKERS[i], color=color, markersize=5)
        style = varied(NOTE, color=color, transform=ax.get_yaxis_transform(), va="center")
        for place in places[np.isnan(values)]:
            ax.text(0.01, place, "not estimable", **style)
    make_room(ax, width=3.2 + 0.07 * min(max(map(len, names)), MAX_NAME_LENGTH))
    name_ticks(ax.yaxis, names, MAX_NAME_LENGTH)
    return handles


def log_axis(ax: Axes, least: float, most: float) -> None:
    """On it, a half and a double lie equally far from 1."""
    ax.set_xscale("log")
    with np.errstate(all="ignore"):
        decades = np.log10(np.divide(max(most, 1), min(least, 1)))
    if decades < 0.7:
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 3:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
