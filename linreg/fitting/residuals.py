"""The kinds of residual."""

from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.errors import one_of
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import Family, prior_weights

KINDS = ("deviance", "pearson", "working", "response")


def residuals_of(fit: Fit, kind: str) -> Callable[[ModelMatrix], Floats]:
    """A function that gives a chunk's residuals."""
    kind, row_values = one_of("type", kind, KINDS), fit.row_values()
    family = fit.family

    def residuals(matrix: ModelMatrix) -> Floats:
        values, frame = row_values(matrix), matrix.frame
        if kind == "working":
            return values.residuals
        raw, weights = frame.y - values.mean, prior_weights(frame)
        if kind == "response":
            return raw
        if kind == "pearson" or family.name == "gaussian":
            return raw * np.sqrt(weights / family.variance(values.mean))
        return deviance_residuals(family, frame, values.mean)

    return residuals


def deviance_residuals(family: Family, frame: Frame, means: Floats) -> Floats:
    shares = prior_weights(frame) * family.unit_deviance(frame.y, means)
    return np.sign(frame.y - means) * np.sqrt(shares.clip(0))
