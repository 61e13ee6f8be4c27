"""Panels that lay a fit over its data, the ROC curve, and a criterion by the size of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from linreg.arrays import Floats
from linreg.labels import level_label
from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.points import jitter, scatter
from linreg.plots.drawing.scales import count_ticks, factor, horizontal, name_ticks, numbers
from linreg.plots.drawing.style import (
    ACCENT,
    DARK,
    GREY,
    LIMIT,
    POINT,
    halo,
    legend,
    level_color,
    level_dashes,
    note,
    percent,
    set_titles,
    shortened,
)

_CURVE = "linreg ROC"
_MAX_LEGEND_LEVELS = 14
_CONFIDENCE_ALPHA, _PREDICTION_ALPHA = 0.3, 0.1


@dataclass(frozen=True)
class Curve:
    """Predictions at `x`, for one level `group` or for all rows.

    An interval is a (lower, upper) pair of columns.
    """

    x: ArrayLike
    fit: ArrayLike
    confidence: tuple[ArrayLike, ArrayLike] | None = None
    prediction: tuple[ArrayLike, ArrayLike] | None = None
    group: object = None


def fitted_curves(
    ax: Axes,
    x: pd.Series,
    y: pd.Series,
    curves: Sequence[Curve],
    groups: pd.Series | None = None,
    *,
    level: float = 0.95,
) -> None:
    """The data, as named Series, under each curve and its bands. `groups` colours the rows."""
    set_titles(ax, "Data and fit", x.name, y.name)
    codes, levels = (None, []) if groups is None else factor(groups)
    scatter(ax, horizontal(ax, x), numbers(y), codes)
    handles = []
    for curve in curves:
        position, color = _position_and_color(curve, levels)
        grid = numbers(curve.x)
        bands = ((curve.prediction, _PREDICTION_ALPHA), (curve.confidence, _CONFIDENCE_ALPHA))
        for band, alpha in bands:
            if band is not None:
                lower, upper = map(numbers, band)
                ax.fill_between(grid, lower, upper, color=color, alpha=alpha, linewidth=0)
        if curve.prediction is not None:  # so pale a band needs edges to show over dense points
            for edge in curve.prediction:
                ax.plot(grid, numbers(edge), color=color, linewidth=0.6, alpha=0.7)
        handles += ax.plot(
            grid, numbers(curve.fit), color=color, linestyle=level_dashes(position), zorder=3
        )
    shade = ACCENT if groups is None else GREY
    keys = [
        Patch(color=shade, alpha=alpha, linewidth=0)
        for alpha in (_CONFIDENCE_ALPHA, _PREDICTION_ALPHA)
    ]
    _explain(ax, curves, handles, keys, groups, level)


def fitted_means(
    ax: Axes,
    x: pd.Series,
    y: pd.Series,
    curves: Sequence[Curve],
    groups: pd.Series | None = None,
    *,
    level: float = 0.95,
) -> None:
    """The same for a factor `x`: each curve's `x` holds levels, and groups stand side by side."""
    set_titles(ax, "Data and fit", x.name, y.name)
    places, names = factor(x)
    codes, levels = (None, []) if groups is None else factor(groups)
    width = 0.8 / max(len(levels), 1)

    def shift(position: Floats | int) -> Floats | float:
        return (position + 0.5) * width - 0.4

    places = places + shift(0 if codes is None else codes) + jitter(len(places), 0.6 * width)
    scatter(ax, places, numbers(y), codes)
    place_of = {name: place for place, name in enumerate(names)}
    handles = []
    for curve in curves:
        position, color = _position_and_color(curve, levels)
        at = np.array([place_of.get(level_label(name), np.nan) for name in pd.Series(curve.x)])
        at = at + shift(position)
        for interval, weight in ((curve.prediction, 0.9), (curve.confidence, 3)):
            if interval is not None:
                lower, upper = map(numbers, interval)
                edge = halo(weight)
                ax.vlines(at, lower, upper, color=color, lw=weight, zorder=3, path_effects=edge)
        handles += ax.plot(at, numbers(curve.fit), "o", color=color, mec="white", ms=6.5, zorder=4)
    name_ticks(ax.xaxis, names)
    shade = ACCENT if groups is None else GREY
    keys = [Line2D([], [], color=shade, linewidth=weight) for weight in (3, 0.9)]
    _explain(ax, curves, handles, keys, groups, level)


def _position_and_color(curve: Curve, levels: list[str]) -> tuple[int, str]:
    label = level_label(curve.group)
    if curve.group is None or label not in levels:
        return 0, ACCENT
    return levels.index(label), level_color(levels.index(label))


def _explain(
    ax: Axes,
    curves: Sequence[Curve],
    handles: Sequence[Artist],
    interval_keys: Sequence[Artist],
    groups: pd.Series | None,
    level: float,
) -> None:
    """The legend: the levels, then whichever intervals were drawn."""
    entries: list[tuple[Artist, object]] = [
        (handle, "Fit" if curve.group is None else curve.group)
        for handle, curve in zip(handles, curves, strict=True)
    ]
    title = None if groups is None else groups.name
    if len(entries) > _MAX_LEGEND_LEVELS:
        note(ax, f"{len(entries):,} levels")
        entries, title = [], None
    for key, kind in zip(interval_keys, ("confidence", "prediction"), strict=True):
        if any(getattr(curve, kind) is not None for curve in curves):
            entries.append((key, f"{percent(level)} {kind}"))
    if entries:
        legend(ax, entries, title)


def roc_figure(
    specificity: ArrayLike, sensitivity: ArrayLike, auc: float, label: str | None, ax: Axes | None
) -> Figure:
    def panel(ax: Axes) -> None:
        curves = [line for line in ax.lines if line.get_gid() == _CURVE]
        if not curves:
            ax.plot([0, 1], [0, 1], **LIMIT)
        name = f"AUC {auc:.3f}" if label is None else f"{shortened(label, 16)}, AUC {auc:.3f}"
        x, y = 1 - numbers(specificity), numbers(sensitivity)
        curves += ax.plot(x, y, color=level_color(len(curves)), gid=_CURVE, label=name)
        set_titles(ax, "ROC curve", "False positive rate (1 - specificity)", "Sensitivity")
        ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
        legend(ax, [(curve, curve.get_label()) for curve in curves])

    return figure([panel], ax)


def criterion_by_size(
    ax: Axes,
    values: pd.Series,
    label: str,
    best: int | None = None,
    errors: ArrayLike | None = None,
) -> None:
    """A criterion, indexed by size, with the size `best` marked and bars of ± `errors`."""
    set_titles(ax, f"{label} by size", "Number of variables", label)
    sizes, heights = numbers(values.index), numbers(values)
    ax.plot(sizes, heights, "o-", color=DARK, linewidth=1.2, markersize=3.5)
    if errors is not None:
        ax.vlines(sizes, heights - numbers(errors), heights + numbers(errors), POINT, zorder=1)
        note(ax, "bars: ± 1 standard error")
    if best is not None:
        chosen = sizes == best
        ax.plot(sizes[chosen], heights[chosen], "o", ms=10, mfc="none", mec=ACCENT, mew=1.8)
        note(ax, f"circle: best size, {best}")
    count_ticks(ax, 12)
