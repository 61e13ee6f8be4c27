"""Draw what a term does: curves with bands along a number, or points with bars along a factor."""

import textwrap
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats, Integers
from linreg.labels import level_label
from linreg.plots.drawing.figures import Panel, make_room
from linreg.plots.drawing.scales import horizontal, name_ticks, numbers
from linreg.plots.drawing.style import (
    DARK,
    GUIDE,
    legend,
    level_color,
    level_dashes,
    note,
    set_titles,
    shortened,
)

MAX_BANDS = 7  # more would hide the lines
MAX_LEGEND_LEVELS = 28  # as many as there are colours and dashes
MAX_JOINED = 8  # lines between more levels would hide the points
MAX_LETTERS_ACROSS, MAX_NAME_LENGTH = 44, 48
MARKERS = "os^Dv<>"


@dataclass(frozen=True, eq=False)
class Effect:
    keys: pd.DataFrame  # the axis, the lines, and then the panels
    values: Floats  # three rows: the estimate, and its lower and upper bounds
    is_curve: bool
    title: str
    quantity: str
    remarks: list[str]  # the first is about the intervals
    zero: bool = False  # whether zero gets a line


def effect_panels(effect: Effect) -> list[Panel]:
    axes: list[Axes] = []

    def panel(ax: Axes, rows: Integers, title: str) -> None:
        if axes:
            (ax.sharex if _is_sideways(effect) else ax.sharey)(axes[0])
        axes.append(ax)
        part = replace(effect, keys=effect.keys.iloc[rows], values=effect.values[:, rows])
        _panel(ax, part, title or effect.title)

    outer = effect.keys.iloc[:, 2:]
    parts = [[f"{name} = {label}" for label in _labels(outer[name])] for name in outer]
    titles = pd.Series([", ".join(row) for row in zip(*parts, strict=True)] or [""] * len(outer))
    return [
        partial(panel, rows=np.flatnonzero(titles == title), title=title)
        for title in titles.unique()
    ]


def _labels(values: pd.Series) -> np.ndarray:
    return np.array([level_label(value) for value in values], dtype=object)


def _is_sideways(effect: Effect) -> bool:
    """Levels whose names would not fit side by side go down the page."""
    levels = pd.unique(_labels(effect.keys.iloc[:, 0]))
    return not effect.is_curve and len(levels) * (1 + _longest(levels)) > MAX_LETTERS_ACROSS


def _longest(names: Any) -> int:
    return min(max(map(len, names)), MAX_NAME_LENGTH)


def _panel(ax: Axes, effect: Effect, title: str) -> None:
    keys, remarks, sideways = effect.keys, effect.remarks, _is_sideways(effect)
    labels = [keys.columns[0], effect.quantity]
    set_titles(ax, textwrap.fill(shortened(title, 80), 40), *labels[:: -1 if sideways else 1])
    if effect.zero:
        (ax.axvline if sideways else ax.axhline)(0, **GUIDE)
    has_lines = keys.shape[1] > 1
    lines, names = pd.factorize(_labels(keys.iloc[:, 1]) if has_lines else np.full(len(keys), ""))
    styles = [{"color": level_color(i), "linestyle": level_dashes(i)} for i in range(len(names))]
    styles = styles if has_lines else [{"color": DARK}]
    has_legend = has_lines and len(names) <= MAX_LEGEND_LEVELS
    beside = 0.9 + 0.06 * _longest([*names, keys.columns[1]]) if has_legend else 0
    make_room(ax, 4.2 + beside, 0.9 + 0.18 * len(names) * has_legend)
    if effect.is_curve:
        handles = _curves(ax, effect, lines, styles)
        remarks = remarks if len(names) <= MAX_BANDS else remarks[1:]
    else:
        handles = _points(ax, effect, lines, styles, beside)
    if has_legend:
        legend(ax, list(zip(handles, names, strict=True)), keys.columns[1], MAX_NAME_LENGTH)
    elif has_lines:
        remarks = [f"{len(names)} levels of {keys.columns[1]}", *remarks]
    if np.isnan(effect.values[0]).any():
        remarks = [*remarks, "what is not estimable is left out"]
    if remarks:
        note(ax, textwrap.fill("; ".join(remarks), 60))


def _curves(ax: Axes, effect: Effect, lines: Integers, styles: list[Any]) -> list[Any]:
    x, handles = horizontal(ax, effect.keys.iloc[:, 0]), []
    for line, style in enumerate(styles):
        at, (fit, lower, upper) = x[lines == line], map(numbers, effect.values[:, lines == line])
        if len(styles) <= MAX_BANDS:
            ax.fill_between(at, lower, upper, color=style["color"], alpha=0.18, linewidth=0)
        handles += ax.plot(at, fit, zorder=3, **style)
    return handles


def _points(
    ax: Axes, effect: Effect, lines: Integers, styles: list[Any], beside: float
) -> list[Any]:
    """`beside` is the width of the legend, in inches."""
    places, levels = pd.factorize(_labels(effect.keys.iloc[:, 0]))
    sideways, is_joined = _is_sideways(effect), len(styles) > 1 and len(levels) <= MAX_JOINED
    gap = min(0.1 if is_joined else 0.25, 0.7 / len(styles))
    x, handles = places + (lines - (len(styles) - 1) / 2) * gap, []
    for line, style in enumerate(styles):
        at, (fit, lower, upper) = x[lines == line], map(numbers, effect.values[:, lines == line])
        (ax.hlines if sideways else ax.vlines)(at, lower, upper, color=style["color"], lw=1.4)
        marked = style | {"marker": MARKERS[line % len(MARKERS)], "markersize": 5, "zorder": 3}
        point = (fit, at) if sideways else (at, fit)
        handles += ax.plot(*point, linewidth=float(is_joined), **marked)
    if sideways:
        height = 1.2 + (0.1 + 0.07 * len(styles)) * len(levels)
        make_room(ax, 3.4 + 0.07 * _longest(levels) + beside, min(height, 14))
    name_ticks(ax.yaxis if sideways else ax.xaxis, levels, MAX_NAME_LENGTH)
    return handles
