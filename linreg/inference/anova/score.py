"""Rao's score test, which asks how steeply the likelihood rises as terms are added to a fit."""

import numpy as np

from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.fit import Fit, solved
from linreg.solve.triangle import Triangle


def rao_score(small: Fit, large: ModelData) -> float:
    """What the large model's columns explain of the small fit's weighted working residuals."""
    row_values = small.row_values()

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        values = row_values(mine.counted())
        return theirs.counted().triangle(values.residuals, weights=values.weights)

    whole = small.data.reduce_beside(large, triangle)
    assert whole is not None  # some row of a fit has weight
    effects = solved(large, whole.factor, small.tol).effects
    return float(np.square(effects[int(small.design.intercept) :]).sum())
