"""The bootstrap. A resample is a count for each row, which the solver takes as a weight.

Drawing rows 1, 1, 4 and 3 of four gives the counts 2, 0, 1, 1. A clustered fit draws whole
clusters, and a Newey-West fit draws runs of neighbouring rows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import mul
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, fraction, listed, warn, whole_number
from linreg.fitting.fit import Fit
from linreg.inference.covariance.groupings import Groups, groupings_text, reduce_by
from linreg.inference.covariance.sandwich import Clustered, NeweyWest
from linreg.inference.covariance.times import in_time_order
from linreg.inference.distributions import interval_names
from linreg.progress import tracked
from linreg.report.escaping import EscapingFrame
from linreg.report.table import Table

Draw = Callable[[np.random.Generator], Integers]  # how many times each row is taken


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
    random = np.random.default_rng(whole_number("seed", seed, least=0))
    name, data, draw = _scheme(fit)
    frame, wanted = data.in_memory("The bootstrap").frame, ~np.isnan(fit.coefficients)
    # A coefficient that rests on one row or one cluster has no variance that resampling can show.
    wanted &= ~(unseen := ~fit.estimates.sees())
    resamples = (replace(data, held=frame.weighted(1.0 * draw(random))) for _ in range(count))
    found = [_replicate(fit, rows, wanted) for rows in tracked(resamples, "Resamples", count)]
    replicates = _usable(found)
    original, names = fit.coefficients, fit.design.names
    bias, spread = replicates.mean(axis=0) - original, replicates.std(axis=0, ddof=1)
    ends = np.quantile(replicates, [tail, 1 - tail], axis=0)
    table = Bootstrap.of(
        np.column_stack([original, bias, spread, *ends]),
        names,
        ["original", "bias", "std. error", *interval_names(level)],
        heading=f"{name}, {len(replicates):,} resamples, with percentile intervals",
        footer=f"Resting on one row or cluster, and so NaN: {listed(names[unseen], 4)}."
        * bool(unseen.any()),
    )
    table.__dict__["replicates"] = EscapingFrame(replicates, columns=names)
    return table


def _scheme(fit: Fit) -> tuple[str, ModelData, Draw]:
    """Its name, the rows, and how to draw them: what a sandwich lets correlate stays together."""
    recipe = None if fit.sandwich is None else fit.sandwich.recipe
    data = in_time_order(fit.data) if isinstance(recipe, NeweyWest) else fit.data
    if not isinstance(recipe, Clustered):
        data = replace(data, held=(frame := data.in_memory("The bootstrap").counted().frame))
        length = recipe.lag(fit) + 1 if isinstance(recipe, NeweyWest) else 1
        name = "Case bootstrap" if length == 1 else f"Bootstrap of blocks of {length} rows"
        return name, data, partial(_blocks, len(frame), length)
    data.in_memory("The bootstrap")
    ways = [reduce_by(data, grouping, _weighted_clusters) for grouping in recipe.groupings]
    by = f" by {text}" if (text := groupings_text(recipe.groupings)) else ""
    return f"Cluster bootstrap{by}", data, partial(_clusters, ways)


def _blocks(n_rows: int, length: int, random: np.random.Generator) -> Integers:
    """Runs of neighbouring rows, which wrap round the end so that all rows are as likely."""
    starts = random.integers(n_rows, size=-(-n_rows // length))
    rows = (starts[:, None] + np.arange(length)).ravel()[:n_rows]
    return np.bincount(rows % n_rows, minlength=n_rows)


def _weighted_clusters(matrix: ModelMatrix, groups: Groups) -> Integers:
    """Each row's place among the clusters that have any weight."""
    used = np.bincount(groups.codes, matrix.frame.weights) > 0
    return (used.cumsum() - 1).clip(0)[groups.codes]


def _clusters(ways: list[Integers], random: np.random.Generator) -> Integers:
    """Several groupings are drawn apart and multiplied, which is Owen's pigeonhole bootstrap."""
    return reduce(mul, (_blocks(codes.max() + 1, 1, random)[codes] for codes in ways))


def _replicate(fit: Fit, data: ModelData, wanted: Mask) -> _Replicate | None:
    """None if a wanted coefficient is lost, or has changed its meaning through another's loss."""
    assert data.held is not None and data.held.weights is not None
    if not data.held.weights.any():
        return None
    try:
        refit = fit.solved_on(data, None if fit.separated else fit.solution.coefficients)
    except LinregError:  # no coefficients keep the means in range
        return None
    estimates = refit.solution.coefficients
    if not np.array_equal(refit.solution.kept, fit.solution.kept):
        # With aliased columns, a coefficient stands for a combination of them all.
        meanings = np.eye(len(wanted))
        if fit.null_space is not None:
            meanings[:, fit.aliased] = -fit.null_space.relations
        if not refit.point_estimates.estimable(meanings[wanted]).all():
            return None
        estimates = meanings @ estimates
    return _Replicate(np.where(wanted, estimates, np.nan), refit.is_separated(fit.triangle))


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
