"""The case bootstrap. A resample is a count for each row, which the solver takes as a weight."""

from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.frame import Frame
from linreg.errors import LinregError, fraction, warn, whole_number
from linreg.fitting.fit import Fit, solved
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.irls import iterate
from linreg.fitting.linear import triangle_of_target
from linreg.inference.distributions import interval_names
from linreg.progress import tracked
from linreg.report.table import Table


class Bootstrap(Table):
    """A row for each coefficient. `replicates` has the estimates from each resample.

    >>> lm("mpg ~ horsepower", Auto).boot(200).replicates.shape
    (200, 2)
    """

    _metadata = [*Table._metadata, "replicates"]  # noqa: RUF012
    replicates: pd.DataFrame


def bootstrap(fit: Fit, count: int, seed: int, level: float) -> Table:
    count, tail = whole_number("R", count, least=2), (1 - fraction("level", level)) / 2
    frame = fit.data.in_memory("The bootstrap").frame
    if frame.weights is not None:
        frame = frame[frame.weights > 0]
    random, n_rows = np.random.default_rng(whole_number("seed", seed, least=0)), len(frame)
    draws = (
        random.integers(n_rows, size=n_rows) for _ in tracked(range(count), "Resamples", count)
    )
    found = [
        _estimates(fit, frame.weighted(np.bincount(rows, minlength=n_rows) * 1.0)) for rows in draws
    ]
    usable = np.array([estimates for estimates in found if estimates is not None])
    if len(usable) < max(count / 2, 2):
        raise LinregError(
            f"Only {len(usable)} of {count} resamples can estimate every coefficient. "
            "Merge rare levels, or use fewer terms."
        )
    heading = f"Case bootstrap, {len(usable):,} resamples, with percentile intervals"
    if len(usable) < count:
        warn(
            f"{count - len(usable)} resample(s) could not estimate every coefficient, and are left out."
        )
    original, names = fit.coefficients, fit.design.names
    ends = np.quantile(usable, [tail, 1 - tail], axis=0)
    values = np.column_stack(
        [original, usable.mean(axis=0) - original, usable.std(axis=0, ddof=1), *ends]
    )
    table = Bootstrap.of(
        values, names, ["original", "bias", "std. error", *interval_names(level)], heading=heading
    )
    vars(table)["replicates"] = pd.DataFrame(usable, columns=names)
    return table


def _estimates(fit: Fit, resample: Frame) -> Floats | None:
    """None if a coefficient is lost, which would change the meaning of the others."""
    data = replace(fit.data, held=resample)
    if isinstance(fit, GeneralizedFit):
        result = iterate(
            data, fit.family, fit.tol, start=None if fit.separated else fit.result.coefficients
        )
        solution = replace(result.solution, coefficients=result.coefficients)
    else:
        triangle = data.reduce(triangle_of_target)
        assert triangle is not None
        solution = solved(data, triangle.factor, fit.tol)
    if not np.array_equal(solution.kept, fit.solution.kept):
        return None
    return solution.padded(solution.coefficients[solution.kept], np.nan)
