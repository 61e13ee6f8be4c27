"""Draw panels from arrays, labels and pandas objects.

A panel is a function of an Axes and its data. `figure` lays out panels whose data is bound:

    figure([lambda ax: normal_qq(ax, standardized), lambda ax: cooks_distance(ax, distances)])

Importing this package imports matplotlib, so the layers above import it only when they plot.
"""

from linreg.plots.drawing.curves import Curve, fitted_curves, fitted_means
from linreg.plots.drawing.estimates import (
    boxcox_profile,
    coefficient_intervals,
    confidence_ellipse,
    correlation_matrix,
)
from linreg.plots.drawing.figures import Panel, figure
from linreg.plots.drawing.influence import (
    cooks_distance,
    influence_bubbles,
    residuals_against_leverage,
    studentized_residuals,
)
from linreg.plots.drawing.residuals import (
    added_variable,
    autocorrelation,
    component_plus_residual,
    normal_qq,
    residuals_against_fitted,
    residuals_against_order,
    residuals_against_predictor,
    scale_location,
)
from linreg.plots.drawing.subsets import chosen_variables, criterion_by_size

__all__ = [
    "Curve",
    "Panel",
    "added_variable",
    "autocorrelation",
    "boxcox_profile",
    "chosen_variables",
    "coefficient_intervals",
    "component_plus_residual",
    "confidence_ellipse",
    "cooks_distance",
    "correlation_matrix",
    "criterion_by_size",
    "figure",
    "fitted_curves",
    "fitted_means",
    "influence_bubbles",
    "normal_qq",
    "residuals_against_fitted",
    "residuals_against_leverage",
    "residuals_against_order",
    "residuals_against_predictor",
    "scale_location",
    "studentized_residuals",
]
