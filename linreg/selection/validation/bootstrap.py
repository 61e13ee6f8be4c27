"""The bootstrap (Efron 1979). A resample is a count for each row.

Drawing rows 1, 1, 4 and 3 of four gives the counts 2, 0, 1, 1. A regression takes those as weights,
and any other model is given the repeated rows. A clustered fit draws whole clusters, a Newey-West
fit runs of neighbouring rows, and a kind of model may ask for its own `Resampling`.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import repeat
from operator import mul
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, fraction, listed, warn, whole_number
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.likelihood import warm_refit
from linreg.inference.covariance.groupings import Groups, groupings_text, reduce_by
from linreg.inference.covariance.sandwich import Clustered, NeweyWest
from linreg.inference.covariance.times import in_time_order
from linreg.inference.distributions import interval_names
from linreg.progress import tracked
from linreg.random_stream import MAX_SEED, RandomStream, Seed
from linreg.report.escaping import EscapingFrame
from linreg.report.table import Table
from linreg.selection.validation.folds import whole_seed
from linreg.selection.validation.held_out import resampled

Resampler = Callable[[int, int, int], Iterator[Integers]]  # see `_resampler`

MAX_DRAWS_HELD = 10**9
DRAWS_AT_ONCE = 2**20


class Bootstrap(Table):
    """A row for each coefficient. `replicates` has the estimates from each resample.

    >>> lm("mpg ~ horsepower", Auto).boot(200).replicates.shape
    (200, 2)
    """

    _metadata = [*Table._metadata, "replicates"]  # noqa: RUF012
    replicates: pd.DataFrame


def bootstrap(fit: Fitted, count: int, seed: Seed, level: float) -> Table:
    count, level = whole_number("R", count, least=2), fraction("level", level)
    title, resamples = resamples_of(fit, count, seed)
    # A coefficient that rests on one row or one cluster has no variance that resampling can show.
    unseen = ~fit.estimates.has_variance()
    wanted = ~np.isnan(fit.coefficients) & ~unseen
    replicates, separated = [], 0
    for refit in refits_on(resamples, fit, count):
        if (estimates := _comparable(refit, fit, wanted)) is not None:
            replicates.append(estimates)
            separated += bool(getattr(refit, "separated", ()))
    way_out = "Merge rare levels, or use fewer terms."
    check_lost(len(replicates), count, "estimate every coefficient", way_out)
    if separated:
        warn(
            f"There is separation in {separated} resample(s). Their best estimates are infinite, "
            "so the bias and standard errors mean little. Use fewer terms, or confint()."
        )
    footer = f"Resting on one row or cluster, and so NaN: {listed(fit.names[unseen], 4)}."
    footer = footer if unseen.any() else ""
    return _table(title, fit.coefficients, np.array(replicates), fit.names, level, footer)


def bootstrap_statistic(
    data: Any, statistic: Callable[[Any, Integers], Any], count: int, seed: Seed, level: float
) -> Table:
    count, level = whole_number("R", count, least=2), fraction("level", level)
    resamples = _resampler(seed)(len(data), len(data), count)
    original = _figures(statistic(data, np.arange(len(data))))
    if original.isna().all():
        raise LinregError("The statistic is NaN on the data itself. Drop the missing values first.")
    replicates = np.empty((count, len(original)))
    for replicate, rows in zip(replicates, tracked(resamples, "Resamples", count), strict=True):
        replicate[:] = _lined_up(statistic(data, rows), original.index)
    usable = np.isfinite(replicates[:, np.isfinite(original)]).all(axis=1)
    check_lost(int(usable.sum()), count, "give a finite statistic", "Use a steadier statistic.")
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


def resamples_of(fit: Fitted, count: int, seed: Seed) -> tuple[str, Iterator[ModelData]]:
    """The scheme's title, and the data of each resample. Rows that may correlate stay together."""
    data, scheme, resample = fit.data, fit.resampling(), _resampler(seed)
    frame = data.in_memory("The bootstrap").frame
    if scheme.simulate is not None:
        responses = map(scheme.simulate, repeat(_generator(seed), count))
        return "Parametric bootstrap", (replace(data, held=replace(frame, y=y)) for y in responses)
    recipe = None if fit.sandwich is None else fit.sandwich.recipe
    groupings = recipe.groupings if isinstance(recipe, Clustered) else scheme.groupings
    if groupings:
        title = "Cluster bootstrap" + (f" by {text}" if (text := groupings_text(groupings)) else "")
        ways = [reduce_by(data, grouping, _weighted_clusters) for grouping in groupings]
        counts = _clusters(ways, resample, count)
    elif fit.is_tabulated and frame.weights is not None:
        random, total = _generator(seed), int(frame.weights.sum())
        cases = (1.0 * random.multinomial(total, frame.weights / total) for _ in range(count))
        return "Case bootstrap", (replace(data, held=replace(frame, weights=w)) for w in cases)
    else:
        order, length = np.arange(len(frame)), 1
        if isinstance(recipe, NeweyWest) and isinstance(fit, Fit):
            numbered = in_time_order(replace(data, held=replace(frame, y=1.0 * order)))
            order, length = numbered.reduce(lambda m: m.frame.y.astype(int)), recipe.lag(fit) + 1
        title = "Case bootstrap" if length == 1 else f"Bootstrap of blocks of {length} rows"
        order = order if frame.weights is None else order[frame.weights[order] > 0]
        drawn = _blocks(len(order), length, resample, count)
        counts = (np.bincount(order[rows], minlength=len(frame)) for rows in drawn)
    if isinstance(fit, Fit):
        return title, (replace(data, held=frame.weighted(1.0 * times)) for times in counts)
    return title, (resampled(data, np.arange(len(frame)).repeat(times)) for times in counts)


