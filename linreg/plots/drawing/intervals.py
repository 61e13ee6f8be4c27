"""Draw a table of means, contrasts or slopes: a point and an interval for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter

from linreg.arrays import Floats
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
    table: pd.DataFrame  # the keys, estimate, lower and upper, and perhaps letters
    keys: Sequence[str]
    by: Sequence[str]
    quantity: str
    level: float
    null: float | None = None  # gets a line; ratios, whose null is 1, get a log axis
    letters: str | None = None
    title: str = ""
    adjusted: bool = False
    points: pd.DataFrame | None = (
        None  # the keys of the fitted rows, and their responses as estimate
    )


def interval_panels(shown: Intervals) -> list[Panel]:
    names = pd.unique(_labels(shown.table, shown.keys))
    if shown.by and len(names) == 1:  # one estimate in each group, so the groups make the rows
        shown = replace(shown, keys=shown.by, by=(), title=shortened(names[0], 44))
    groups = _groups(shown)
    if len(groups) <= (1 if shown.letters else MAX_COLORS):  # letters hold within a group
        return [partial(_panel, shown=shown)]
    axes: list[Axes] = []

    def panel(ax: Axes, rows: pd.DataFrame) -> None:
        if axes:
            (ax.sharey if _is_curve(shown) else ax.sharex)(axes[0])
        axes.append(ax)
        title = shortened(", ".join(f"{key} = {_labels(rows, [key])[0]}" for key in shown.by), 44)
        _panel(ax, replace(shown, table=rows, by=(), title=title))

    return [partial(panel, rows=rows) for rows in groups.values()]


def _groups(shown: Intervals) -> dict[str, pd.DataFrame]:
    return dict(list(shown.table.groupby(_labels(shown.table, shown.by), sort=False)))


def _labels(table: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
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
    kind = "simultaneous" if shown.adjusted else "confidence"
    note(ax, f"{percent(shown.level)} {kind} intervals")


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
    names = pd.Index(pd.unique(_labels(shown.table, shown.keys)))
    set_titles(ax, shown.title, shown.quantity, ", ".join(k for k in shown.keys if k != "contrast"))
    make_room(
        ax,
        height=min(
            1.2 + (0.08 + (0.1 if shown.points is None else 0.25) * len(groups)) * len(names), 20
        ),
    )
    if shown.null is not None:
        ax.axvline(shown.null, **LIMIT)
    if shown.null == 1:
        log_axis(ax, shown.table["lower"].min(), shown.table["upper"].max())
    handles = []
    for i, (rows, color) in enumerate(zip(groups, colors, strict=True)):
        shift = (i - (len(groups) - 1) / 2) * min(0.18, 0.7 / len(groups))
        places = names.get_indexer(_labels(rows, shown.keys)) + shift
        values, lower, upper = (rows[name].to_numpy() for name in ("estimate", "lower", "upper"))
        # An open interval runs to the edge of what is drawn.
        ends = numbers(shown.table[["estimate", "lower", "upper"]].to_numpy().ravel())
        edges = np.fmin.reduce(ends), np.fmax.reduce(ends)
        ax.hlines(places, lower.clip(*edges), upper.clip(*edges), color=color, linewidth=1.6)
        handles += ax.plot(values, places, MARKERS[i], color=color, markersize=5)
        style = varied(NOTE, color=color, transform=ax.get_yaxis_transform(), va="center")
        for place in places[np.isnan(values)]:
            ax.text(0.01, place, "not estimable", **style)
        reach = np.fmin(upper, edges[1])
        if shown.points is not None:
            reach = np.fmax(reach, _points(ax, shown, rows, places, color))
        if shown.letters:
            for *spot, letters in zip(reach, places, rows[shown.letters], strict=True):
                ax.annotate(
                    letters,
                    (spot[0], spot[1]),
                    (6, 0),
                    textcoords="offset points",
                    va="center",
                    size=9,
                )
    ax.margins(x=0.1 if shown.letters else 0.05)
    make_room(ax, width=3.2 + 0.07 * min(max(map(len, names)), MAX_NAME_LENGTH))
    name_ticks(ax.yaxis, names, MAX_NAME_LENGTH)
    return handles


def _points(ax: Axes, shown: Intervals, rows: pd.DataFrame, places: Floats, color: str) -> Floats:
    """The responses beside the means of these rows. It gives the largest beside each."""
    assert shown.points is not None
    keys = shown.points.columns.drop("estimate").tolist()
    own = pd.Index(_labels(rows, keys)).get_indexer(_labels(shown.points, keys))
    y, own = numbers(shown.points["estimate"])[own >= 0], own[own >= 0]
    jitter = np.random.default_rng(0).uniform(0.05, 0.17, len(y))
    ax.plot(y, places[own] + jitter, ".", color=color, alpha=0.35, markeredgewidth=0, zorder=1)
    return pd.Series(y).groupby(own).max().reindex(range(len(rows))).to_numpy()


def log_axis(ax: Axes, least: float, most: float) -> None:
    """On it, a half and a double lie equally far from 1."""
    ax.set_xscale("log")
    with np.errstate(all="ignore"):
        decades = np.log10(np.divide(max(most, 1), min(least, 1)))
    if decades < 0.7:
        ax.xaxis.set_major_locator(AutoLocator())
    elif decades < 3:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
