"""Panels for a search over subsets of the predictors."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from linreg.errors import LinregError, one_of
from linreg.kinds.subsets.criteria import LARGER_IS_BETTER, TITLES, Criteria, SubsetsSummary
from linreg.kinds.subsets.search import Search, cross_validate_search
from linreg.plots.drawing.curves import criterion_by_size
from linreg.plots.drawing.figures import figure, make_room
from linreg.plots.drawing.scales import name_ticks, numbers
from linreg.plots.drawing.style import DARK, PALE, set_titles


def chosen_variables(
    ax: Axes, which: pd.DataFrame, values: ArrayLike, label: str, *, larger_is_better: bool = False
) -> None:
    """leaps' picture: a row for each model, the best on top, filled where it has the variable.

    `which` has a row of booleans for each of the criterion's `values`.
    """
    if which.empty:
        raise LinregError("There are no models to draw. Search over at least one variable.")
    set_titles(ax, "Chosen variables", ylabel=label)
    models, variables = which.shape
    make_room(ax, min(1.2 + 0.2 * variables, 16), min(1.8 + 0.17 * models, 14))
    scores = numbers(values)
    order = np.argsort(-scores if larger_is_better else scores, kind="stable")
    # Shade by rank, since one bad model would leave all the others equally dark.
    ranks = np.broadcast_to(np.arange(models)[:, None], which.shape)
    cells = np.ma.masked_where(~which.to_numpy(dtype=bool)[order], ranks)
    ax.pcolormesh(
        np.arange(variables + 1) - 0.5,
        np.arange(models + 1) - 0.5,
        cells,
        cmap=LinearSegmentedColormap.from_list("rank", [DARK, PALE]),
        vmin=0,
        vmax=max(models - 1, 1),
        edgecolor="white",
        linewidth=0.5 if max(which.shape) <= 100 else 0,
    )
    ax.grid(False)
    name_ticks(ax.xaxis, which.columns)
    name_ticks(ax.yaxis, _rounded(scores[order]))


def _rounded(scores: ArrayLike) -> list[str]:
    """The scores, all to the decimal place that gives their range three digits."""
    series = pd.Series(scores)
    spread = series.max() - series.min()
    if not spread > 0:
        return [f"{score:.4g}" for score in series]
    decimals = max(2 - int(np.floor(np.log10(spread))), 0)
    return [f"{score:z,.{decimals}f}" for score in series]


def picture(search: Search, which: str | None, scale: str, ax: Any) -> Any:
    if which is None:
        panels = [_by_size(search, name) for name in ("rss", "adjr2", "cp", "bic")]
    elif (which := one_of("which", which, [*TITLES, "cv", "variables"])) == "cv":
        panels = [_cv_error(search)]
    elif which == "variables":
        panels = [_variables(search, _scale(scale))]
    else:
        panels = [_by_size(search, which)]
    return figure(panels, ax)


def _scale(name: str) -> str:
    """leaps' plot says "r2" for what its summary calls "rsq"."""
    name = one_of("scale", name, [*TITLES, "r2"])
    return "rsq" if name == "r2" else name


def _by_size(search: Search, name: str) -> Any:
    criteria = Criteria(search)
    values = criteria.named(name).groupby(level=0).agg("max" if name in LARGER_IS_BETTER else "min")
    has_best = name not in ("rss", "rsq") and values.notna().any()
    best = criteria.best_size(name) if has_best else None
    return partial(criterion_by_size, values=values, label=TITLES[name], best=best)


def _cv_error(search: Search) -> Any:
    result = cross_validate_search(search, folds=10, seed=0)
    best = int(result.error.idxmin())
    return lambda ax: criterion_by_size(ax, result.error, "CV error", best, result.se)


def _variables(search: Search, scale: str) -> Any:
    return partial(
        chosen_variables,
        which=SubsetsSummary(search).which,
        values=Criteria(search).named(scale),
        label=TITLES[scale],
        larger_is_better=scale in LARGER_IS_BETTER,
    )
