"""Panels that show estimates with their uncertainty, and the correlations that widen it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from linreg.errors import LinregError, listed
from linreg.plots.drawing.figures import make_room
from linreg.plots.drawing.scales import name_ticks, numbers
from linreg.plots.drawing.style import (
    ACCENT,
    DARK,
    GUIDE,
    LIMIT,
    NOTE,
    POINT,
    note,
    percent,
    set_titles,
)


def coefficient_intervals(
    ax: Axes, estimates: pd.Series, intervals: ArrayLike, *, level: float = 0.95
) -> None:
    """A line for each coefficient. `intervals` has a (lower, upper) row each, as from `confint`."""
    set_titles(ax, "Coefficients", f"Estimate and {percent(level)} interval")
    make_room(ax, height=min(1 + 0.17 * len(estimates), 20))
    values, places = numbers(estimates), np.arange(len(estimates))
    lower, upper = map(numbers, np.asarray(intervals).reshape(-1, 2).T)
    ax.axvline(0, **LIMIT)
    ax.hlines(places, lower, upper, color=POINT, linewidth=2)
    ax.plot(values, places, "o", color=DARK, markersize=4.5)
    for place in places[np.isnan(values)]:
        ax.text(
            0.01, place, "not estimable", transform=ax.get_yaxis_transform(), va="center", **NOTE
        )
    name_ticks(ax.yaxis, estimates.index)


def confidence_ellipse(
    ax: Axes,
    centre: pd.Series,
    covariance: ArrayLike,
    radius: float,
    intervals: ArrayLike,
    *,
    level: float = 0.95,
) -> None:
    """The joint region of the two coefficients in `centre`, and their separate intervals.

    The region holds each b with (b - centre)' inverse(covariance) (b - centre) <= radius².
    """
    middle, spread = numbers(centre), np.asarray(covariance, dtype=float)
    if not (np.isfinite(middle).all() and np.isfinite(spread).all() and np.isfinite(radius)):
        raise LinregError(
            f"The ellipse of {listed(centre.index)} needs finite estimates and standard errors. "
            "Choose coefficients that are not aliased, in a fit with residual degrees of freedom."
        )
    set_titles(ax, f"Joint {percent(level)} confidence region", *centre.index)
    # Two cosines that are out of phase by arccos(correlation) trace the ellipse. Unlike a
    # factorization, this holds when the covariance is singular or its scales are far apart.
    errors = np.sqrt(np.maximum(np.diag(spread), 0))
    phase = np.arccos(np.clip(spread[0, 1] / (errors.prod() or 1), -1, 1))
    angles = np.linspace(0, 2 * np.pi, 241)[:, None] + np.array([0, phase])
    outline = middle + radius * errors * np.cos(angles)
    ax.fill(*outline.T, facecolor=to_rgba(POINT, 0.25), edgecolor=DARK, linewidth=1.3)
    ax.plot(*middle, "o", color=DARK, markersize=5)
    for draw, ends in zip((ax.axvline, ax.axhline), np.asarray(intervals), strict=True):
        for end in filter(np.isfinite, ends):
            draw(end, **LIMIT)
    note(ax, "dashed: separate intervals")


def boxcox_profile(
    ax: Axes,
    lambdas: ArrayLike,
    loglik: ArrayLike,
    best: float,
    interval: Sequence[float],
    *,
    level: float = 0.95,
) -> None:
    """The profile log-likelihood, with its best lambda and the interval around that."""
    set_titles(ax, "Box-Cox profile", "λ", "Log-likelihood")
    x = numbers(lambdas)
    order = np.argsort(x)
    ax.plot(x[order], numbers(loglik)[order], color=DARK, linewidth=1.6)
    if not np.isfinite(best):
        return
    ax.axvline(best, color=ACCENT, linewidth=1.2)
    # An end that the profile does not reach lies somewhere past the edge of the grid.
    ends = numbers(interval)
    lower, upper = np.where(np.isnan(ends), [np.nanmin(x), np.nanmax(x)], ends)
    ax.axvspan(lower, upper, color=ACCENT, alpha=0.15, linewidth=0)
    for end in filter(np.isfinite, ends):
        ax.axvline(end, **GUIDE)
    first, last = ("?" if np.isnan(end) else f"{end:.3g}" for end in ends)
    note(ax, f"λ = {best:.3g}, {percent(level)} interval {first} to {last}")


def correlation_matrix(ax: Axes, correlations: pd.DataFrame) -> None:
    """A shaded cell for each pair, with its number where that fits. NaN is grey."""
    count = len(correlations)
    if not count:
        raise LinregError("There are no predictors to correlate. Add a term to the formula.")
    set_titles(ax, "Correlation of the predictors")
    side = float(np.interp(count, [5, 15, 50, 100], [4.4, 7, 9, 12.5]))
    inches = min(make_room(ax, side + 1, side))
    values = np.ma.masked_invalid(correlations.to_numpy(dtype=float))
    colors = colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")
    image = ax.imshow(values, cmap=colors, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ticks = [-1, -0.5, 0, 0.5, 1]
    bar = ax.figure.colorbar(
        image, ax=ax, ticks=ticks, shrink=0.6, aspect=25, fraction=0.04, pad=0.02
    )
    bar.ax.tick_params(labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.tick_params(length=0)
    name_ticks(ax.xaxis, correlations.columns)
    name_ticks(ax.yaxis, correlations.index)

    size = min(72 * inches / count / 3.4, 10)
    if size < 6:
        return
    for row, column in np.argwhere(~np.ma.getmaskarray(values)):
        value = values[row, column]
        color = "white" if abs(value) > 0.6 else "black"
        text = f"{value:z.2f}"
        ax.text(column, row, text, ha="center", va="center", size=size, c=color, in_layout=False)
