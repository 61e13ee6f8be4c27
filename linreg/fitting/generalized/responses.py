"""Which responses a family accepts."""

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.variables import Factor, Variable
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.linear import require_numeric


def check_response(family: Family, matrix: ModelMatrix) -> None:
    response, frame = matrix.design.response, matrix.frame
    assert response is not None
    if family.is_binomial:
        _require_two_outcomes(response, frame)
    else:
        require_numeric(response, "For two classes, use family='binomial'.")
    outside, wanted = _outside_range(family, frame.y)
    if outside.any():
        row = outside.argmax()
        raise LinregError(
            f"For the {family.name} family with the {family.link.name} link, {response.label} must "
            f"be {wanted}, but row {frame.rows.index[row]} has {frame.y[row]:g}. Recode it, or "
            "choose another family."
        )


def require_positive_somewhere(family: Family, data: ModelData) -> None:
    if family.least_mean == 0 and not data.reduce(lambda m: int((m.counted().frame.y > 0).sum())):
        raise LinregError(
            f"The {family.link.name} link gives positive means, but no value of "
            f"{data.spec.formula.response} is positive. Change its sign, or choose another link."
        )


def fractional_counts(family: Family, frame: Frame) -> int:
    """The number of rows whose count is not whole, where the family needs it to be."""
    if family.loglik is None or not family.reaches_bounds:
        return 0
    counts = frame.y * prior_weights(frame) if family.is_binomial else frame.y
    return int((np.abs(counts - counts.round()) > 1e-3).sum())


def _require_two_outcomes(response: Variable, frame: Frame) -> None:
    if isinstance(response, Factor) and len(response.levels) != 2:
        raise LinregError(
            f"A binomial response needs two levels, but {response.label} has "
            f"{len(response.levels)}: {listed(map(repr, response.levels))}. Name the event, as in "
            f"I({response.label} == {response.levels[-1]!r}) ~ ..."
        )
    if frame.y.ndim > 1:
        raise LinregError(
            f"{response.label} must have two columns, the successes and the failures."
        )


def _outside_range(family: Family, y: Floats) -> tuple[Mask, str]:
    """The rows that are out of range, and the range in words."""
    if family.is_binomial:
        return (y < 0) | (y > 1), "between 0 and 1"
    if family.reaches_bounds:
        return y < 0, "zero or more"
    if family.bounds[0] < 0:  # its link limits the means, not the responses
        return np.zeros(0, bool), "a number"
    return y <= 0, "positive"
