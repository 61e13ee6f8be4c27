"""Predictions of a response such as log(y), in the units of y.

Undoing the transform gives the median of y. Its mean is Duan's (1983) smearing estimate: add each
of the fit's residuals to the prediction, undo the transform, and average.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.predictive import Predictive
from linreg.formula.syntax import Name
from linreg.inference.means.scales import Scale, growth_rate, transform_scale

BINS_PER_SIGMA = 32
Errors = list[tuple[float, float]]  # values, each with its share
NO_ERRORS: Errors = [(0.0, 1.0)]


@dataclass(frozen=True, eq=False)
class BackTransformed:
    """Wraps a function from a chunk to its predictions. It is small enough to send to a worker."""

    predict: Any
    scale: Scale
    errors: Errors

    @property
    def layout(self) -> list[str] | None:
        return getattr(self.predict, "layout", None)

    def __call__(self, matrix: ModelMatrix) -> Floats:
        table, scale = self.predict(matrix), self.scale
        with np.errstate(all="ignore"):
            if self.layout is None:
                return _smeared(scale.inverse, table, self.errors)
            given = dict(zip(self.layout, table.T, strict=True))
            found = {"fit": _smeared(scale.inverse, given["fit"], self.errors)}
            if "lwr" in given:  # the bounds of a new response allow for its error already
                errors = NO_ERRORS if self.predict.interval == "prediction" else self.errors
                ends = [_smeared(scale.inverse, given[end], errors) for end in ("lwr", "upr")]
                found |= {"lwr": np.minimum(*ends), "upr": np.maximum(*ends)}
            if "se_fit" in given:
                slopes = _smeared(scale.slope, given["fit"], self.errors)
                found["se_fit"] = given["se_fit"] * np.abs(slopes)
        return np.array([found[name] for name in self.layout]).T


def back_transformed(fit: Predictive, predict: Any, how: Any) -> Any:
    """`predict` must give the scale of the formula's response."""
    if not (isinstance(how, bool | np.bool_ | str) and how in (True, "mean")):
        raise LinregError(f"back_transform must be True, False or 'mean'; got {how!r}.")
    response = fit.spec.formula.response
    if isinstance(response, Name) or fit.family.is_binomial:
        return predict
    if (scale := transform_scale(fit)) is None:
        raise LinregError(
            f"back_transform cannot undo {response}. It undoes logs, roots, reciprocals and "
            "arithmetic with constants. Transform the predictions yourself."
        )
    if how == "mean" and fit.family.link.name != "identity":
        raise LinregError(
            "back_transform='mean' adds the residuals to each prediction, so it needs the "
            "identity link. Use back_transform=True, or fit the response as it is."
        )
    return BackTransformed(predict, scale, _errors(fit, scale) if how == "mean" else NO_ERRORS)


def log_smearing(fit: Predictive) -> float | None:
    """The one error that smears a logarithm. A file keeps it, as it tells nothing of any row."""
    scale = transform_scale(fit)
    if scale is None or fit.family.link.name != "identity" or not growth_rate(scale.slope):
        return None
    if (known := fit.data.remembered) is not None:
        return known.smearing
    return float(_errors(fit, scale)[0][0])


def _smeared(function: Callable[[Floats], Floats], values: Floats, errors: Errors) -> Any:
    return sum(share * function(values + error) for error, share in errors)


def _errors(fit: Predictive, scale: Scale) -> Errors:
    """A few values that smear as all the residuals do, so the cost is not rows times rows."""
    if (known := fit.data.remembered) is not None and known.smearing is not None:
        return [(known.smearing, 1.0)]
    means, n_rows = fit.predictor(), fit.nobs

    def residuals(matrix: ModelMatrix) -> Floats:
        counted = matrix.counted()
        return counted.frame.y - means(counted)

    if rate := growth_rate(scale.slope):
        # For a logarithm, one value is exact.
        mean = fit.data.reduce(lambda matrix: np.exp(rate * residuals(matrix)).sum()) / n_rows
        return [(np.log(mean) / rate, 1.0)]

    total = fit.data.reduce(lambda matrix: np.square(residuals(matrix)).sum())
    if not (width := np.sqrt(total / n_rows) / BINS_PER_SIGMA) > 0:
        return NO_ERRORS

    def moments(matrix: ModelMatrix) -> dict[float, Floats]:
        found = residuals(matrix)
        bins, members = np.unique(np.rint(found / width), return_inverse=True)
        sums = np.array([np.bincount(members, found**power) for power in range(3)])
        return dict(zip(bins.tolist(), sums.T, strict=True))

    # Two values stand for each narrow bin of residuals, with its mean and variance.
    errors = []
    for count, total, squares in fit.data.reduce(moments).values():
        mean, share = total / count, count / n_rows / 2
        spread = np.sqrt(max(squares / count - mean**2, 0.0))
        errors += [(mean - spread, share), (mean + spread, share)]
    return errors
