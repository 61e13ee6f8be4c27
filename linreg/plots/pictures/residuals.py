"""The plots of residuals and influence. As in R, a glm shows Pearson residuals, but for Q-Q."""

from functools import partial
from typing import Any

import pandas as pd

from linreg.plots import drawing
from linreg.plots.drawing import Panel
from linreg.plots.pictures.subject import Subject


def against_fitted(subject: Subject) -> list[Panel]:
    return [partial(drawing.residuals_against_fitted, **_fitted(subject), **raw_residuals(subject))]


def against_order(subject: Subject) -> list[Panel]:
    return [partial(drawing.residuals_against_order, **raw_residuals(subject))]


def autocorrelation(subject: Subject) -> list[Panel]:
    residuals = raw_residuals(subject)["residuals"]
    return [partial(drawing.autocorrelation, residuals=residuals, level=subject.level)]


def normal_qq(subject: Subject) -> list[Panel]:
    subject.fit.require_residual_df("A Q-Q plot")
    ylabel = "Std. deviance residuals" if subject.is_glm else "Standardized residuals"
    standardized = subject.labelled(subject.rows.rstandard)
    return [partial(drawing.normal_qq, standardized=standardized, ylabel=ylabel)]


def scale_location(subject: Subject) -> list[Panel]:
    return [partial(drawing.scale_location, **_fitted(subject), **_standardized(subject))]


def against_leverage(subject: Subject) -> list[Panel]:
    options, leverage, rank = _standardized(subject), subject.rows.hatvalues, subject.fit.rank
    return [partial(drawing.residuals_against_leverage, leverage=leverage, rank=rank, **options)]


def cooks_distance(subject: Subject) -> list[Panel]:
    subject.fit.require_residual_df("Cook's distance")
    return [
        partial(drawing.cooks_distance, distances=subject.labelled(subject.rows.cooks_distance))
    ]


def studentized(subject: Subject) -> list[Panel]:
    values = _studentized(subject)
    return [partial(drawing.studentized_residuals, studentized=values, **_fitted(subject))]


def influence(subject: Subject) -> list[Panel]:
    values, rows = _studentized(subject), subject.rows
    return [lambda ax: drawing.influence_bubbles(ax, rows.hatvalues, values, rows.cooks_distance)]


def raw_residuals(subject: Subject) -> dict[str, Any]:
    """The arguments that the panels of residuals share."""
    subject.fit.require_residual_df("A plot of residuals")
    linear = "Residuals" if subject.rows.values.weights is None else "Weighted residuals"
    return {
        "residuals": subject.labelled(subject.rows.pearson),
        "ylabel": "Pearson residuals" if subject.is_glm else linear,
        "robust": not subject.is_glm,
    }


def _standardized(subject: Subject) -> dict[str, Any]:
    subject.fit.require_residual_df("A plot of standardized residuals")
    return {
        "standardized": subject.labelled(subject.rows.standardized(subject.rows.pearson)),
        "ylabel": "Std. Pearson residuals" if subject.is_glm else "Standardized residuals",
        "robust": not subject.is_glm,
    }


def _studentized(subject: Subject) -> pd.Series:
    subject.fit.require_residual_df("A plot of studentized residuals", 2)
    return subject.labelled(subject.rows.rstudent)


def _fitted(subject: Subject) -> dict[str, Any]:
    xlabel = "Linear predictor" if subject.is_glm else "Fitted values"
    return {"fitted": subject.rows.values.predictor, "xlabel": xlabel}
