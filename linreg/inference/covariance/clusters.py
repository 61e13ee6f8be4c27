"""The meat of a covariance that is clustered one way or several.

One way, it is the cross-product of the clusters' summed scores. By firm and year, it is
meat(firm) + meat(year) - meat(firm:year), which can have negative eigenvalues.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import eigh, lapack, qr, solve_triangular

from linreg.arrays import Floats, Mask
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.estimates import MAX_UNIDENTIFIED
from linreg.fitting.fit import Fit
from linreg.inference.covariance.groupings import Grouping, Groups, groupings_text, reduce_by
from linreg.inference.covariance.scores import FAINT, Scores, exceeds
from linreg.solve.triangle import triangular
from linreg.threads import one_thread_on_square

ROUNDING = 1e-10  # a negative eigenvalue this small, beside the meats that were added, is zero
LEAST_SQUARE = 1e-10  # of a direction that counts, where the largest are near 1
MOST_SPREAD = 1e7  # of variances, for the quicker method of eigenvalues to keep nine digits
LEAST_SPARSE_RANK = 40
SPARSE_COST = 10  # a cluster's sum is sparse if it has this many columns for each of its rows


@dataclass(frozen=True, eq=False)
class ClusterMeat:
    triangle: Floats  # whose cross-product it is
    counts: list[int]  # of the clusters in each grouping
    singular: list[Grouping]  # those whose own meat all but vanishes in some direction
    was_indefinite: bool = False
    seen: Floats | None = None  # `seen_by_clusters`, if that was needed


def cluster_meat(fit: Fit, groupings: Sequence[Grouping], absorb: bool = True) -> ClusterMeat:
    """Cameron, Gelbach and Miller: add each grouping's meat, take away each pair's, and so on.

    With `absorb`, the clusters' own effects are projected out before the eigenvalues are judged.
    Their variances mean nothing, and raising them to zero would inflate those of the slopes.
    """
    ways = [_OneWay(fit, grouping) for grouping in groupings]
    counts = [way.count for way in ways]
    singular = [way.grouping for way in ways if way.is_singular]
    if len(ways) == 1:
        return ClusterMeat(ways[0].triangle, counts, singular)
    meat = np.sum([way.meat for way in ways], axis=0)
    rounding = ROUNDING * np.trace(meat)
    for size in range(2, len(groupings) + 1):
        for some in combinations(groupings, size):
            meat -= (-1) ** size * _OneWay(fit, sum(some, ())).meat
    if meat.size and exceeds(meat, rounding):
        return ClusterMeat(lapack.dpotrf(meat)[0], counts, singular)
    seen = seen_by_clusters(fit, singular)
    if absorb and seen.shape[1] < fit.rank:
        meat = seen @ (seen.T @ meat @ seen) @ seen.T
    if rounding and not exceeds(meat, -rounding):
        return ClusterMeat(triangular(_positive_part(fit, meat)), counts, singular, True, seen)
    values, vectors = np.linalg.eigh(meat)
    half = (vectors * np.sqrt(values * (values > rounding))).T
    return ClusterMeat(triangular(half), counts, singular, False, seen)


@dataclass(frozen=True, eq=False)
class _OneWay:
    fit: Fit
    grouping: Grouping

    @cached_property
    def count(self) -> int:
        if (count := self._by_level[0] if self._by_level else len(self._sums)) < 2:
            by = f" of {text}" if (text := groupings_text([self.grouping])) else ""
            raise LinregError(
                f"All rows are in one cluster{by}. A clustered covariance needs two or more."
            )
        return count

    @cached_property
    def meat(self) -> Floats:
        products = self._by_level[1] if self._by_level else self._sums.T @ self._sums
        return products * (self.count / (self.count - 1))

    @cached_property
    def is_singular(self) -> bool:
        if not 0 < self.fit.rank < self.count:
            return True
        return not exceeds(self.meat, FAINT * max(self.meat.diagonal().max(), 1 / self.fit.nobs))

    @property
    def triangle(self) -> Floats:
        """Cholesky's method is the quicker, but would leave rounding where the meat vanishes."""
        if self.is_singular:
            return triangular(self._sums) * np.sqrt(self.count / (self.count - 1))
        return lapack.dpotrf(self.meat)[0]

    @cached_property
    def _sums(self) -> Floats:
        scores = Scores.of(self.fit)
        work = partial(_Sums.of, scores.of_errors, scores)
        return reduce_by(self.fit.data, self.grouping, work).table.to_numpy()

    @cached_property
    def _by_level(self) -> tuple[int, Floats] | None:
        """The count, and the sums' cross-product. Only in memory is each cluster seen whole."""
        if self.fit.data.held is None or self.fit.rank < LEAST_SPARSE_RANK:
            return None
        return reduce_by(self.fit.data, self.grouping, partial(_if_sparse, Scores.of(self.fit)))


