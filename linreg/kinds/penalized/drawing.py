"""Panels for a ridge or lasso path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from linreg.arrays import Floats, Integers
from linreg.plots.drawing.scales import numbers
from linreg.plots.drawing.style import (
    ACCENT,
    DARK,
    GREY,
    GUIDE,
    PALE,
    legend,
    level_color,
    note,
    set_titles,
)

MAX_NAMED = 7


def coefficient_paths(
    ax: Axes, slopes: pd.DataFrame, places: Floats, xlabel: str, sizes: Integers
) -> None:
    """A line for each row of `slopes`. The first to enter are named, or in ridge the largest."""
    set_titles(ax, "Coefficients along the path", xlabel, "Coefficient")
    ax.axhline(0, **GUIDE)
    values, marker = slopes.to_numpy(), "o" if len(places) == 1 else ""
    reach = np.abs(values).max(axis=1)
    entries = np.where(reach > 0, (values != 0).argmax(axis=1), len(places))
    order = np.lexsort([-reach, entries])[: np.count_nonzero(reach)]
    named, others = order[:MAX_NAMED], order[MAX_NAMED:]
    if len(others):  # one line with gaps is far quicker to draw than thousands
        heights = np.pad(values[others], ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        across = np.tile(np.append(places, np.nan), len(others))
        ax.plot(across, heights, color=GREY, alpha=0.5, linewidth=0.7, marker=marker)
    lines = [
        (ax.plot(places, values[row], color=level_color(k), marker=marker)[0], slopes.index[row])
        for k, row in enumerate(named)
    ]
    if lines:
        title = f"Largest {len(named)} of {len(order):,}" if len(others) else None
        if np.ptp(entries[order]):
            title = (
                f"First {len(named)} of {len(order):,} to enter" if title else "In order of entry"
            )
        legend(ax, lines, title)
    _count_nonzero(ax, places, sizes)


def error_by_lambda(
    ax: Axes, error: pd.Series, se: pd.Series, label: str, marked: dict[str, float], sizes: Integers
) -> None:
    """The error, indexed by lambda, with bars and with a line at each of the `marked` lambdas."""
    set_titles(ax, "Cross-validated error", "log(λ)", label)
    places, heights = log_lambdas(numbers(error.index)), numbers(error)
    ax.vlines(places, heights - numbers(se), heights + numbers(se), PALE, linewidth=1)
    ax.plot(places, heights, "o", color=DARK, markersize=2.5)
    lines = [
        (ax.axvline(place, color=ACCENT, linewidth=1, linestyle=dashes), f"{name} = {value:.4g}")
        for (name, value), place, dashes in zip(
            marked.items(), log_lambdas(np.array([*marked.values()])), ("-", "--"), strict=True
        )
    ]
    legend(ax, lines)
    note(ax, "bars: ± 1 standard error")
    _count_nonzero(ax, places, sizes)


def log_lambdas(lambdas: Floats) -> Floats:
    """A lambda of 0 has no place on the axis."""
    return np.log(np.where(lambdas > 0, lambdas, np.nan))


def _count_nonzero(ax: Axes, places: Floats, sizes: Integers) -> None:
    if len(shown := np.flatnonzero(np.isfinite(places))):
        even = np.linspace(places[shown].min(), places[shown].max(), 8)
        nearest = np.unique(shown[np.abs(places[shown] - even[:, None]).argmin(axis=1)])
        top = ax.secondary_xaxis("top")
        top.set_ticks(places[nearest], [str(size) for size in sizes[nearest]])
        top.tick_params(color=GREY, labelcolor=GREY, labelsize=8)
        top.spines[:].set_color(GREY)
        note(ax, "top: nonzero coefficients")
