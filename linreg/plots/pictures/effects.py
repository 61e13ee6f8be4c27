"""What the model says that each term does. These plots show no rows, and need only the estimates.

As in the effect displays of Fox (2003), a term's first numeric predictor runs along the axis, the
next gets a line for each of its values, and any others get a panel for each of theirs.
"""

from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, listed
from linreg.inference.combinations import combine
from linreg.inference.effects.averages import outcome
from linreg.inference.effects.terms import centred
from linreg.inference.means.grid import ReferenceGrid
from linreg.inference.means.marginal_means import Request, marginal_means
from linreg.plots.drawing.effects import Effect, effect_panels
from linreg.plots.drawing.figures import MAX_PANELS, Panel
from linreg.plots.drawing.style import percent
from linreg.plots.pictures.curves import MAX_LINES, points_along, rounded_for_legend
from linreg.plots.pictures.request import PlotRequest

MAX_LINES_TOGETHER = 7  # as many as there are colours


def effects(request: PlotRequest) -> list[Panel]:
    """The means that `emmeans` gives, on the response's own scale."""
    fit, grid = request.fit, ReferenceGrid.of(request.fit)
    sets = [grid.keys_of(term) for term in fit.design.plain_terms]
    highest = {frozenset(keys): keys for keys in sets if not any({*keys} < {*s} for s in sets)}
    chosen = [_keys_named(grid, term) for term in request.terms] or _drawable(
        grid, highest.values()
    )
    by = list(map(grid.key, request.by))
    panels = []
    for keys in chosen:
        keys = _axis_lines_panels(grid, keys, by, keep_order=bool(request.terms))
        at, names = _values(grid, keys), [grid.predictors[key].name for key in keys]
        means = marginal_means(fit, Request(names, []), at=at, type="response", level=request.level)
        found = means.as_asked(means.linear())
        others = [grid.predictors[key] for key in grid.used if key not in keys]
        remarks = [
            f"{percent(request.level)} confidence",
            *_remark("averaged over {}", [other.name for other in others if len(other) > 1]),
            *_remark("at mean {}", [other.name.strip("()") for other in others if len(other) == 1]),
        ]
        quantity = outcome(fit) if fit.family.is_binomial or fit.ratio_name else found.quantity
        values = np.array([found.estimate, found.lower, found.upper])
        title = " \N{MULTIPLICATION SIGN} ".join(names)
        if fit.class_link is not None:  # a line for each class
            names.insert(1, found.keys.columns[-1])
        effect = Effect(found.keys[names], values, keys[0] in at, title, quantity, remarks)
        panels += effect_panels(effect)
    return panels


def terms(request: PlotRequest) -> list[Panel]:
    """R's `termplot`: the columns of `predict(type="terms")`."""
    fit, design, grid = request.fit, request.fit.design, ReferenceGrid.of(request.fit)
    panels = []
    for term in _terms_named(request, grid):
        keys = _axis_lines_panels(
            grid, grid.keys_of(design.plain_terms[term]), [], keep_order=False
        )
        moved = ReferenceGrid.of(fit, at := _values(grid, keys))
        cells, columns = moved.crossed([moved.even(key) for key in keys]), design.columns_of([term])
        rows = moved.averaged(keys, [moved.even(key) for key in moved.used]).rows(cells)
        found = combine(centred(fit, term), np.c_[np.ones(len(rows)), rows[:, columns]])
        values, label = np.c_[found.values, found.intervals(request.level)].T, design.labels[term]
        effect = partial(Effect, moved.table(cells, keys), values)
        quantity, remark = f"Partial for {label}", f"{percent(request.level)} confidence"
        panels += effect_panels(effect(keys[0] in at, label, quantity, [remark], zero=True))
    return panels


def _remark(form: str, names: list[str]) -> list[str]:
    return [form.format(listed(names, 3))] if names else []


def _keys_named(grid: ReferenceGrid, term: str) -> list[str]:
    """Of a predictor, a term, or any predictors joined by : or *."""
    if term in grid.predictors:
        return [grid.key(term)]
    parts = [term] if term in grid.reads else term.replace("*", ":").split(":")
    found = (grid.reads.get(part) or [grid.key(part.strip("`"))] for part in map(str.strip, parts))
    return list(dict.fromkeys(key for keys in found for key in keys))


def _terms_named(request: PlotRequest, grid: ReferenceGrid) -> Iterator[int]:
    """A predictor's name stands for each term that it is in."""
    design = request.fit.design
    sets = [grid.keys_of(term) for term in design.plain_terms]
    if not request.terms:
        drawable = _drawable(grid, sets)
        yield from (i for i, keys in enumerate(sets) if keys in drawable)
    for term in request.terms:
        if term in design.labels:
            yield design.labels.index(term)
        elif found := [i for i, keys in enumerate(sets) if {*_keys_named(grid, term)} <= {*keys}]:
            yield from found
        else:
            raise LinregError(f"{term!r} is not a term. They are {listed(design.labels)}.")


def _drawable(grid: ReferenceGrid, sets: Any) -> list[list[str]]:
    found = [keys for keys in sets if keys and not any(_is_matrix(grid, key) for key in keys)]
    if not found:
        raise LinregError("This plot needs a predictor of one column, and the model has none.")
    return found


def _is_matrix(grid: ReferenceGrid, key: str) -> bool:
    return isinstance(grid.predictors[key].typical.mean, tuple)


def _axis_lines_panels(
    grid: ReferenceGrid, keys: list[str], by: list[str], keep_order: bool
) -> list[str]:
    """The predictors in order: one for the axis, one for the lines, and the rest for panels."""
    if matrices := [key for key in keys + by if _is_matrix(grid, key)]:
        raise LinregError(f"{matrices[0]} has several columns. Use plot('added-variable').")
    sizes = {key: len(grid.predictors[key].typical.values) for key in keys + by}
    if not keep_order:
        keys = sorted(keys, key=lambda key: (sizes[key] > 0, -sizes[key]))
    axis, *others = [key for key in keys if key not in by] or keys
    others = [key for key in by + others if key != axis]
    if not (by or keep_order):
        others.sort(key=lambda key: sizes[key] > MAX_LINES_TOGETHER)
    lines, *panels = [sizes[key] or 3 for key in others] or [1]
    if lines > MAX_LINES or prod(panels) > MAX_PANELS:
        raise LinregError(
            f"A plot of {listed([axis, *others])} would have {lines:,} lines in {prod(panels):,} "
            f"panel(s), and the limits are {MAX_LINES} and {MAX_PANELS}. Name fewer with terms=."
        )
    return [axis, *others]


def _values(grid: ReferenceGrid, keys: list[str]) -> dict[str, Any]:
    """A numeric predictor covers its range on the axis, and elsewhere takes three values."""
    at = {}
    for key in keys:
        if not (typical := grid.predictors[key].typical).values:
            ends = pd.Series([typical.least, typical.most])
            if isinstance(ends.dtype, pd.PeriodDtype):
                ends = pd.Series(pd.period_range(*ends))
            if key == keys[0] or not isinstance(typical.mean, float):
                points = list(points_along(ends))
                count = len(points)
                at[key] = points if key == keys[0] else points[count // 6 :: count // 3 or 1]
            else:
                step = min(typical.mean - typical.least, typical.most - typical.mean) * 2 / 3
                marks = pd.Series(typical.mean + step * np.arange(-1, 2))
                at[key] = list(rounded_for_legend(marks) if step else marks)
    return at
