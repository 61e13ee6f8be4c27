"""The meat of a covariance that is clustered one way or several.

One way, it is the cross-product of the clusters' summed scores. By firm and year, it is
meat(firm) + meat(year) - meat(firm:year), which can have negative eigenvalues
(Cameron, Gelbach and Miller 2011, "Robust inference with multiway clustering").
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import eigh, lapack, qr, solve_triangular

from linreg.arrays import Floats, Mask, norms
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.estimates import MAX_UNIDENTIFIED
from linreg.fitting.fit import Fit
from linreg.inference.covariance.groupings import Grouping, Groups, groupings_text, reduce_by
from linreg.inference.covariance.nesting import WithinScores
from linreg.inference.covariance.scores import (
    NEARLY_SINGULAR,
    RANK_TOLERANCE,
    RegressionScores,
    SandwichFit,
    Scores,
    exceeds,
    root_of,
)
from linreg.solve.least_squares import svd
from linreg.solve.triangle import triangular
from linreg.threads import one_thread_on_square

ROUNDING = 1e-10  # a negative eigenvalue this small, beside the meats that were added, is zero
MAX_SPREAD = 1e7  # of variances, for the quicker method of eigenvalues to keep nine digits
MIN_SPARSE_RANK = 40
SPARSE_COST = 10  # a cluster's sum is sparse if it has this many columns for each of its rows


@dataclass(frozen=True, eq=False)
class ClusterMeat:
    triangle: Floats  # whose cross-product it is
    counts: list[int]  # of the clusters in each grouping
    singular: list[Grouping]  # those whose own meat all but vanishes in some direction
    was_indefinite: bool = False
    identified: Floats | None = None  # `identified_directions`, if those were needed


def cluster_meat(
    fit: SandwichFit, scores: Scores, groupings: Sequence[Grouping], absorb: bool = True
) -> ClusterMeat:
    """Add each grouping's meat, take away each pair's, and so on.

    With `absorb`, the clusters' own effects are projected out before the eigenvalues are judged.
    Their variances mean nothing, and raising them to zero would inflate those of the slopes.
    """
    ways = [_OneWay(fit, scores, grouping) for grouping in groupings]
    counts = [way.count for way in ways]
    singular = [way.grouping for way in ways if way.is_singular]
    rule = "each" if isinstance(fit, Fit) else fit.cluster_correction

    def correction(way: _OneWay) -> float:
        count = way.count if rule == "each" else min(counts)
        return 1.0 if rule == "none" else count / (count - 1)

    if len(ways) == 1:
        return ClusterMeat(ways[0].triangle * np.sqrt(correction(ways[0])), counts, singular)
    meat = np.sum([correction(way) * way.meat for way in ways], axis=0)
    rounding = ROUNDING * np.trace(meat)
    for size in range(2, len(groupings) + 1):
        for some in combinations(groupings, size):
            cells = _OneWay(fit, scores, sum(some, ()))
            meat -= (-1) ** size * correction(cells) * cells.meat
    if meat.size and scores.rank == fit.rank and exceeds(meat, rounding):
        return ClusterMeat(lapack.dpotrf(meat)[0], counts, singular)
    basis = identified_directions(fit, scores, singular)
    if absorb and basis.shape[1] < scores.rank:
        meat = basis @ (basis.T @ meat @ basis) @ basis.T
    if rounding and not exceeds(meat, -rounding):
        return ClusterMeat(triangular(_positive_part(scores, meat)), counts, singular, True, basis)
    return ClusterMeat(root_of(meat, rounding), counts, singular, False, basis)


@dataclass(frozen=True, eq=False)
class _OneWay:
    """One grouping's meat, with no small-sample correction."""

    fit: SandwichFit
    scores: Scores
    grouping: Grouping

    @cached_property
    def count(self) -> int:
        if (count := self._sparse[0] if self._sparse else len(self._sums)) < 2:
            by = f" of {text}" if (text := groupings_text([self.grouping])) else ""
            raise LinregError(
                f"All rows are in one cluster{by}. A clustered covariance needs two or more."
            )
        return count

    @cached_property
    def meat(self) -> Floats:
        return self._sparse[1] if self._sparse else self._sums.T @ self._sums

    @cached_property
    def is_singular(self) -> bool:
        if self.scores.rank < self.fit.rank or not 0 < self.fit.rank < self.count:
            return True
        usual = max(self.meat.diagonal().max(), 1 / self.fit.nobs)
        return not exceeds(self.meat, NEARLY_SINGULAR * usual)

    @property
    def triangle(self) -> Floats:
        """Cholesky's method is the quicker, but would leave rounding where the meat vanishes."""
        return triangular(self._sums) if self.is_singular else lapack.dpotrf(self.meat)[0]

    @cached_property
    def _sums(self) -> Floats:
        return _by_cluster(self.fit, self.grouping, self.scores.sums).to_numpy()

    @cached_property
    def _sparse(self) -> tuple[int, Floats] | None:
        """The count and the meat, from sparse sums. Only in memory is each cluster seen whole."""
        data, scores, is_wide = self.fit.data, self.scores, self.scores.rank >= MIN_SPARSE_RANK
        if data.held is None or not (is_wide and isinstance(scores, RegressionScores)):
            return None
        return reduce_by(data, self.grouping, partial(_if_sparse, scores))


