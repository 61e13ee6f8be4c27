"""Rao's score test, which asks how steeply the likelihood rises as terms are added to a fit.

It is the explained sum of squares of one more step of IRLS (Pregibon 1982).
"""

from dataclasses import replace

import numpy as np

from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.fit import Fit, solved
from linreg.fitting.likelihood import LikelihoodFit
from linreg.solve.triangle import Triangle


def score_after_refit(fit: LikelihoodFit, small: ModelData, large: ModelData) -> float:
    """At a refit to the small model's columns. As in R, an estimated theta is held."""
    assert isinstance(fit, Fit)
    held = {name: value for name, value in fit.family.parameters.items() if name != "theta_se"}
    return rao_score(replace(fit, family=replace(fit.family, parameters=held)).refit(small), large)


def rao_score(small: LikelihoodFit, large: ModelData) -> float:
    """What the large model's columns explain of the small fit's weighted working residuals."""
    assert isinstance(small, Fit)  # only a glm's conventions have this test
    row_values = small.row_values()

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        values = row_values(mine.counted())
        return theirs.counted().triangle(values.residuals, weights=values.weights)

    whole = small.data.reduce_beside(large, triangle)
    assert whole is not None  # some row of a fit has weight
    effects = solved(large, whole.factor, small.tol).effects
    return float(np.square(effects[int(small.design.intercept) :]).sum())
