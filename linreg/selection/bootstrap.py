"""The case bootstrap. A resample is a count for each row, which the solver takes as a weight."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, fraction, warn, whole_number
from linreg.fitting.fit import Fit, solved
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.linear import triangle_of_target
from linreg.fitting.separation import separating_terms
from linreg.inference.distributions import interval_names
from linreg.progress import tracked
from linreg.report.table import Table
from linreg.selection.pool import refitted_from


class Bootstrap(Table):
    """A row for each coefficient. `replicates` has the estimates from each resample.

    >>> lm("mpg ~ horsepower", Auto).boot(200).replicates.shape
    (200, 2)
    """

    _metadata = [*Table._metadata, "replicates"]  # noqa: RUF012
    replicates: pd.DataFrame


class _Replicate(NamedTuple):
    estimates: Floats
    separated: bool


def bootstrap(fit: Fit, count: int, seed: int, level: float) -> Table:
    count, tail = whole_number("R", count, least=2), (1 - fraction("level", level)) / 2
    resamples = _resamples(fit.data, count, whole_number("seed", seed, least=0))
    replicates = _usable([_replicate(fit, data) for data in tracked(resamples, "Resamples", count)])
    original, names = fit.coefficients, fit.design.names
    bias, spread = replicates.mean(axis=0) - original, replicates.std(axis=0, ddof=1)
    ends = np.quantile(replicates, [tail, 1 - tail], axis=0)
    table = Bootstrap.of(
        np.column_stack([original, bias, spread, *ends]),
        names,
        ["original", "bias", "std. error", *interval_names(level)],
        heading=f"Case bootstrap, {len(replicates):,} resamples, with percentile intervals",
    )
    table.__dict__["replicates"] = pd.DataFrame(replicates, columns=names)
    return table


def _resamples(data: ModelData, count: int, seed: int) -> Iterator[ModelData]:
    frame, random = data.in_memory("The bootstrap").counted().frame, np.random.default_rng(seed)
    for _ in range(count):
        times = np.bincount(random.integers(len(frame), size=len(frame)), minlength=len(frame))
        yield replace(data, held=frame.weighted(times.astype(float)))


def _replicate(fit: Fit, data: ModelData) -> _Replicate | None:
    """None if a coefficient is lost, which would change the meaning of the others."""
    if isinstance(fit, GeneralizedFit):
        try:
            refit = refitted_from(fit, data, None if fit.separated else fit.result.coefficients)
        except LinregError:  # no coefficients keep the means in range
            return None
        solution = refit.solution
        separated = bool(separating_terms(data, fit.family, refit.result, fit.triangle))
    else:
        triangle = data.reduce(triangle_of_target)
        assert triangle is not None
        solution, separated = solved(data, triangle.factor, fit.tol), False
    if not np.array_equal(solution.kept, fit.solution.kept):
        return None
    return _Replicate(solution.reported, separated)


def _usable(found: list[_Replicate | None]) -> Floats:
    usable = [replicate for replicate in found if replicate is not None]
    if len(usable) < max(len(found) / 2, 2):
        raise LinregError(
            f"Only {len(usable)} of {len(found)} resamples can estimate every coefficient. "
            "Merge rare levels, or use fewer terms."
        )
    if lost := len(found) - len(usable):
        warn(f"{lost} resample(s) could not estimate every coefficient, and are left out.")
    if separated := sum(replicate.separated for replicate in usable):
        warn(
            f"There is separation in {separated} resample(s). Their best estimates are infinite, "
            "so the bias and standard errors mean little. Use fewer terms, or confint()."
        )
    return np.array([replicate.estimates for replicate in usable])
