"""Fits that start from a nearby one: that of a sample, of other rows or of other terms.

The nearby fit gives a start and a guess at X'WX, from which BFGS takes cheap steps. Each function
here gives None where that goes badly, and the fit is then made in R's way.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf, sqrt

import numpy as np

from linreg.arrays import Floats, times
from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.bfgs import ROUNDING, Descent, descend_together, nearby_deviances
from linreg.fitting.fit import solved
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import STILL, Control, Iterated, promised_fall
from linreg.fitting.generalized.working import (
    deviance_at,
    evaluator,
    largest_move,
    means_at,
    out_of_range,
    working_triangle,
    working_values,
)
from linreg.fitting.likelihood import Criterion
from linreg.solve.triangle import Triangle

MAX_STEPS = 8
# A step of IRLS is the last if it promises less than CLOSE times a row's mean deviance, and moves
# no linear predictor by more than STILL. Under a canonical link it is Newton's, whose error is
# about its square, so it may promise up to NEAR if no predictor moves by more than SLIGHT_MOVE.
CLOSE = 1e-6
NEAR = 2e-3
SLIGHT_MOVE = 2e-4  # a weight changes by that share at most, and a standard error by half of it


def guided(
    data: ModelData,
    family: Family,
    control: Control,
    guide: Iterated,
    share: float = 1.0,
    sample: ModelData | None = None,
) -> Iterated | None:
    """The best fit, ending on a full step of IRLS. The `guide` had this `share` of the weight.

    That step hardly moves any row, which also rules out separation. It is judged on all the rows;
    the `sample` only suggests when to stop the cheap steps and try it.
    """
    descent = Descent(guide.coefficients, sqrt(share) * guide.solution.padded_inverse)
    guessed_deviance = abs(guide.deviance) / share
    close = CLOSE * guessed_deviance / data.tally.weighted

    def allowed_move(fall: float, deviance: float) -> float:
        """The most that a last step may move any row; negative if it gains too much to be last."""
        of_row = abs(deviance) / data.tally.weighted
        if fall <= CLOSE * of_row:
            return STILL
        return SLIGHT_MOVE if sample and family.is_canonical and fall <= NEAR * of_row else -1.0

    def has_arrived_or_strayed(descent: Descent) -> bool:
        """Whether the next step could be the last, or else the promises have stopped shrinking."""
        strayed = descent.passes > 1 and descent.shrinking == 1
        next_step = sqrt(descent.shrinking) * descent.step  # in size, if they go on shrinking so
        allowed = allowed_move(descent.promised * descent.shrinking, guessed_deviance)
        if strayed or sample is None or allowed != SLIGHT_MOVE:
            return strayed or allowed > 0
        return largest_move(sample, family, 0 * next_step, next_step) <= allowed

    if data.held is not None:  # where the rows must be read again, no step is cheap
        descend_together(
            evaluator(data, family, with_deviances=False),
            [descent],
            has_arrived_or_strayed,
            max_passes=MAX_STEPS,
        )
    strayed = descent.shrinking == 1 and descent.promised > close
    previous, before = guide.coefficients if strayed else descent.coefficients, inf
    for number in range(descent.passes + 1, descent.passes + 1 + MAX_STEPS):
        deviance, triangle, least_weights = data.reduce(partial(_full_step, family, previous))
        if triangle is None or not deviance <= before + ROUNDING * abs(before):
            break
        factor = triangle.factor
        solution = solved(data, factor, control.tol)
        found = solution.coefficients
        fall = promised_fall(factor[:, data.design.first :], previous, found)
        allowed = allowed_move(fall, deviance)
        # The fall is the weighted sum of the rows' squared moves, so it may spare a pass.
        is_slight = family.link.logs is not None and fall < allowed**2 * min(least_weights)
        if allowed > 0 and (is_slight or largest_move(data, family, previous, found) <= allowed):
            return Iterated(
                found, previous, factor, solution, deviance - fall, number, True, False, fall
            )
        previous, before = found, deviance
    return None


@np.errstate(all="ignore")
def _full_step(
    family: Family, coefficients: Floats, matrix: ModelMatrix
) -> tuple[float, Triangle | None, list[float]]:
    """As `step_at`, but in blocks that stay in the cache; and the least working weight."""
    matrix = matrix.counted()
    frame = matrix.frame
    deviances: dict[int, float] = {}  # by a block's first row, since a block may come twice
    least_weights = [inf]

    def linearized(rows: slice, fitted: Floats) -> tuple[Floats, Floats]:
        prior = None if frame.weights is None else frame.weights[rows]
        block = ModelMatrix(matrix.design, Frame({}, frame.y[rows], prior, None, frame.rows))
        eta = fitted if frame.offset is None else fitted + frame.offset[rows]
        mu = family.link.inverse(eta)
        deviances[rows.start] = deviance_at(family, eta, mu, block)
        if not deviances[rows.start] < inf:
            raise out_of_range(family)
        working = working_values(family, eta, mu, block)
        assert working.weights is not None
        least_weights.append(working.weights.min())
        return fitted + working.residuals, working.weights

    try:
        triangle = matrix.triangle_at(coefficients, linearized)
    except LinregError:  # if the start is not at fault, R's steps will say so
        return inf, None, []
    return sum(deviances.values(), 0.0), triangle, [min(least_weights)]


def guided_deviances(
    data: ModelData,
    family: Family,
    control: Control,
    fit: Iterated,
    designs: Sequence[Design],
    criterion: Criterion | None,
) -> list[tuple[float, int] | None]:
    """The deviance and rank of each design on the fit's rows, all found in the same passes."""
    own = data.design
    terms = dict.fromkeys(term for design in (own, *designs) for term in design.terms)
    triangle = fit.triangle
    if len(terms) > len(own.terms):
        data = data.with_design(replace(own, terms=tuple(terms)))
        wider = data.reduce(partial(_triangle_at, family, own, fit.coefficients))
        assert wider is not None  # some row has weight
        triangle = wider.factor
    present = _first_step(data, triangle, control.tol, own).coefficients

    def model(design: Design) -> tuple[Descent, int]:
        descent = _first_step(data, triangle, control.tol, design)
        move = times(triangle[:, data.design.first : -1], descent.coefficients - present)
        descent.promised = float(move @ move)
        return descent, descent.root.shape[1]

    fitted = fit.deviance, fit.solution.rank
    return list(nearby_deviances(evaluator(data, family), map(model, designs), fitted, criterion))


def _triangle_at(
    family: Family, design: Design, coefficients: Floats, matrix: ModelMatrix
) -> Triangle | None:
    """Of the matrix's columns, at the means that the coefficients of another design give."""
    matrix = matrix.counted()
    with np.errstate(all="ignore"):
        eta, mu = means_at(family, coefficients, ModelMatrix(design, matrix.frame))
        return working_triangle(family, eta, mu, matrix)


def _first_step(data: ModelData, triangle: Floats, tol: float, design: Design) -> Descent:
    """A step of IRLS on some of the triangle's columns, which needs no pass."""
    whole, wanted = data.design, set(design.terms)
    positions = [i for i, term in enumerate(whole.terms) if term in wanted]
    columns = whole.columns_of([-1] * design.intercept + positions)
    solution = solved(data, triangle, tol, columns)
    start, root = np.zeros(len(whole.assign)), np.zeros((len(whole.assign), solution.rank))
    start[columns], root[columns] = solution.coefficients, solution.padded_inverse
    return Descent(start, root)