def _if_sparse(scores: Scores, matrix: ModelMatrix, groups: Groups) -> tuple[int, Floats] | None:
    """Small clusters meet few of a factor's levels, so their sums need not be written out."""
    count, rank = int(_have_weight(matrix, groups).sum()), len(scores.kept)
    if count < rank or SPARSE_COST * len(matrix.frame) > count * rank:
        return None
    if (product := matrix.by_level(scores.inverse)) is None:
        return None
    products = product.products_of_sums(groups.codes, *scores.of_errors(matrix))
    return None if products is None else (count, products)


def _have_weight(matrix: ModelMatrix, groups: Groups) -> Mask:
    return np.bincount(groups.codes, matrix.frame.weights, len(groups.labels)) > 0


def cluster_totals(fit: Fit, by: Grouping, values: Callable[[ModelMatrix], Floats]) -> Floats:
    """The sizes of the clusters, and their sums of a value for each row."""

    def sums(matrix: ModelMatrix, groups: Groups) -> _Sums:
        used = None if matrix.frame.weights is None else matrix.frame.weights > 0
        totals = [np.bincount(groups.codes, v, len(groups.labels)) for v in (used, values(matrix))]
        return _Sums(pd.DataFrame(np.transpose(totals), groups.labels))

    return reduce_by(fit.data, by, sums).table.to_numpy().T


def satterthwaite(fit: Fit, grouping: Grouping, count: int) -> tuple[float, float]:
    """For the last `count` columns: the share of their variance that the meat keeps, and its df.

    Both are for independent errors, as in Bell and McCaffrey's correction, and for the combination
    that keeps the least. They are small where a few clusters have most of the leverage.
    """
    sums = _sums_along(fit, grouping, Scores.of(fit), np.eye(count, fit.rank, fit.rank - count))
    blocks = sums.to_numpy().reshape(len(sums), count, -1)
    shares, vectors = np.linalg.eigh(np.identity(count) - np.einsum("gak,gbk->ab", blocks, blocks))
    fitted = vectors[:, 0] @ blocks
    own = fitted[:, -count:] @ vectors[:, 0]
    spread = own @ (own - 2 * np.square(fitted).sum(axis=1)) + np.square(fitted.T @ fitted).sum()
    return float(shares[0]), float(shares[0] ** 2 / spread) if shares[0] > FAINT else np.nan


def seen_by_clusters(fit: Fit, groupings: Sequence[Grouping]) -> Floats:
    """An orthonormal basis for the directions whose variance each of these groupings can see."""
    if not groupings:
        return np.identity(fit.rank)
    with one_thread_on_square(fit.rank):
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
    return first @ directions[:, cosines**2 > 1 - MAX_UNIDENTIFIED]


def _positive_part(fit: Fit, meat: Floats) -> Floats:
    """As in `vcovCL(fix = TRUE)`, it is the covariance's eigenvalues that are raised to zero."""
    inverse = fit.solution.inverse / np.abs(fit.solution.inverse).max()
    covariance = inverse @ meat @ inverse.T
    # With the largest variances first, the QR algorithm keeps the digits of the smallest.
    sizes = np.abs(covariance.diagonal())
    order, driver = np.argsort(-sizes), "evd" if sizes.sum() < MOST_SPREAD * sizes.min() else "ev"
    with one_thread_on_square(len(meat)):
        values, vectors = eigh(covariance[np.ix_(order, order)], driver=driver)
        root = (vectors * np.sqrt(values.clip(0)))[np.argsort(order)][:, values > 0]
        return solve_triangular(inverse, root).T


def _sums_along(fit: Fit, grouping: Grouping, scores: Scores, directions: Floats) -> pd.DataFrame:
    """The clusters' scores, side by side, if the errors lay along each of these directions."""

    def multipliers(matrix: ModelMatrix) -> Floats:
        errors = matrix.times(scores.inverse @ directions.T)
        weights = scores.row_values(matrix).weights
        return errors.T if weights is None else errors.T * weights

    return reduce_by(fit.data, grouping, partial(_Sums.of, multipliers, scores)).table


@dataclass(frozen=True, eq=False)
class _Sums:
    table: pd.DataFrame  # a row for each cluster that has any weight

    @classmethod
    def of(
        cls,
        multipliers: Callable[[ModelMatrix], Iterable[Floats]],
        scores: Scores,
        matrix: ModelMatrix,
        groups: Groups,
    ) -> "_Sums":
        count, used = len(groups.labels), _have_weight(matrix, groups)
        sums = [
            scores.whitened(matrix.sums_by(groups.codes, count, m)) for m in multipliers(matrix)
        ]
        table = pd.DataFrame(np.hstack(sums) if sums[1:] else sums[0], groups.labels, copy=False)
        return cls(table if used.all() else table[used])

    def __add__(self, other: "_Sums") -> "_Sums":
        if not len(self.table) or not len(other.table):  # an empty index may be of another type
            return self if len(self.table) else other
        both = pd.concat([self.table, other.table])
        return _Sums(both.groupby(level=list(range(both.index.nlevels)), sort=False).sum())
