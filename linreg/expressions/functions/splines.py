"""R's regression splines, `bs` and `ns`, and patsy's `cr` and `cc`.

The first two are B-splines (de Boor 1978). The others have their values at the knots for
coefficients (Wood 2017, section 5.3).
"""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, warn, whole_number
from linreg.expressions.learning import Distribution, Learn, Moments
from linreg.expressions.values import Value, constants, numbers, vector
from linreg.sources.columns import Matrix

MAX_KNOTS = 1_000
MAX_DEGREE = 20


@dataclass(frozen=True, eq=False)
class Knots:
    interior: Floats
    least: float
    most: float

    def basis(self, degree: int, intercept: bool) -> Any:
        """The B-splines as one function of x, whose end pieces go on past the boundary."""
        from scipy.interpolate import BSpline

        ends = np.ones(degree + 1)
        knots = np.sort(np.concatenate([self.least * ends, self.interior, self.most * ends]))
        columns = np.eye(len(knots) - degree - 1)[:, int(not intercept) :]
        # Splines with no room between their knots are zero. SciPy takes no such knots at an end.
        first, last = (np.count_nonzero(self.interior == end) for end in (self.least, self.most))
        return BSpline(
            knots[first : len(knots) - last], columns[first : len(columns) - last], degree
        )


def bs(
    learn: Learn,
    x: Value,
    df: Value = None,
    knots: Value = None,
    degree: Value = 3,
    intercept: bool = False,
    boundary_knots: Value = None,
    *,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Matrix:
    boundary_knots = _bounds(learn, x, lower_bound, upper_bound) or boundary_knots
    degree, x = whole_number("degree", degree, least=0), vector(x)
    if degree > MAX_DEGREE:
        raise LinregError(f"the degree can be at most {MAX_DEGREE}.")
    placed = _placed(learn, x, df, degree + bool(intercept), knots, boundary_knots)
    if not (degree or intercept or len(placed.interior)):
        raise LinregError("steps of degree 0 need df or knots.")
    return Matrix.numbered(placed.basis(degree, intercept)(x))


def ns(
    learn: Learn,
    x: Value,
    df: Value = None,
    knots: Value = None,
    intercept: bool = False,
    boundary_knots: Value = None,
) -> Matrix:
    """The cubic splines with no curvature at the boundary knots, and straight beyond them."""
    x = vector(x)
    placed = _placed(learn, x, df, 1 + bool(intercept), knots, boundary_knots)
    if np.isin(placed.interior, (placed.least, placed.most)).any():
        raise LinregError("its knots fall on the ends of the range. Give others with knots=.")
    spline = placed.basis(3, intercept)
    curvature = spline([placed.least, placed.most], nu=2)
    spline.c = spline.c @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    inside = x.clip(placed.least, placed.most)
    values, beyond = spline(inside), np.abs(x - inside) > 0
    values[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], nu=1)
    return Matrix.numbered(values)


def cubic_spline(
    cyclic: bool,
    learn: Learn,
    x: Value,
    df: Value = None,
    knots: Value = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: str | None = None,
) -> Matrix:
    """patsy's `cr` and `cc`. The knots are learned here, and formulaic gives the basis."""
    if (df is None) == (knots is None):
        raise LinregError("give it either df or knots.")
    if constraints not in (None, "center"):
        raise LinregError("constraints can only be 'center'.")
    x, centred = vector(x), constraints is not None
    ends = _bounds(learn, x, lower_bound, upper_bound)
    placed = _placed(learn, x, df, 2 - cyclic - centred, knots, ends, distinct=True)
    if not centred:
        return Matrix.numbered(_cubic_basis(x, placed, cyclic))
    means = learn(
        lambda: tuple(map(Moments.of, _cubic_basis(x, placed, cyclic).T)),
        lambda columns: np.array([[column.mean for column in columns]]),
    )
    return Matrix.numbered(_cubic_basis(x, placed, cyclic, means))


def _cubic_basis(x: Floats, knots: Knots, cyclic: bool, constraint: Floats | None = None) -> Floats:
    from formulaic.transforms.cubic_spline import cubic_spline as basis

    if len(knots.interior) < (2 if cyclic and constraint is not None else 1):
        raise LinregError("it has too few knots to bend. Raise df, or add a knot.")
    if np.isin(knots.interior, (knots.least, knots.most)).any():
        raise LinregError("its knots must differ from the ends of the range.")
    known = np.isfinite(x)
    filled = np.append(np.where(known, x, knots.least), knots.least)  # it takes no empty column
    columns = basis(
        filled, None, knots.interior, knots.least, knots.most, constraint, cyclic, _state={}
    )
    return np.where(known[:, None], np.column_stack(list(columns.values()))[:-1], np.nan)


def _bounds(learn: Learn, x: Value, lower: Value, upper: Value) -> tuple[Value, Value] | None:
    """patsy's spelling of the boundary knots, of which one may be left to the data."""
    if lower is None and upper is None:
        return None
    least, most = learn(lambda: Moments.of(x), attrgetter("least", "most"))
    return least if lower is None else lower, most if upper is None else upper


def _placed(
    learn: Learn,
    x: Floats,
    df: Value,
    least_df: int,
    knots: Value,
    boundary: Value,
    distinct: bool = False,
) -> Knots:
    """The knots that were given; the others at the ends and at evenly spaced quantiles.

    With `distinct`, the quantiles are those of the distinct values.
    """
    given = np.sort(numbers(constants(knots), "knots")) if knots is not None else np.empty(0)
    ends = None if boundary is None else np.sort(numbers(constants(boundary), "Boundary.knots"))
    count = 0 if df is None or knots is not None else whole_number("df", df) - least_df
    if ends is not None and not (len(ends) == 2 and np.isfinite(ends).all()):
        raise LinregError("Boundary.knots must be two numbers.")
    if max(count, len(given)) > MAX_KNOTS:
        raise LinregError(f"a spline can have at most {MAX_KNOTS:,} knots.")

    def conclude(summary: tuple[Moments, Distribution | None]) -> Knots:
        moments, distribution = summary
        least, most = (moments.least, moments.most) if ends is None else ends
        if not least < most:
            raise LinregError("A spline needs two or more distinct values that are not missing.")
        if count < 0:
            warn(f"df = {df:g} is too small for this spline, so {least_df} was used.")
        if distribution is None:
            if not ((least <= given) & (given <= most)).all():
                raise LinregError(
                    f"The knots of a spline must lie between {least:g} and {most:g}; got "
                    f"{given.tolist()}. Move them, or widen the range with Boundary.knots=."
                )
            return Knots(given, least, most)
        if distinct:
            distribution = replace(distribution, counts=np.sign(distribution.counts))
        probabilities = np.linspace(0, 1, count + 2)[1:-1]
        interior = distribution.between(least, most).quantiles(probabilities)
        return Knots(_off_the_boundary(interior, least, most), least, most)

    if ends is not None and count == 0:
        return conclude((Moments(), None))
    return learn(lambda: (Moments.of(x), Distribution.of(x) if count > 0 else None), conclude)


def _off_the_boundary(knots: Floats, least: float, most: float) -> Floats:
    """R moves a knot that ties with the boundary an eighth of the way to the next knot."""
    for end in (least, most):
        tied = knots == end
        if tied.any() and not tied.all():
            nearest = knots[~tied][0 if end == least else -1]
            knots = np.where(tied, end + (nearest - end) / 8, knots)
    return knots
