"""The meat of a covariance that is clustered one way or several.

One way, it is the cross-product of the clusters' summed scores. By firm and year, it is
meat(firm) + meat(year) - meat(firm:year), which can have negative eigenvalues.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import eigh, lapack, qr

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.estimates import MOST_HIDDEN
from linreg.fitting.fit import Fit
from linreg.inference.covariance.groupings import Grouping, Groups, groupings_text, reduce_by
from linreg.inference.covariance.scores import Scores
from linreg.solve.triangle import triangular

ROUNDING = 1e-10  # a negative eigenvalue this small, beside the meats that were added, is zero
LEAST_SQUARE = 1e-10  # of a direction that counts, where the largest are near 1


@dataclass(frozen=True, eq=False)
class ClusterMeat:
    half: Floats
    counts: list[int]  # of the clusters in each grouping
    was_indefinite: bool = False


def cluster_meat(fit: Fit, groupings: Sequence[Grouping]) -> ClusterMeat:
    """Cameron, Gelbach and Miller: add each grouping's meat, take away each pair's, and so on."""
    halves, counts = zip(*(_one_way(fit, grouping) for grouping in groupings), strict=True)
    if len(groupings) == 1:
        return ClusterMeat(halves[0], list(counts))
    meat = np.sum([half.T @ half for half in halves], axis=0)
    rounding = ROUNDING * np.trace(meat)
    for size in range(2, len(groupings) + 1):
        for some in combinations(groupings, size):
            half, _ = _one_way(fit, sum(some, ()))
            meat -= (-1) ** size * half.T @ half
    values, vectors = np.linalg.eigh(meat)
    if values.min(initial=0) >= -rounding:
        return ClusterMeat((vectors * np.sqrt(values * (values > rounding))).T, list(counts))
    return ClusterMeat(_positive_part(fit, meat), list(counts), was_indefinite=True)


def seen_by_clusters(fit: Fit, groupings: Sequence[Grouping]) -> Floats:
    """An orthonormal basis for the directions whose variance every grouping can see."""
    return reduce(_common_span, (_seen_one_way(fit, grouping) for grouping in groupings))


def _seen_one_way(fit: Fit, grouping: Grouping) -> Floats:
    """The directions in which some errors would give the clusters a score.

    The real scores cannot tell, since few clusters span few directions. So errors are made up: a
    random combination of the columns, times a random number for each cluster. More are drawn
    until one adds no direction.
    """
    scores, random = Scores.of(fit), np.random.default_rng(0)
    products, draws = np.zeros((fit.rank, fit.rank)), 2
    while True:
        raw = _sums_along(fit, grouping, scores, random.normal(size=(draws, fit.rank)))
        by_draw = raw.to_numpy().reshape(len(raw), draws, -1)
        errors = random.normal(size=(len(raw), draws, 1)) * by_draw
        fitted = _sums_along(fit, grouping, scores, errors.sum(axis=0)).reindex(raw.index)
        residuals = errors - fitted.to_numpy().reshape(errors.shape)
        earlier, last = residuals[:, :-1].reshape(-1, fit.rank), residuals[:, -1]
        products += earlier.T @ earlier
        before = _span(products).shape[1]
        products += last.T @ last
        if (seen := _span(products)).shape[1] <= before or seen.shape[1] == fit.rank:
            return seen
        draws *= 2


def _span(products: Floats) -> Floats:
    """An orthonormal basis for the vectors whose summed outer products these are."""
    if not products.diagonal().max() > LEAST_SQUARE:
        return products[:, :0]
    factor, order, rank, _ = lapack.dpstrf(products, tol=LEAST_SQUARE, lower=True)
    return qr(np.tril(factor[:, :rank])[np.argsort(order)], mode="economic")[0]


def _common_span(first: Floats, second: Floats) -> Floats:
    directions, cosines, _ = np.linalg.svd(first.T @ second, full_matrices=False)
    return first @ directions[:, cosines**2 > 1 - MOST_HIDDEN]


def _one_way(fit: Fit, grouping: Grouping) -> tuple[Floats, int]:
    scores = Scores.of(fit)
    work = partial(_Sums.of, scores.of_errors, scores.inverse)
    sums = reduce_by(fit.data, grouping, work).table.to_numpy()
    if (count := len(sums)) < 2:
        by = f" of {text}" if (text := groupings_text([grouping])) else ""
        raise LinregError(
            f"All rows are in one cluster{by}. A clustered covariance needs two or more."
        )
    return triangular(sums) * np.sqrt(count / (count - 1)), count


def _positive_part(fit: Fit, meat: Floats) -> Floats:
    """As in `vcovCL(fix = TRUE)`, it is the covariance's eigenvalues that are raised to zero."""
    inverse = fit.solution.inverse / np.abs(fit.solution.inverse).max()
    covariance = inverse @ meat @ inverse.T
    # With the largest variances first, the QR algorithm keeps the digits of the smallest.
    order = np.argsort(-np.abs(covariance.diagonal()))
    values, vectors = eigh(covariance[np.ix_(order, order)], driver="ev")
    root = (vectors * np.sqrt(values.clip(0)))[np.argsort(order)]
    return np.linalg.solve(inverse, root).T


def _sums_along(fit: Fit, grouping: Grouping, scores: Scores, directions: Floats) -> pd.DataFrame:
    """The clusters' scores, side by side, if the errors lay along each of these directions."""

    def multipliers(matrix: ModelMatrix) -> Floats:
        errors = matrix.times(scores.inverse @ directions.T)
        weights = scores.row_values(matrix).weights
        return errors.T if weights is None else errors.T * weights

    return reduce_by(fit.data, grouping, partial(_Sums.of, multipliers, scores.inverse)).table


@dataclass(frozen=True, eq=False)
class _Sums:
    table: pd.DataFrame  # a row for each cluster that has any weight

    @classmethod
    def of(
        cls,
        multipliers: Callable[[ModelMatrix], Iterable[Floats]],
        inverse: Floats,
        matrix: ModelMatrix,
        groups: Groups,
    ) -> "_Sums":
        count = len(groups.labels)
        used = np.bincount(groups.codes, matrix.frame.weights, count) > 0
        sums = [matrix.sums_by(groups.codes, count, m)[used] @ inverse for m in multipliers(matrix)]
        return cls(pd.DataFrame(np.hstack(sums), groups.labels[used], copy=False))

    def __add__(self, other: "_Sums") -> "_Sums":
        if not len(self.table) or not len(other.table):  # an empty index may be of another type
            return self if len(self.table) else other
        both = pd.concat([self.table, other.table])
        return _Sums(both.groupby(level=list(range(both.index.nlevels)), sort=False).sum())