def refits_on(resamples: Iterator[ModelData], fit: Fitted, count: int) -> Iterator[Any]:
    """Without those that the model refuses, as when no coefficients keep its means in range."""
    for data in tracked(resamples, "Resamples", count):
        with suppress(LinregError):
            if not data.reduce(lambda matrix: np.any(prior_weights(matrix.frame))):
                continue
            yield warm_refit(fit, data)


def _comparable(refit: Fitted, fit: Fitted, wanted: Mask) -> Floats | None:
    """None if a wanted coefficient is lost, or has changed its meaning through another's loss."""
    estimates = refit.coefficients
    if not np.array_equal(refit.aliased, fit.aliased):
        # With aliased columns, a coefficient stands for a combination of them all.
        meanings = np.eye(len(wanted))
        if (null_space := fit.estimates.null_space) is not None:
            meanings[:, fit.aliased] = -null_space.relations
        if not refit.estimates.estimable(meanings[wanted]).all():
            return None
        estimates = meanings @ refit.estimates.coefficients
    return np.where(wanted, estimates, np.nan)


def _blocks(n_rows: int, length: int, resample: Resampler, count: int) -> Iterator[Integers]:
    """The circular blocks of Politis and Romano (1992), in which all rows are as likely."""
    for starts in resample(n_rows, -(-n_rows // length), count):
        yield (starts[:, None] + np.arange(length)).ravel()[:n_rows] % n_rows


def _weighted_clusters(matrix: ModelMatrix, groups: Groups) -> Integers:
    """Each row's place among the clusters that have any weight."""
    used = np.bincount(groups.codes, matrix.frame.weights) > 0
    return (used.cumsum() - 1).clip(0)[groups.codes]


def _clusters(ways: list[Integers], resample: Resampler, count: int) -> Iterator[Integers]:
    """Several groupings are drawn apart and multiplied: Owen's (2007) pigeonhole bootstrap."""
    sizes = [way.max() + 1 for way in ways]
    for drawn in zip(*(resample(size, size, count) for size in sizes), strict=True):
        times = (np.bincount(clusters, minlength=len(clusters)) for clusters in drawn)
        yield reduce(mul, map(np.take, times, ways))


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(
        seed.sample(MAX_SEED, 1) if isinstance(seed, RandomStream) else seed
    )


def _resampler(seed: Seed) -> Resampler:
    """A function of (n, size, count) that gives `count` arrays of `size` positions below n."""
    if isinstance(seed, RandomStream):
        return lambda n, size, count: _as_boot(seed, n, size, count)
    random = np.random.default_rng(whole_seed(seed))
    return lambda n, size, count: (random.integers(n, size=size) for _ in range(count))


def _as_boot(stream: RandomStream, n: int, size: int, count: int) -> Iterator[Integers]:
    """R draws the first row of every resample, then the second, so all must be held at once."""
    if size * count > MAX_DRAWS_HELD:
        raise LinregError(
            f"R's stream draws all the resamples at once, and {count:,} of {size:,} rows are more "
            f"than {MAX_DRAWS_HELD:,} draws. Lower R, or give a whole number as seed."
        )
    drawn = np.empty(size * count, np.min_scalar_type(n))
    for part in np.split(drawn, range(DRAWS_AT_ONCE, len(drawn), DRAWS_AT_ONCE)):
        part[:] = stream.sample(n, len(part), replace=True)
    return (rows.astype(np.intp) for rows in drawn.reshape(size, count).T)


def check_lost(usable: int, count: int, task: str, way_out: str) -> None:
    if usable < max(count / 2, 2):
        raise LinregError(f"Only {usable} of {count} resamples can {task}. {way_out}")
    if usable < count:
        warn(f"{count - usable} resample(s) could not {task}, and are left out.")
