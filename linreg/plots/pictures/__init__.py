"""The named plots of a fit. Each is a function from a `PlotRequest` to a list of panels.

A kind of model passes `picture` a table of its own, such as OF_ESTIMATES | {"ranef": caterpillar}.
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

Plot = Callable[[PlotRequest], list[Panel]]

OF_ROWS: dict[str, Plot] = {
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
OF_TERMS: dict[str, Plot] = {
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
# These ask nothing of a fit but its estimates, and these nothing but its fitted values.
OF_ESTIMATES = {name: OF_TERMS[name] for name in ("effects", "terms", "coefficients", "ellipse")}
OF_RESIDUALS = {
    name: OF_REGRESSIONS[name]
    for name in ("residuals", "qq", "scale-location", "order", "acf", "predictor")
}


def picture(
    known: dict[str, Plot],
    fit: Any,
    which: Any,
    terms: Any,
    by: Any,
    level: float,
    ax: Axes | None,
    exponentiate: bool = False,
    interval: str = "prediction",
) -> Figure:
    """`known` has the plots that this kind of model has."""
    chosen = [_plot_name(name, known) for name in _several(which)]
    if terms is not None and {*chosen} <= OF_ROWS.keys():
        raise LinregError(f"terms goes with these plots: {listed(map(repr, OF_TERMS))}.")
    if by is not None and {*chosen} <= OF_REGRESSIONS.keys() - {"fit", "effects"}:
        raise LinregError(
            "by goes with the plot of the fit or of effects, as in plot('fit', 'x', by='g')."
        )
    if exponentiate and "coefficients" not in chosen:
        raise LinregError("exponentiate goes with plot('coefficients').")
    named = [] if terms is None else list(map(str, _several(terms)))
    groups = [] if by is None else list(dict.fromkeys(map(str, _several(by))))
    interval = one_of("interval", interval, ("prediction", "confidence"))
    if interval != "prediction" and "fit" not in chosen:
        raise LinregError("interval goes with plot('fit').")
    request = PlotRequest(fit, named, groups, fraction("level", level), exponentiate, interval)
    return figure([panel for name in chosen for panel in known[name](request)], ax)


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _plot_name(name: Any, known: dict[str, Plot]) -> str:
    if isinstance(name, Integral) and 1 <= int(name) <= 5:
        name = list(OF_ROWS)[int(name) - 1]
    return one_of("which", name.replace("_", "-") if isinstance(name, str) else name, known)
