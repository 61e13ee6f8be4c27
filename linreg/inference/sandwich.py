"""Sandwich covariances, by the definitions of R's sandwich package.

Each is bread @ meat @ bread. The bread is (X'WX)^-1, and the meat sums products of the rows'
scores w e x: each with itself (HC), within clusters, or with its neighbours in time (HAC).

The meat is built in the coordinates in which the bread is the identity, and is kept as a `half`
whose cross-product it is, so that ill-conditioned columns cost no more digits than in the fit.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.values import coded
from linreg.errors import LinregError, one_of, whole_number
from linreg.fitting.fit import Fit, RowValues, Sandwich
from linreg.fitting.generalized import GeneralizedFit
from linreg.inference.neighbouring import Stretch
from linreg.solve.triangle import Triangle, triangular
from linreg.sources.columns import Column

SomeFit = TypeVar("SomeFit", bound=Fit)
Recipe = Callable[[Fit], Sandwich]

KINDS = ("HC0", "HC1", "HC2", "HC3", "HAC")
MAX_LAG = 2_000
FULL_LEVERAGE = 1 - 1e-10


def robust(fit: SomeFit, kind: str | None, cluster: Any, lag: int | None) -> SomeFit:
    return _with_sandwich(fit, _recipe(kind, cluster, lag))


def as_robust_as(fit: SomeFit, other: Fit) -> SomeFit:
    return fit if other.sandwich is None else _with_sandwich(fit, other.sandwich.recipe)


def leverages(matrix: ModelMatrix, inverse: Floats, weights: Floats | None) -> Floats:
    """`inverse` is that of the triangle, with a row of zeros for each aliased column."""
    hat = matrix.squared_lengths(inverse)
    if weights is not None:
        hat *= weights
    hat[hat > FULL_LEVERAGE] = 1.0
    return hat


def _with_sandwich(fit: SomeFit, recipe: Recipe) -> SomeFit:
    fit.require_residual_df("A robust covariance")
    return replace(fit, sandwich=recipe(fit))


def _recipe(kind: str | None, cluster: Any, lag: int | None) -> Recipe:
    usual = "HC3" if lag is None else "HAC"
    kind = one_of("type", kind or (usual if cluster is None else "HC1"), KINDS)
    if lag is not None and kind != "HAC":
        raise LinregError("lag goes with the Newey-West covariance, as in robust('HAC', lag=4).")
    if cluster is None:
        return partial(_newey_west, lag) if kind == "HAC" else partial(_heteroscedastic, kind)
    if kind not in ("HC0", "HC1"):
        raise LinregError(f"A clustered covariance is of type 'HC1' or 'HC0', not {kind!r}.")
    return partial(_clustered, kind, copy(cluster))  # the user may edit theirs later


@dataclass(frozen=True, eq=False)
class _Scores:
    """What a worker needs of a fit. Scores are in a `unit` in which their squares are safe."""

    row_values: Callable[[ModelMatrix], RowValues]
    inverse: Floats
    unit: float

    @classmethod
    def of(cls, fit: Fit) -> "_Scores":
        solution = fit.solution
        return cls(fit.row_values(), solution.padded_inverse, solution.residual_norm or 1)

    def multipliers(self, values: RowValues) -> Floats:
        """The w e by which each row of X is multiplied."""
        residuals = values.residuals / self.unit
        return residuals if values.weights is None else values.weights * residuals

    def root(self, fit: Fit, half: Floats) -> Floats:
        return self.unit * fit.solution.inverse @ triangular(half).T


def _heteroscedastic(kind: str, fit: Fit) -> Sandwich:
    scores = _Scores.of(fit)
    triangle = fit.data.reduce(partial(_own_products, kind, scores))
    factor = np.zeros_like(fit.triangle) if triangle is None else triangle.factor
    half = factor[:, fit.design.first : -1] @ scores.inverse
    if kind == "HC1":
        half *= np.sqrt(fit.nobs / fit.df_residual)
    recipe = partial(_heteroscedastic, kind)
    return Sandwich(scores.root(fit, half), _test_df(fit, fit.df_residual), kind, recipe)


def _own_products(kind: str, scores: _Scores, matrix: ModelMatrix) -> Triangle | None:
    values = scores.row_values(matrix)
    squares = np.square(scores.multipliers(values))
    if kind in ("HC2", "HC3"):
        room = 1 - leverages(matrix, scores.inverse, values.weights)
        if not room.all():
            raise LinregError(
                f"{kind} is not defined, because row {matrix.frame.rows.index[room.argmin()]} "
                "has leverage 1: it alone decides a coefficient. Use 'HC1', or drop the row."
            )
        squares /= room if kind == "HC2" else room * room
    return matrix.triangle(values.residuals, weights=squares)


def _clustered(kind: str, cluster: Any, fit: Fit) -> Sandwich:
    scores = _Scores.of(fit)
    sums = fit.data.reduce_with("cluster", cluster, partial(_ClusterSums.of, scores)).table
    if (count := len(sums)) < 2:
        raise LinregError("All rows are in one cluster. A clustered covariance needs two or more.")
    correction = count / (count - 1)
    if kind == "HC1":
        correction *= (fit.nobs - 1) / fit.df_residual
    by = f" by {cluster}" if isinstance(cluster, str) else ""
    too_few = f". That is too few to test more than {count - 1} coefficient(s) at once."
    return Sandwich(
        root=scores.root(fit, sums.to_numpy() * np.sqrt(correction)),
        df=_test_df(fit, count - 1),
        description=f"clustered{by}, {count:,} clusters, {kind}",
        recipe=partial(_clustered, kind, cluster),
        caveat=too_few if count <= fit.rank - fit.design.intercept else "",
    )


@dataclass(frozen=True, eq=False)
class _ClusterSums:
    table: pd.DataFrame  # a row for each cluster that has any weight

    @classmethod
    def of(cls, scores: _Scores, matrix: ModelMatrix, column: Column) -> "_ClusterSums":
        groups, multipliers = coded(column), scores.multipliers(scores.row_values(matrix))
        totals = matrix.sums_by(groups.codes, len(groups.levels), multipliers)
        used = np.bincount(groups.codes, matrix.frame.weights, len(groups.levels)) > 0
        return cls(pd.DataFrame(totals @ scores.inverse, list(groups.levels))[used])

    def __add__(self, other: "_ClusterSums") -> "_ClusterSums":
        return _ClusterSums(pd.concat([self.table, other.table]).groupby(level=0, sort=False).sum())


def _newey_west(given: int | None, fit: Fit) -> Sandwich:
    usual = int(4 * (fit.nobs / 100) ** (2 / 9))  # Newey and West's rule of thumb
    lag = usual if given is None else whole_number("lag", given, least=0)
    if lag > (most := min(fit.nobs - 1, MAX_LAG)):
        raise LinregError(f"lag can be at most {most:,} here; got {lag:,}.")
    scores = _Scores.of(fit)
    meat = fit.data.reduce(lambda matrix: reduce(add, _stretches(scores, lag, matrix))).meat
    values, vectors = np.linalg.eigh(meat)
    root = scores.root(fit, (vectors * np.sqrt(values.clip(0))).T)
    recipe = partial(_newey_west, given)
    return Sandwich(root, _test_df(fit, fit.df_residual), f"Newey-West, lag {lag}", recipe)


def _stretches(scores: _Scores, lag: int, matrix: ModelMatrix) -> Iterator[Stretch]:
    multipliers = scores.multipliers(scores.row_values(matrix))
    yield Stretch.of(np.empty((0, scores.inverse.shape[1])), lag)  # a chunk may have no rows
    for part, block in matrix.products(scores.inverse):
        yield Stretch.of(block * multipliers[part, None], lag)


def _test_df(fit: Fit, df: int) -> float:
    """As in lmtest, a glm's robust tests are z and chi-squared tests."""
    return np.inf if isinstance(fit, GeneralizedFit) else df
