"""The bootstrap. A resample is a count for each row, which the solver takes as a weight.

Drawing rows 1, 1, 4 and 3 of four gives the counts 2, 0, 1, 1. A clustered fit draws whole
clusters, and a Newey-West fit draws runs of neighbouring rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import mul
from typing import Any, NamedTuple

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
from linreg.selection.validation.dealing import Resampler, Seed, resampler

Draw = Callable[[Resampler, int], Iterator[Integers]]  # how often each resample takes each row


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


def bootstrap(fit: Any, count: int, seed: Seed, level: float) -> Table:
    count, level = whole_number("R", count, least=2), fraction("level", level)
    resample = resampler(seed)
    name, data, draw = _scheme(fit)
    frame, wanted = data.in_memory("The bootstrap").frame, ~np.isnan(fit.coefficients)
    # A coefficient that rests on one row or one cluster has no variance that resampling can show.
    wanted &= ~(unseen := ~fit.estimates.sees())
    resamples = (replace(data, held=frame.weighted(1.0 * times)) for times in draw(resample, count))
    found = [_replicate(fit, rows, wanted) for rows in tracked(resamples, "Resamples", count)]
    names = fit.design.names
    footer = f"Resting on one row or cluster, and so NaN: {listed(names[unseen], 4)}."
    return _table(name, fit.coefficients, _usable(found), names, level, footer * bool(unseen.any()))


def bootstrap_statistic(
    data: Any, statistic: Callable[[Any, Integers], Any], count: int, seed: Seed, level: float
) -> Table:
    count, level = whole_number("R", count, least=2), fraction("level", level)
    resamples = resampler(seed)(len(data), len(data), count)
    original = _figures(statistic(data, np.arange(len(data))))
    if original.isna().all():
        raise LinregError("The statistic is NaN on the data itself. Drop the missing values first.")
    replicates = np.empty((count, len(original)))
    for replicate, rows in zip(replicates, tracked(resamples, "Resamples", count), strict=True):
        replicate[:] = _lined_up(statistic(data, rows), original.index)
    usable = np.isfinite(replicates[:, np.isfinite(original)]).all(axis=1)
    _check_lost(int(usable.sum()), count, "give a finite statistic", "Use a steadier statistic.")
    return _table("Case bootstrap", original.to_numpy(), replicates[usable], original.index, level)


def _numbers(value: Any) -> Floats:
    values = np.ravel(value)
    if values.dtype.kind not in "biuf" or not values.size:
        raise LinregError(f"statistic must give a number or several; it gave {value!r:.60}.")
    return values.astype(float)


def _figures(value: Any) -> pd.Series:
    """A Series or a dict names its figures. Others are numbered as R numbers them."""
    if isinstance(value, pd.Series | dict):
        return pd.Series(_numbers(named := pd.Series(value)), named.index)
    values = _numbers(value)
    return pd.Series(values, [f"t{j + 1}*" for j in range(len(values))])


def _lined_up(value: Any, names: pd.Index) -> Floats:
    """Named figures go by name, since a resample may lack a level or order them otherwise."""
    if isinstance(value, pd.Series | dict) and names.is_unique:
        value = pd.Series(value)
        if value.index.is_unique and value.index.isin(names).all():
            value = value.reindex(names)
    if len(values := _numbers(value)) != len(names):
        raise LinregError(
            f"statistic gave {len(names)} figure(s) for the data, but {len(values)} for a "
            "resample. It must always give as many."
        )
    return values


def _table(
    name: str, original: Floats, replicates: Floats, names: Any, level: float, footer: str = ""
) -> Table:
    with np.errstate(invalid="ignore"):  # a statistic may be infinite
        bias, spread = replicates.mean(axis=0) - original, replicates.std(axis=0, ddof=1)
        ends = np.quantile(replicates, [(1 - level) / 2, (1 + level) / 2], axis=0)
    table = Bootstrap.of(
        np.column_stack([original, bias, spread, *ends]),
        names,
        ["original", "bias", "std. error", *interval_names(level)],
        heading=f"{name}, {len(replicates):,} resamples, with percentile intervals",
        footer=footer,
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


def _blocks(n_rows: int, length: int, resample: Resampler, count: int) -> Iterator[Integers]:
    """Runs of neighbouring rows, which wrap round the end so that all rows are as likely."""
    for starts in resample(n_rows, -(-n_rows // length), count):
        rows = (starts[:, None] + np.arange(length)).ravel()[:n_rows]
        yield np.bincount(rows % n_rows, minlength=n_rows)


def _weighted_clusters(matrix: ModelMatrix, groups: Groups) -> Integers:
    """Each row's place among the clusters that have any weight."""
    used = np.bincount(groups.codes, matrix.frame.weights) > 0
    return (used.cumsum() - 1).clip(0)[groups.codes]


def _clusters(ways: list[Integers], resample: Resampler, count: int) -> Iterator[Integers]:
    """Several groupings are drawn apart and multiplied, which is Owen's pigeonhole bootstrap."""
    for drawn in zip(*(_blocks(way.max() + 1, 1, resample, count) for way in ways), strict=True):
        yield reduce(mul, (times[way] for times, way in zip(drawn, ways, strict=True)))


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
    way_out = "Merge rare levels, or use fewer terms."
    _check_lost(len(usable), len(found), "estimate every coefficient", way_out)
    if separated := sum(replicate.separated for replicate in usable):
        warn(
            f"There is separation in {separated} resample(s). Their best estimates are infinite, "
            "so the bias and standard errors mean little. Use fewer terms, or confint()."
        )
    return np.array([replicate.estimates for replicate in usable])


def _check_lost(usable: int, count: int, task: str, way_out: str) -> None:
    if usable < max(count / 2, 2):
        raise LinregError(f"Only {usable} of {count} resamples can {task}. {way_out}")
    if usable < count:
        warn(f"{count - usable} resample(s) could not {task}, and are left out.")
