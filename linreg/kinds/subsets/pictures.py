"""The panels that show a subset search."""

from functools import partial
from typing import Any

from linreg.errors import one_of
from linreg.kinds.subsets import drawing
from linreg.kinds.subsets.criteria import LARGER_IS_BETTER, TITLES, Criteria, SubsetsSummary
from linreg.kinds.subsets.search import Search, cross_validate_search
from linreg.plots.drawing.figures import figure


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
    return partial(drawing.criterion_by_size, values=values, label=TITLES[name], best=best)


def _cv_error(search: Search) -> Any:
    result = cross_validate_search(search, folds=10, seed=0)
    best = int(result.error.idxmin())
    return lambda ax: drawing.criterion_by_size(ax, result.error, "CV error", best, result.se)


def _variables(search: Search, scale: str) -> Any:
    return partial(
        drawing.chosen_variables,
        which=SubsetsSummary(search).which,
        values=Criteria(search).named(scale),
        label=TITLES[scale],
        larger_is_better=scale in LARGER_IS_BETTER,
    )
