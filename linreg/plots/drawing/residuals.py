"""Panels of residuals: their mean, spread, independence and shape, and the rows' influence.

Residuals come as a Series, whose index labels the extreme rows.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from linreg.arrays import Floats
from linreg.labels import ResidualStyle
from linreg.plots.drawing.points import MAX_POINTS, complete, label_extremes, largest, scatter
from linreg.plots.drawing.scales import count_ticks, is_factor, numbers
from linreg.plots.drawing.style import (
    ACCENT,
    DARK,
    GUIDE,
    LIMIT,
    NOTE,
    POINT,
    TREND,
    halo,
    note,
    percent,
    set_titles,
    varied,
)
from linreg.plots.drawing.trends import scatter_with_trend

_LM = ResidualStyle()
_LINE_POINTS = 400
_MAX_STEMS = 1_000
_BUBBLES_OVER_SHADING = 30


def residuals_against_predictor(
    ax: Axes,
    predictor: pd.Series,
    residuals: pd.Series,
    style: ResidualStyle = _LM,
    what: str = "predictor",
) -> None:
    """Residuals against a named Series of numbers, dates or levels."""
    set_titles(ax, f"Residuals vs {what}", predictor.name, style.residuals)
    y = numbers(residuals)
    x = scatter_with_trend(ax, predictor, y, style.robust)
    ax.axhline(0, **GUIDE)
    label_extremes(ax, x, y, residuals.index, np.abs(y))


def residuals_against_fitted(
    ax: Axes, fitted: ArrayLike, residuals: pd.Series, style: ResidualStyle = _LM
) -> None:
    """R's first panel, where a curve shows non-linearity."""
    x = pd.Series(numbers(fitted), name=style.fitted)
    residuals_against_predictor(ax, x, residuals, style, "fitted")


def residuals_against_order(ax: Axes, residuals: pd.Series, style: ResidualStyle = _LM) -> None:
    """Residuals in the order of the rows, where runs show correlated errors."""
    x = pd.Series(np.arange(1, len(residuals) + 1), name="Row number")
    residuals_against_predictor(ax, x, residuals, style, "order")
    count_ticks(ax)


def autocorrelation(ax: Axes, residuals: ArrayLike, *, level: float = 0.95) -> None:
    """R's `acf` of the residuals that are present, with the band for independent errors."""
    set_titles(ax, "Residual autocorrelation", "Lag", "Autocorrelation")
    count_ticks(ax, 8)
    values = numbers(residuals)
    values = values[complete(values)]
    count = len(values)
    if count < 2 or np.ptp(values) == 0:
        note(ax, "the residuals do not vary")
        return
    values = (values - values.mean()) / np.ptp(values)
    lags = np.arange(min(int(10 * np.log10(count)), count - 1) + 1)
    products = np.array([values[lag:] @ values[: count - lag] for lag in lags])
    # Lag 0 is always 1, and would flatten the rest.
    lags, correlations = lags[1:], products[1:] / products[0]
    ax.vlines(lags, 0, correlations, color=DARK, linewidth=1.2)
    ax.plot(lags, correlations, "o", color=DARK, markersize=3)
    ax.axhline(0, **varied(GUIDE, linestyle="-"))
    for sign in (-1, 1):
        ax.axhline(sign * ndtri((1 + level) / 2) / np.sqrt(count), **LIMIT)
    note(ax, f"dashed: {percent(level)} band")


def normal_qq(
    ax: Axes,
    standardized: pd.Series,
    style: ResidualStyle = _LM,
    envelope: str | Floats | None = None,
    level: float = 0.95,
) -> None:
    """R's second panel, with the line through the quartiles.

    `envelope` is "normal", for one around that line, or the two bounds of each sorted residual.
    """
    set_titles(ax, "Normal Q-Q", "Theoretical quantiles", style.qq)
    y = numbers(standardized)
    rows = complete(y)
    count = len(rows)
    shift = 3 / 8 if count <= 10 else 1 / 2  # the plotting positions of R's ppoints
    x = np.full(len(y), np.nan)
    x[rows[np.argsort(y[rows])]] = ndtri((np.arange(count) + 1 - shift) / (count + 1 - 2 * shift))
    scatter(ax, x, y)
    if count > 1:
        lower, upper = np.quantile(y[rows], [0.25, 0.75])
        centre, spread = (lower + upper) / 2, (upper - lower) / (2 * ndtri(0.75))
        across = np.sort(x[rows])
        ax.plot(across[[0, -1]], centre + spread * across[[0, -1]], **varied(TREND, linewidth=1.1))
        if envelope is not None:
            k = np.unique(np.searchsorted(across, np.linspace(across[0], across[-1], _LINE_POINTS)))
            if isinstance(envelope, str):  # the normal cdf of the k-th smallest value is a beta
                shares = betaincinv(k + 1, count - k, [[(1 - level) / 2], [(1 + level) / 2]])
                ends, origin = centre + spread * ndtri(shares), ""
            else:
                ends, origin = envelope[:, k], ", simulated from the fit"
            ax.fill_between(across[k], *ends, color=ACCENT, alpha=0.13, linewidth=0, zorder=0)
            note(ax, f"{percent(level)} pointwise envelope{origin}")
    label_extremes(ax, x, y, standardized.index, np.abs(y))