def _if_sparse(
    scores: RegressionScores, matrix: ModelMatrix, groups: Groups
) -> tuple[int, Floats] | None:
    """Small clusters meet few of a factor's levels, so their sums need not be written out."""
    count, rank = int(_have_weight(matrix, groups).sum()), scores.rank
    if count < rank or SPARSE_COST * len(matrix.frame) > count * rank:
        return None
    if (product := matrix.by_level(scores.bread_root)) is None:
        return None
    products = product.products_of_sums(groups.codes, scores.multipliers(scores.row_values(matrix)))
    return None if products is None else (count, products)


def _have_weight(matrix: ModelMatrix, groups: Groups) -> Mask:
    return np.bincount(groups.codes, matrix.frame.weights, len(groups.labels)) > 0


def cluster_totals(fit: Fit, by: Grouping, values: Callable[[ModelMatrix], Floats]) -> Floats:
    """The sizes of the clusters, and their sums of a value for each row."""

    def sums(matrix: ModelMatrix, groups: Groups) -> Floats:
        weights = matrix.frame.weights
        used = np.ones(len(groups.codes)) if weights is None else weights > 0
        return groups.sums(np.transpose([used, values(matrix)]))

    return _by_cluster(fit, by, sums).to_numpy().T


def satterthwaite(fit: Fit, grouping: Grouping, count: int) -> tuple[float, float]:
    """For the last `count` columns: the share of their variance that the meat keeps, and its df.

    Both are for independent errors, as in Bell and McCaffrey (2002), and for the combination
    that keeps the least. They are small where a few clusters have most of the leverage.
    """
    directions = np.eye(count, fit.rank, fit.rank - count)
    sums = _by_cluster(fit, grouping, partial(RegressionScores.of(fit).information, directions))
    blocks = sums.to_numpy().reshape(len(sums), count, -1)
    shares, vectors = np.linalg.eigh(np.identity(count) - np.einsum("gak,gbk->ab", blocks, blocks))
    fitted = vectors[:, 0] @ blocks
    own = fitted[:, -count:] @ vectors[:, 0]
    spread = own @ (own - 2 * np.square(fitted).sum(axis=1)) + np.square(fitted.T @ fitted).sum()
    share = float(shares[0])
    return share, float(share**2 / spread) if share > NEARLY_SINGULAR else np.nan


def identified_directions(
    fit: SandwichFit, scores: Scores, groupings: Sequence[Grouping]
) -> Floats:
    """An orthonormal basis for the directions whose variance each of these groupings identifies."""
    if not groupings:
        return np.identity(scores.rank)
    with one_thread_on_square(scores.rank):
        return reduce(_common_span, (_identified_by(fit, scores, way) for way in groupings))


