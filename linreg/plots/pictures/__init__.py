"""Work out what each kind of plot shows of a fit, and hand that to the panels in `drawing`.

A kind of plot is a function from a `PlotRequest` to a list of panels, with an entry below.
`plot("qq")` calls `residuals.normal_qq`, which binds the standardized residuals to
the panel of that name in `drawing/residuals.py`. `figure` then gives each panel its axes.
"""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.errors import LinregError, fraction, listed, one_of
from linreg.plots.drawing.figures import Panel, figure
from linreg.plots.pictures import curves, effects, estimates, residuals
from linreg.plots.pictures.request import PlotRequest

Kind = Callable[[PlotRequest], list[Panel]]

OF_ROWS: dict[str, Kind] = {
    "residuals": residuals.against_fitted,  # the first five are in the order of R's numbers
    "qq": residuals.normal_qq,
    "scale-location": residuals.scale_location,
    "cooks": residuals.cooks_distance,
    "leverage": residuals.against_leverage,
    "order": residuals.against_order,
    "acf": residuals.autocorrelation,
    "studentized": residuals.studentized,
    "influence": residuals.influence,
}
OF_TERMS: dict[str, Kind] = {
    "predictor": residuals.against_predictors,
    "added-variable": residuals.added_variables,
    "component": residuals.components,
    "fit": curves.fitted_curves,
    "effects": effects.effects,
    "terms": effects.terms,
    "coefficients": estimates.intervals,
    "ellipse": estimates.ellipse,
    "correlation": estimates.correlations,
}
OF_REGRESSIONS = OF_ROWS | OF_TERMS
OF_ESTIMATES = {name: OF_TERMS[name] for name in ("effects", "terms", "coefficients", "ellipse")}


def picture(
    known: dict[str, Kind], fit: Any, which: Any, terms: Any, by: Any, level: float, ax: Axes | None
) -> Figure:
    """`known` has the plots that this kind of model has."""
    kinds = [_kind(name, known) for name in _several(which)]
    if terms is not None and OF_TERMS.keys().isdisjoint(kinds):
        raise LinregError(f"terms goes with these plots: {listed(map(repr, OF_TERMS))}.")
    if by is not None and {"fit", "effects"}.isdisjoint(kinds):
        raise LinregError(
            "by goes with the plot of the fit or of effects, as in plot('fit', 'x', by='g')."
        )
    named = [] if terms is None else list(map(str, _several(terms)))
    request = PlotRequest(fit, named, by, fraction("level", level))
    return figure([panel for kind in kinds for panel in known[kind](request)], ax)


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _kind(name: Any, known: dict[str, Kind]) -> str:
    if isinstance(name, Integral) and 1 <= int(name) <= 5:
        name = list(OF_ROWS)[int(name) - 1]
    return one_of("which", name.replace("_", "-") if isinstance(name, str) else name, known)