def residuals_by_level(
    ax: Axes, levels: pd.Series, standardized: pd.Series, style: ResidualStyle = _LM
) -> None:
    """R's fourth panel where all rows have the same leverage."""
    residuals_against_predictor(
        ax, levels, standardized, style._replace(residuals=style.standardized), "factor levels"
    )
    note(ax, "the leverage is constant")


def scale_location(
    ax: Axes, fitted: ArrayLike, standardized: pd.Series, style: ResidualStyle = _LM
) -> None:
    """R's third panel, where a slope shows non-constant variance."""
    set_titles(ax, "Scale-location", style.fitted, f"√|{style.standardized}|")
    y = np.sqrt(np.abs(numbers(standardized)))
    x = scatter_with_trend(ax, pd.Series(numbers(fitted)), y, style.robust)
    label_extremes(ax, x, y, standardized.index, y)
    ax.set_ylim(bottom=0)


def added_variable(ax: Axes, column: pd.Series, response: pd.Series, slope: float) -> None:
    """What the other columns leave of the response, against what they leave of one column.

    Both Series are named, and `slope` is the column's coefficient. As in car, the labels go to
    the two largest residuals and the two largest partial leverages.
    """
    set_titles(ax, "Added variable", f"{column.name} | others", f"{response.name} | others")
    x, y = numbers(column), numbers(response)
    scatter(ax, x, y)
    rows = complete(x, y)
    if len(rows) and np.isfinite(slope):
        ends = np.array([x[rows].min(), x[rows].max()])
        ax.plot(ends, slope * ends, **TREND)
        label_extremes(ax, x, y, response.index, np.abs(y - slope * x), np.abs(x), count=2)


def component_plus_residual(
    ax: Axes,
    predictor: pd.Series,
    component: ArrayLike,
    residuals: pd.Series,
    style: ResidualStyle = _LM,
) -> None:
    """Partial residuals against a named predictor; `component` is its term's share of the fit.

    The term has the right form when the smoother follows the dashed component.
    """
    set_titles(ax, "Component + residual", predictor.name, "Component + residual")
    part, errors = numbers(component), numbers(residuals)
    x = scatter_with_trend(ax, predictor, part + errors, style.robust)
    if not is_factor(predictor):
        rows = complete(x, part)
        rows = rows[np.argsort(x[rows])]
        if len(rows) > _LINE_POINTS:
            targets = np.linspace(x[rows[0]], x[rows[-1]], _LINE_POINTS)
            rows = rows[np.searchsorted(x[rows], targets)]
        dashes = varied(LIMIT, color="black", linewidth=1.2)
        ax.plot(x[rows], part[rows], **dashes, path_effects=halo(1.2))
        note(ax, "dashed: the fitted term")
    label_extremes(ax, x, part + errors, residuals.index, np.abs(errors))


def residuals_against_leverage(
    ax: Axes, leverage: ArrayLike, standardized: pd.Series, rank: int, style: ResidualStyle = _LM
) -> None:
    """R's fourth panel, with the contours where Cook's distance is 0.5 and 1."""
    set_titles(ax, "Residuals vs leverage", "Leverage", style.standardized)
    x, y = numbers(leverage), numbers(standardized)
    # A row that is fitted exactly has no residual. An outlier has, though its leverage rounds to 1.
    x = np.where(np.isnan(y), np.nan, np.minimum(x, np.nextafter(1, 0)))
    scatter_with_trend(ax, pd.Series(x), y, style.robust)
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
    style: ResidualStyle = _LM,
) -> None:
    """Studentized residuals against fitted values, with lines at plus and minus `cutoff`."""
    set_titles(ax, "Studentized residuals", style.fitted, "Studentized residuals")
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
    runs = np.array_split(np.arange(len(y)), max(min(len(y), _MAX_STEMS), 1))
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
    if len(rows) > MAX_POINTS:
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