def _identified_by(fit: SandwichFit, scores: Scores, grouping: Grouping) -> Floats:
    """The span of the clusters' summed scores, over all the errors that there could have been.

    The real scores do not show it, since G clusters span at most G - 1 directions. So errors are
    simulated: a random combination of the columns, times a random number for each cluster. The
    model is fitted to them, and its residuals give scores. More are drawn until one adds nothing.
    """
    if isinstance(scores, WithinScores) and grouping is not scores.nested_in:
        return _identified_across(fit, scores, grouping)
    rank = scores.rank

    def along(directions: Floats) -> pd.DataFrame:
        return _by_cluster(fit, grouping, partial(scores.information, directions))

    random, products, draws = np.random.default_rng(0), np.zeros((rank, rank)), 2
    while True:
        raw = along(random.normal(size=(draws, rank)))
        by_draw = raw.to_numpy().reshape(len(raw), draws, -1)
        errors = random.normal(size=(len(raw), draws, 1)) * by_draw
        fitted = along(scores.step(errors.sum(axis=0))).reindex(raw.index)
        residuals = errors - fitted.to_numpy().reshape(errors.shape)
        earlier, last = residuals[:, :-1].reshape(-1, rank), residuals[:, -1]
        products += earlier.T @ earlier
        before = _span(products).shape[1]
        products += last.T @ last
        if (basis := _span(products)).shape[1] <= before or basis.shape[1] == rank:
            return basis
        draws *= 2


def _identified_across(fit: SandwichFit, scores: WithinScores, grouping: Grouping) -> Floats:
    """The same for a grouping that cuts across the levels which the scores leave out."""
    draws, before = 2, -1
    while True:
        basis = _span(reduce_by(fit.data, grouping, partial(scores.unexplained, draws)))
        if basis.shape[1] <= before or basis.shape[1] == scores.rank:
            return basis
        draws, before = 2 * draws, basis.shape[1]


def _span(products: Floats) -> Floats:
    """An orthonormal basis for the vectors whose summed outer products these are."""
    if not products.diagonal().max() > RANK_TOLERANCE:
        return products[:, :0]
    factor, order, rank, _ = lapack.dpstrf(products, tol=RANK_TOLERANCE, lower=True)
    return qr(np.tril(factor[:, :rank])[np.argsort(order)], mode="economic")[0]


def _common_span(first: Floats, second: Floats) -> Floats:
    directions, cosines, _ = svd(first.T @ second)
    return first @ directions[:, cosines**2 > 1 - MAX_UNIDENTIFIED]


def _positive_part(scores: Scores, meat: Floats) -> Floats:
    """As in `vcovCL(fix = TRUE)`, it is the covariance's eigenvalues that are raised to zero."""
    inverse = scores.bread_root[scores.kept] / np.abs(scores.bread_root).max()
    columns = np.arange(scores.rank)
    if scores.rank < len(inverse):  # a rotation to fewer rows changes no eigenvalue
        largest_first = inverse[np.argsort(-norms(inverse, axis=1))]
        inverse, columns = qr(largest_first, mode="economic", pivoting=True)[1:]
    covariance = inverse @ meat[np.ix_(columns, columns)] @ inverse.T
    # With the largest variances first, the QR algorithm keeps the digits of the smallest.
    sizes = np.abs(covariance.diagonal())
    order, driver = np.argsort(-sizes), "evd" if sizes.sum() < MAX_SPREAD * sizes.min() else "ev"
    with one_thread_on_square(len(meat)):
        values, vectors = eigh(covariance[np.ix_(order, order)], driver=driver)
        root = (vectors * np.sqrt(values.clip(0)))[np.argsort(order)][:, values > 0]
        return solve_triangular(inverse, root)[np.argsort(columns)].T


def _by_cluster(
    fit: SandwichFit, grouping: Grouping, sums: Callable[[ModelMatrix, Groups], Floats]
) -> pd.DataFrame:
    """Each chunk's sums, added up by label. There is a row for each cluster that has any weight."""

    def of_chunk(matrix: ModelMatrix, groups: Groups) -> _Sums:
        table = pd.DataFrame(sums(matrix, groups), groups.labels, copy=False)
        return _Sums(table if (used := _have_weight(matrix, groups)).all() else table[used])

    return reduce_by(fit.data, grouping, of_chunk).table


@dataclass(frozen=True, eq=False)
class _Sums:
    table: pd.DataFrame

    def __add__(self, other: "_Sums") -> "_Sums":
        if not len(self.table) or not len(other.table):  # an empty index may be of another type
            return self if len(self.table) else other
        both = pd.concat([self.table, other.table])
        return _Sums(both.groupby(level=list(range(both.index.nlevels)), sort=False).sum())
