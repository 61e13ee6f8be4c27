"""Draw what a term does: curves with bands along a number, or points with bars along a factor."""

import textwrap
from dataclasses import dataclass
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

MOST_BANDS = 7  # more would hide the lines
MOST_LEGEND_LEVELS = 28  # as many as there are colours and dashes
MARKERS = "os^Dv<>"


@dataclass(frozen=True, eq=False)
class Effect:
    keys: pd.DataFrame  # the axis, the lines, and then the panels
    values: Floats  # three rows: the estimate, and its lower and upper bounds
    is_curve: bool
    title: str
    quantity: str
    remarks: list[str]
    zero: bool = False  # whether zero gets a line


def effect_panels(effect: Effect) -> list[Panel]:
    axes: list[Axes] = []

    def panel(ax: Axes, rows: Integers, title: str) -> None:
        if axes:
            ax.sharey(axes[0])
        axes.append(ax)
        _panel(ax, effect, rows, title or effect.title)

    outer = effect.keys.iloc[:, 2:]
    parts = [[f"{name} = {label}" for label in _labels(outer[name])] for name in outer]
    titles = pd.Series([", ".join(row) for row in zip(*parts, strict=True)] or [""] * len(outer))
    return [
        partial(panel, rows=np.flatnonzero(titles == title), title=title)
        for title in titles.unique()
    ]


def _labels(values: pd.Series) -> np.ndarray:
    return np.array([level_label(value) for value in values], dtype=object)


def _panel(ax: Axes, effect: Effect, rows: Integers, title: str) -> None:
    keys, values = effect.keys.iloc[rows], effect.values[:, rows]
    set_titles(ax, textwrap.fill(shortened(title, 80), 40), keys.columns[0], effect.quantity)
    if effect.zero:
        ax.axhline(0, **GUIDE)
    has_lines = keys.shape[1] > 1
    lines, names = pd.factorize(_labels(keys.iloc[:, 1]) if has_lines else np.zeros(len(keys)))
    if effect.is_curve:
        x = horizontal(ax, keys.iloc[:, 0])
    else:
        places, levels = pd.factorize(_labels(keys.iloc[:, 0]))
        x = places + (lines - (len(names) - 1) / 2) * min(0.1, 0.6 / len(names))
        slant = 0.05 * min(max(map(len, levels)), 28)
        make_room(ax, min(1.5 + 1.2 * has_lines + 0.25 * len(levels), 12), 3.2 + slant)
    handles, has_bands = [], len(names) <= MOST_BANDS or not effect.is_curve
    for line in range(len(names)):
        at, (fit, lower, upper) = x[lines == line], map(numbers, values[:, lines == line])
        color = level_color(line) if has_lines else DARK
        style: dict[str, Any] = {"color": color, "linestyle": level_dashes(line), "zorder": 3}
        if not effect.is_curve:
            ax.vlines(at, lower, upper, color=color, linewidth=1.4)
            style |= {"marker": MARKERS[line % len(MARKERS)], "markersize": 5}
            style |= {"linewidth": 1.0 if has_lines else 0}
        elif has_bands:
            ax.fill_between(at, lower, upper, color=color, alpha=0.18, linewidth=0)
        handles += ax.plot(at, fit, **style)
    remarks = effect.remarks if has_bands else effect.remarks[1:]
    if len(names) > MOST_LEGEND_LEVELS:
        remarks = [f"{len(names)} levels of {keys.columns[1]}", *remarks]
    elif has_lines:
        make_room(ax, 4.6 + 0.06 * min(max(map(len, names)), 28), 0.9 + 0.18 * len(names))
        legend(ax, list(zip(handles, names, strict=True)), keys.columns[1])
    if not effect.is_curve:
        name_ticks(ax.xaxis, levels)
    if np.isnan(values[0]).any():
        remarks = [*remarks, "what is not estimable is left out"]
    if remarks:
        note(ax, textwrap.fill("; ".join(remarks), 60))
