"""The plots of a mixed model's groups: their effects, and a line for each."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from linreg.arrays import Floats, crossed
from linreg.errors import LinregError, listed
from linreg.inference.distributions import critical_value
from linreg.kinds.mixed.prediction import mixed_predictions
from linreg.kinds.mixed.terms import RandomTerm, group_labels
from linreg.plots.drawing import curves, scales, style
from linreg.plots.drawing.figures import Panel, make_room
from linreg.plots.pictures import OF_ESTIMATES, OF_RESIDUALS
from linreg.plots.pictures.curves import points_along
from linreg.plots.pictures.request import PlotRequest, named

MAX_NAMED_GROUPS = 40
MAX_LINES = 100
MAX_COLORS = 7


def caterpillars(request: PlotRequest) -> list[Panel]:
    fit, z = request.fit, critical_value(request.level, np.inf)
    groupings = request.chosen("grouping", fit.group_counts, list(fit.group_counts))
    panels: list[Panel] = []
    for own, variances in zip(fit.effects, fit.conditional_variances(), strict=True):
        if (grouping := own.term.grouping) in groupings:
            labels = pd.Index(group_labels(fit.design, grouping), name=grouping)
            for j, name in enumerate(own.term.names):
                modes, reach = pd.Series(own.modes[:, j], labels, name=name), variances[:, j, j]
                panels.append(partial(_caterpillar, modes, z * np.sqrt(reach), request.level))
    return panels


def _caterpillar(modes: pd.Series, reach: Floats, level: float, ax: Axes) -> None:
    """Too many groups to name go by their normal quantiles, so normal effects lie on a line."""
    order, count = modes.to_numpy().argsort()[::-1], len(modes)
    values, reach, is_named = modes.to_numpy()[order], reach[order], count <= MAX_NAMED_GROUPS
    places = np.arange(count) if is_named else -ndtri((np.arange(count) + 0.5) / count)
    title = style.shortened(f"{modes.name} | {modes.index.name}", 44)
    style.set_titles(ax, title, "Effect", modes.index.name if is_named else "Normal quantile")
    ax.axvline(0, **style.LIMIT)
    ax.hlines(places, values - reach, values + reach, color=style.PALE, linewidth=1 + is_named)
    ax.plot(values, places, "o", color=style.DARK, markersize=4 if is_named else 2)
    style.note(ax, f"{style.percent(level)} intervals, given the estimates")
    if is_named:
        make_room(ax, height=1 + 0.15 * count)
        scales.name_ticks(ax.yaxis, modes.index[order])


def group_lines(request: PlotRequest) -> list[Panel]:
    """By default along a predictor with a random slope, and in a colour for each level of `by`."""
    fit, names, typical = request.fit, request.predictors, request.typical
    given = [named(by, "predictor or grouping", [*names, *fit.group_counts]) for by in request.by]
    if len({*given} - {*fit.group_counts}) > 1 or len({*given} - {*names}) > 1:
        raise LinregError(
            "Here by takes one grouping, for the lines, and one factor, for their colours. "
            "For several factors, use plot('effects')."
        )
    columns_of = fit.spec.scope.columns_of
    slopes = {term: columns_of((term.part.columns,)) for term in fit.terms}
    sloped = {name for own in slopes.values() for name in own}
    # Along a predictor that is constant in each group, the lines would be points.
    coarsest = min(fit.terms, key=lambda t: (t.grouping not in given, t.n_groups))
    codes = coarsest.codes(request.matrix)
    flat = {n for n in {*names} - sloped if request.column(n).groupby(codes).nunique().max() == 1}
    usual = sorted(
        names, key=lambda n: (n in given, n in flat, typical[n].is_factor, n not in sloped)
    )
    few = [n for n in names if typical[n].is_factor and len(typical[n].values) <= MAX_COLORS]
    panels = []
    for x in request.chosen("predictor", names, usual[:1]):
        term = max(fit.terms, key=lambda t: (t.grouping in given, x in slopes[t], -t.n_groups))
        color = next((n for n in ([by for by in given if by in names] or few) if n != x), None)
        panels.append(_lines_panel(request, term, x, color))
    return panels


def _lines_panel(request: PlotRequest, term: RandomTerm, x: str, color: Any) -> Panel:
    fit, codes = request.fit, term.codes(request.matrix)
    names = [*request.typical, *fit.spec.scope.columns_of([t.part.groups for t in fit.terms])]
    rows = pd.DataFrame({name: request.column(name) for name in names})
    along = rows[x] = request.column_as_modelled(x)
    colors = color and request.column_as_modelled(color).astype("category")
    shades = np.zeros(len(rows), int) if color is None else colors.cat.codes.to_numpy()
    # A line has the effects of all the groups that it lies within.
    cells, firsts = crossed([codes, shades], len(codes))
    groups = {t.text: t.codes(request.matrix) for t in fit.terms}
    within = " + ".join(text for text, own in groups.items() if (own == own[firsts[cells]]).all())

    def traced(sets: Any, re_form: str, interval: str | None = None) -> Iterator[Any]:
        """A curve for each set of rows, with the other columns at values that are typical of it."""
        grids = [(key, points_along(own[x]), own) for key, own in sets]
        new = [pd.DataFrame({n: _typical(own[n]) for n in own} | {x: at}) for _, at, own in grids]
        options = interval, request.level, False, None, "response"
        values = mixed_predictions(fit, pd.concat(new, ignore_index=True), re_form, True, *options)
        for key, points, _ in grids:
            yield key, points, values.iloc[: len(points)]
            values = values.iloc[len(points) :]

    means = []
    for shade, points, band in traced(rows.groupby(shades), "~0", "confidence"):
        level = color and colors.cat.categories[shade]
        means.append(curves.Curve(points, band["fit"], (band["lwr"], band["upr"]), None, level))
    is_drawn = codes % -(-term.n_groups // MAX_LINES) == 0
    by_line = rows[is_drawn].groupby([codes[is_drawn], shades[is_drawn]])
    lines = list(traced(by_line, f"~ {within}"))
    y = pd.Series(request.matrix.frame.y, name=str(fit.spec.formula.response))

    def panel(ax: Axes) -> None:
        is_factor = scales.is_factor(along)
        draw = curves.fitted_means if is_factor else curves.fitted_curves
        draw(ax, along, y, means, colors, level=request.level)
        for (_, shade), points, values in lines:
            if is_factor:  # beside the others of its colour, as `fitted_means` places them
                places = pd.Index(along.dropna().sort_values().unique()).get_indexer(points)
                points = places + 0.8 * (shade + 0.5) / len(means) - 0.4
            tone = style.level_color(shade) if color else style.GREY
            ax.plot(scales.numbers(points), values, color=tone, linewidth=0.6, alpha=0.55)
        count = "each" if is_drawn.all() else f"{len(np.unique(codes[is_drawn]))} groups of"
        style.note(ax, f"a thin line for {count} {style.shortened(term.grouping)}")
        if held := [name for name in request.typical if name not in (x, color)]:
            style.note(ax, f"at typical {listed(held, 3)}")

    return panel


def _typical(column: pd.Series) -> Any:
    return column.mode().iloc[0] if scales.is_factor(column) else column.quantile(0.5, "lower")


OF_MIXED = OF_ESTIMATES | OF_RESIDUALS | {"ranef": caterpillars, "fit": group_lines}
