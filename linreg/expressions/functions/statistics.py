"""Statistics of the training rows. Missing values are left out; R would make every row missing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from linreg.errors import LinregError
from linreg.expressions.learning import Distribution, Learn, Moments
from linreg.expressions.values import (
    Function,
    Value,
    as_times_like,
    constants,
    is_column,
    numbers,
    shaped_like,
)


def aggregate(statistic: Callable[[Moments], Any], is_location: bool = False) -> Function:
    """A function such as `mean`. A statistic of location is a date if the values are dates."""

    def apply(learn: Learn, x: Value, *more: Value, na_rm: bool = True) -> Value:
        if more:
            raise LinregError("it sums up one column. To work row by row, use pmin, pmax or +.")
        if is_column(x):
            found, among = learn(lambda: Moments.of(x), statistic), (x,)
        else:
            found, among = statistic(Moments.of(x)), constants(x)
        return as_times_like(found, among) if is_location else found

    return apply


def numpy_variance(learn: Learn, x: Value, *, ddof: float = 0) -> Value:
    return learn(lambda: Moments.of(x), lambda moments: moments.variance(ddof=ddof))


def numpy_deviation(learn: Learn, x: Value, *, ddof: float = 0) -> Value:
    return np.sqrt(numpy_variance(learn, x, ddof=ddof))


def quantile(
    learn: Learn, x: Value, probs: Value = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = True
) -> Value:
    wanted = numbers(constants(probs), "probs")
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise LinregError("probs must lie between 0 and 1.")
    found = learn(
        lambda: Distribution.of(x), lambda d: shaped_like(d.quantiles(wanted).squeeze(), ())
    )
    return as_times_like(found, [x])


def percentile(learn: Learn, x: Value, q: Value) -> Value:
    return quantile(learn, x, numbers(constants(q), "q") / 100)


def median(learn: Learn, x: Value, *, na_rm: bool = True) -> Value:
    return quantile(learn, x, 0.5)


def scale(
    learn: Learn, x: Value, center: Value = True, scale: Value = True, *, ddof: float = 1
) -> Value:
    """As in R, the divisor is the root mean square about the centre, whatever that is."""

    def conclude(columns: tuple[Moments, ...]) -> tuple[Any, Any]:
        centres = [moments.mean for moments in columns] if center is True else numbers(center)
        centres = np.broadcast_to(centres, len(columns))
        if scale is not True:
            return centres, 1.0 if scale is False else numbers(scale)
        variances = [m.variance(about, ddof) for m, about in zip(columns, centres, strict=True)]
        if not all(variances):
            raise LinregError("scale() cannot standardize a constant column. Drop the term.")
        return centres, np.sqrt(variances)

    values = numbers(x)
    width = values.shape[1] if values.ndim == 2 else 1
    if any(np.shape(numbers(given)) not in ((), (1,), (width,)) for given in (center, scale)):
        raise LinregError("center and scale are TRUE, FALSE, or one number for each column.")
    shift, divisor = learn(lambda: tuple(map(Moments.of, np.atleast_2d(values.T))), conclude)
    return shaped_like((values - shift) / divisor, [x])


def center(learn: Learn, x: Value) -> Value:
    return scale(learn, x, scale=False)


def standardize(
    learn: Learn, x: Value, center: bool = True, rescale: bool = True, ddof: float = 0
) -> Value:
    """patsy's, which divides by the spread about the mean even when it does not centre."""
    shift = learn(lambda: Moments.of(x), lambda moments: moments.mean) if center else 0.0
    divisor = numpy_deviation(learn, x, ddof=ddof) if rescale else 1.0
    return shaped_like((numbers(x) - shift) / divisor, [x])
