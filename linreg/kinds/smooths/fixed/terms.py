"""The book's terms, `s(x, 4)` and `lo(x)`, as columns of a model matrix.

Before the fit, a term has only its linear columns. The fit adds to what the term has learned, and
from then on it has these, so that every verb that works on a model matrix works on it too:

    the linear columns   the fitted curve, less that line   some more curves
    R's coefficients     a coefficient of 1                 coefficients of 0, which have a variance

What is learned is a dict of arrays, which a file can hold:

    df, span, degree, width                    the arguments, and the number of variables
    centre, range, lines                       the line that is taken from each curve
    knots, table                               a spline's curves, as `Splines`
    points, counts, weights, sums, at_points   the responses that `lo` smooths, and their fits
"""

from numbers import Real

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.expressions.learning import Learn
from linreg.expressions.values import Value, is_categorical, vector
from linreg.kinds.smooths.local import LocalSmoother, Neighbourhoods, distinct_points, monomials
from linreg.kinds.smooths.splines import Splines
from linreg.sources.columns import Matrix

Known = dict[str, Floats]

DENSE_GAP = 0.01  # between two points, beside the radius of their neighbourhoods
MANY_ROWS = 1000  # over which the errors of interpolated slopes average out


def fixed_spline(learn: Learn, x: Value, df: Value) -> Matrix:
    if not (isinstance(df, Real) and 1 <= float(df) < np.inf):
        raise LinregError("df must be one number of at least 1, which is a straight line.")
    return _term(learn, [x], df=float(df), degree=1)


def lo(learn: Learn, x: Value, *others: Value, span: float = 0.5, degree: float = 1) -> Matrix:
    if any(isinstance(other, Real) for other in others):
        raise LinregError("the span must be named, as in lo(x, span = 0.5).")
    if len(others) > 1 or not span > 0 or degree not in (1, 2):
        raise LinregError("it takes one or two variables, a span above 0 and a degree of 1 or 2.")
    return _term(learn, [x, *others], span=span, degree=degree)


def _term(learn: Learn, variables: list[Value], **arguments: float) -> Matrix:
    if any(map(is_categorical, variables)):
        raise LinregError("a factor cannot be smoothed. Enter it as a term by itself.")
    given = {k: np.array([float(v)]) for k, v in (arguments | {"width": len(variables)}).items()}
    known = learn(lambda: given, lambda same: same)
    return Matrix.numbered(columns_at(known, np.column_stack(list(map(vector, variables)))))


def n_linear(known: Known) -> int:
    return len(monomials(np.zeros((1, int(known["width"][0]))), int(known["degree"][0]))) - 1


def columns_at(known: Known, x: Floats) -> Floats:
    degree = int(known["degree"][0])
    linear = monomials(x, degree)[1:].T
    if "lines" not in known:
        return linear
    is_finite = np.isfinite(x).all(axis=1, keepdims=True)
    x = np.where(is_finite, x, known["centre"])  # the linear columns show what is missing
    if "df" in known:
        curves = Splines(known["knots"], known["table"])(x[:, 0])
    else:
        curves = _local_curves(known, x)
    return np.c_[linear, curves - lines_at(known, x) @ known["lines"]]


def _local_curves(known: Known, x: Floats) -> Floats:
    """The fit is exact. The curves that carry its variance are interpolated for many rows."""
    points, counts, sums = known["points"], known["counts"].astype(int), known["sums"]
    near = Neighbourhoods(points, counts, known["span"][0], int(known["degree"][0]))

    def fits(x: Floats, sums: Floats) -> Floats:
        targets, place = distinct_points(x)
        return LocalSmoother(near.blocks(targets), known["weights"], near.degree).fits(sums)[place]

    if x.shape[1] == 2:
        return fits(x, sums)
    right = points[:, 0].searchsorted(x[:, 0]).clip(1, len(points) - 1)
    gaps = points[right] - points[right - 1]
    share = (x - points[right - 1]) / gaps
    curves = (1 - share) * known["at_points"][right - 1] + share * known["at_points"][right]
    is_dense = (gaps[:, 0] < DENSE_GAP * near.radii(x)) & (np.abs(share[:, 0] - 0.5) <= 0.5)
    is_new = ~np.isin(share[:, 0], (0, 1))
    between = is_new & is_dense & (len(x) >= MANY_ROWS)
    curves[between, 0] = fits(x[between], sums[:, 0])
    curves[is_new & ~between] = fits(x[is_new & ~between], sums)
    return curves


def lines_at(known: Known, x: Floats) -> Floats:
    """What the linear columns span with an intercept, well scaled."""
    return monomials((x - known["centre"]) / known["range"], int(known["degree"][0])).T
