"""The kinds of residual."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from linreg.arrays import Floats
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.errors import one_of
from linreg.fitting.fit import RowValues
from linreg.fitting.generalized.families import Family, prior_weights

KINDS = ("deviance", "pearson", "working", "response")


class WithRowValues(Protocol):
    @property
    def family(self) -> Family: ...

    def row_values(self) -> Callable[[ModelMatrix], RowValues]: ...


def residuals_of(fit: WithRowValues, kind: str) -> Callable[[ModelMatrix], Floats]:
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
        if kind == "deviance" and family.name != "gaussian":
            return deviance_residuals(family, frame, values.predictor)
        with np.errstate(all="ignore"):
            pearson = raw / np.sqrt(family.variance(values.mean))
            if found := family.far_rows(frame.y, values.predictor):
                far = found[0]  # these must agree with the weights behind the hat values
                working, weight = family.linearized(frame.y, values.predictor, values.mean)
                pearson[far] = working[far] * np.sqrt(weight[far])
        return pearson * np.sqrt(weights)

    return residuals


@np.errstate(all="ignore")
def deviance_residuals(family: Family, frame: Frame, eta: Floats) -> Floats:
    means = family.link.inverse(eta)
    shares = prior_weights(frame) * family.deviances(frame.y, eta, means)
    return np.sign(frame.y - means) * np.sqrt(shares.clip(0))
