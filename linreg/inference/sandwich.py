"""Sandwich covariances, by the definitions of R's sandwich package.

Each is bread @ meat @ bread. The bread is (X'WX)^-1, and the meat sums products of the rows'
scores w e x: each with itself (HC), within clusters, or with its neighbours in time (HAC).
"""

from collections.abc import Iterator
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
from linreg.solve.triangle import triangular
from linreg.sources.columns import Column

SomeFit = TypeVar("SomeFit", bound=Fit)

MAX_LAG = 2_000
FULL_LEVERAGE = 1 - 1e-10


def robust(fit: SomeFit, kind: str | None, cluster: Any, lag: int | None) -> SomeFit:
    fit.require_residual_df("A robust covariance")
    kind = one_of(
        "type",
        kind or ("HC1" if cluster is not None else "HAC" if lag is not None else "HC3"),
        ("HC0", "HC1", "HC2", "HC3", "HAC"),
    )
    if lag is not None and kind != "HAC":
        raise LinregError("lag goes with the Newey-West covariance, as in robust('HAC', lag=4).")
    if cluster is not None:
        if kind not in ("HC0", "HC1"):
            raise LinregError(f"A clustered covariance is of type 'HC1' or 'HC0', not {kind!r}.")
        own = (
            cluster
            if isinstance(cluster, str)
            else cluster.copy()
            if hasattr(cluster, "copy")
            else cluster
        )
        recipe = partial(_clustered, kind, own)
    else:
        recipe = partial(_newey_west, lag) if kind == "HAC" else partial(_heteroscedastic, kind)
    return replace(fit, sandwich=recipe(fit))


def as_robust_as(fit: SomeFit, other: Fit) -> SomeFit:
    return fit if other.sandwich is None else replace(fit, sandwich=other.sandwich.recipe(fit))


def leverages(matrix: ModelMatrix, inverse: Floats, weights: Floats | None) -> Floats:
    """`inverse` is that of the triangle, with a row of zeros for each aliased column."""
    hat = matrix.squared_lengths(inverse)
    if weights is not None:
        hat *= weights
    hat[hat > FULL_LEVERAGE] = 1.0
    return hat


def _heteroscedastic(kind: str, fit: Fit) -> Sandwich:
    row_values, inverse = fit.row_values(), fit.solution.padded(fit.solution.inverse)

    def meat(matrix: ModelMatrix) -> Any:
        values = row_values(matrix)
        squares = np.square(_scores(values))
        if kind in ("HC2", "HC3"):
            room = 1 - leverages(matrix, inverse, values.weights)
            if not room.all():
                raise LinregError(
                    f"{kind} is not defined, because row {matrix.frame.rows.index[room.argmin()]} "
                    "has leverage 1: it alone decides a coefficient. Use 'HC1', or drop the row."
                )
            squares /= room if kind == "HC2" else room * room
        return matrix.triangle(values.residuals, weights=squares)

    triangle = fit.data.reduce(meat)
    factor = np.zeros_like(fit.triangle) if triangle is None else triangle.factor
    half = factor[:, fit.design.first : -1] @ inverse
    half *= np.sqrt(fit.nobs / fit.df_residual) if kind == "HC1" else 1.0
    return _sandwich(fit, half, fit.df_residual, kind, partial(_heteroscedastic, kind))


def _clustered(kind: str, cluster: Any, fit: Fit) -> Sandwich:
    row_values, inverse = fit.row_values(), fit.solution.padded(fit.solution.inverse)

    def sums(matrix: ModelMatrix, column: Column) -> _ClusterSums:
        groups, values = coded(column), row_values(matrix)
        totals = matrix.sums_by(groups.codes, len(groups.levels), _scores(values))
        counted = (
            groups.codes if matrix.frame.weights is None else groups.codes[matrix.frame.weights > 0]
        )
        used = np.bincount(counted, minlength=len(groups.levels)) > 0
        return _ClusterSums(pd.DataFrame(totals @ inverse, list(groups.levels))[used])

    half = fit.data.reduce_with("cluster", cluster, sums).table.to_numpy()
    if (count := len(half)) < 2:
        raise LinregError("All rows are in one cluster. A clustered covariance needs two or more.")
    correction = count / (count - 1) * ((fit.nobs - 1) / fit.df_residual if kind == "HC1" else 1)
    by = f" by {cluster}" if isinstance(cluster, str) else ""
    description = f"clustered{by}, {count:,} clusters, {kind}"
    return _sandwich(
        fit, half * np.sqrt(correction), count - 1, description, partial(_clustered, kind, cluster)
    )


def _newey_west(given: int | None, fit: Fit) -> Sandwich:
    usual = int(4 * (fit.nobs / 100) ** (2 / 9))
    lag = usual if given is None else whole_number("lag", given, least=0)
    if lag > (most := min(fit.nobs - 1, MAX_LAG)):
        raise LinregError(f"lag can be at most {most:,} here; got {lag:,}.")
    row_values, inverse = fit.row_values(), fit.solution.padded(fit.solution.inverse)

    def stretches(matrix: ModelMatrix) -> Iterator[_Stretch]:
        scores = _scores(row_values(matrix))
        yield _Stretch.of(np.empty((0, inverse.shape[1])), lag)
        for part, block in matrix.products(inverse):
            yield _Stretch.of(block * scores[part, None], lag)

    values, vectors = np.linalg.eigh(fit.data.reduce(lambda m: reduce(add, stretches(m))).meat)
    half = (vectors * np.sqrt(values.clip(0))).T
    return _sandwich(
        fit, half, fit.df_residual, f"Newey-West, lag {lag}", partial(_newey_west, given)
    )


def _scores(values: RowValues) -> Floats:
    return values.residuals if values.weights is None else values.weights * values.residuals


def _sandwich(fit: Fit, half: Floats, df: float, description: str, recipe: Any) -> Sandwich:
    """half' half is the meat, in the coordinates in which the bread is the identity."""
    root = fit.solution.inverse @ triangular(half).T
    return Sandwich(root, np.inf if isinstance(fit, GeneralizedFit) else df, description, recipe)


@dataclass(frozen=True, eq=False)
class _ClusterSums:
    table: pd.DataFrame

    def __add__(self, other: "_ClusterSums") -> "_ClusterSums":
        return _ClusterSums(pd.concat([self.table, other.table]).groupby(level=0, sort=False).sum())


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Consecutive rows: their meat, and the scores at each end that the neighbours reach."""

    meat: Floats
    head: Floats
    tail: Floats
    lag: int

    @classmethod
    def of(cls, scores: Floats, lag: int) -> "_Stretch":
        """Two rows share as many windows of lag + 1 rows as Bartlett's weights would have it."""
        running = np.pad(scores, ((lag + 1, lag), (0, 0))).cumsum(axis=0)
        windows = running[lag + 1 :] - running[: -lag - 1]
        return cls(
            windows.T @ windows / (lag + 1), scores[:lag], scores[max(len(scores) - lag, 0) :], lag
        )

    def __add__(self, later: "_Stretch") -> "_Stretch":
        gaps = np.arange(len(self.tail), 0, -1)[:, None] + np.arange(len(later.head))
        across = self.tail.T @ (1 - gaps / (self.lag + 1)).clip(0) @ later.head
        head, tail = np.vstack([self.head, later.head]), np.vstack([self.tail, later.tail])
        meat = self.meat + later.meat + across + across.T
        return _Stretch(meat, head[: self.lag], tail[max(len(tail) - self.lag, 0) :], self.lag)
