"""Panels that find outliers and influential rows. A Series' index labels the extreme rows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from linreg.plots.drawing.points import MOST_POINTS, complete, label_extremes, largest, scatter
from linreg.plots.drawing.scales import count_ticks, numbers
from linreg.plots.drawing.style import ACCENT, GUIDE, LIMIT, NOTE, POINT, note, set_titles, varied
from linreg.plots.drawing.trends import scatter_with_trend

_MOST_STEMS = 1_000
_BUBBLES_OVER_SHADING = 30


def residuals_against_leverage(
    ax: Axes,
    leverage: ArrayLike,
    standardized: pd.Series,
    rank: int,
    *,
    ylabel: str = "Standardized residuals",
    robust: bool = True,
) -> None:
    """R's fourth panel, with the contours where Cook's distance is 0.5 and 1."""
    set_titles(ax, "Residuals vs leverage", "Leverage", ylabel)
    x, y = numbers(leverage), numbers(standardized)
    # A row that is fitted exactly has no residual. A wild one has, though its leverage rounds to 1.
    x = np.where(np.isnan(y), np.nan, np.minimum(x, np.nextafter(1, 0)))
    scatter_with_trend(ax, pd.Series(x), y, robust)
    ax.axhline(0, **GUIDE)
    label_extremes(ax, x, y, standardized.index, y**2 * x / (1 - x))
    ax.update_datalim([(0, 0)])
    ax.margins(y=0.08)
    ax.set_xlim(left=0)
    ax.locator_params(axis="x", nbins=5)
    _cook_contours(ax, rank)


def studentized_residuals(
    ax: Axes,
    fitted: ArrayLike,
    studentized: pd.Series,
    cutoff: float = 3,
    *,
    xlabel: str = "Fitted values",
) -> None:
    """Studentized residuals against fitted values, with lines at plus and minus `cutoff`."""
    set_titles(ax, "Studentized residuals", xlabel, "Studentized residuals")
    x, y = numbers(fitted), numbers(studentized)
    scatter(ax, x, y)
    ax.axhline(0, **GUIDE)
    if np.isfinite(cutoff):
        for sign in (-1, 1):
            ax.axhline(sign * cutoff, **varied(LIMIT, color=ACCENT))
        note(ax, f"{np.count_nonzero(np.abs(y) > cutoff):,} beyond ±{cutoff:.3g}")
    label_extremes(ax, x, y, studentized.index, np.abs(y))


def cooks_distance(ax: Axes, distances: pd.Series) -> None:
    """A stem for each row."""
    set_titles(ax, "Cook's distance", "Row number", "Cook's distance")
    y = numbers(distances)
    x = np.arange(1.0, len(y) + 1)
    # Stems closer than a pixel hide behind the tallest of them.
    runs = np.array_split(np.arange(len(y)), max(min(len(y), _MOST_STEMS), 1))
    rows = np.concatenate([run[largest(y[run], 1)] for run in runs])
    ax.vlines(x[rows], 0, y[rows], color=POINT, linewidth=0.9)
    label_extremes(ax, x, y, distances.index, y)
    count_ticks(ax)
    ax.margins(y=0.08)
    ax.set_ylim(bottom=0)


def influence_bubbles(
    ax: Axes, leverage: ArrayLike, studentized: pd.Series, distances: ArrayLike
) -> None:
    """car's `influencePlot`: the area of a bubble is in proportion to Cook's distance.

    The lines are at residuals of 0 and ±2, and at twice and three times the mean leverage.
    """
    set_titles(ax, "Influence", "Leverage", "Studentized residuals")
    x, y, cook = numbers(leverage), numbers(studentized), numbers(distances)
    rows = complete(x, y, cook)
    if not len(rows):
        return
    if len(rows) > MOST_POINTS:
        scatter(ax, x, y)
        rows = rows[largest(cook[rows], _BUBBLES_OVER_SHADING)]
    areas = np.maximum(400 * cook[rows] / (cook[rows].max() or 1), 2)
    ax.scatter(x[rows], y[rows], areas, facecolor=to_rgba(POINT, 0.3), edgecolor=POINT, lw=0.6)
    note(ax, "area: Cook's distance")
    ax.axhline(0, **GUIDE)
    for height, multiple in ((-2, 2), (2, 3)):
        ax.axhline(height, **LIMIT)
        if (limit := multiple * float(np.nanmean(x))) < 1:
            ax.axvline(limit, **LIMIT)
    ax.margins(0.09)
    ax.locator_params(axis="x", nbins=5)
    label_extremes(ax, x, y, studentized.index, cook, np.abs(y), x, count=2)


def _cook_contours(ax: Axes, rank: int) -> None:
    """Draw the contours that pass through the view, and leave the view as it is."""
    bottom, top = ax.set_ylim(ax.get_ylim())
    right = min(ax.get_xlim()[1], 1)
    leverage = np.linspace(0, right, 201)[1:]
    drawn = False
    for distance in (0.5, 1):
        # Cook's distance is r² h / (rank (1 - h)); solve for the residual r.
        height = np.sqrt(distance * rank * (1 - leverage) / leverage)
        for contour in (height, -height):
            if rank and bottom < contour[-1] < top:
                ax.plot(leverage, contour, **LIMIT)
                if right < 1:  # at a leverage of 1 all the contours meet
                    side = "bottom" if (distance == 1) == (contour[-1] > 0) else "top"
                    ax.text(right, contour[-1], f" {distance:g}", va=side, **NOTE)
                drawn = True
    if drawn:
        note(ax, "dashed: Cook's distance 0.5, 1")
