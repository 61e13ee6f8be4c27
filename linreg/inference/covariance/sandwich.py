"""Sandwich covariances, by the definitions of R's sandwich package.

Each is bread @ meat @ bread. The bread is (X'WX)^-1, and the meat sums products of the rows'
scores w e x: each with itself (HC), within clusters, or with its neighbours in time (HAC).

The meat is built in the coordinates in which the bread is the identity, and is kept as a `half`
whose cross-product it is, so that ill-conditioned columns cost no more digits than in the fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import blas, lapack, qr

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, listed, one_of, whole_number
from linreg.fitting.estimates import IdentifiedVariances
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted, Sandwich
from linreg.inference.covariance.clusters import ClusterMeat, cluster_meat, seen_by_clusters
from linreg.inference.covariance.groupings import Grouping, groupings_of, groupings_text, reduce_by
from linreg.inference.covariance.nesting import nested_df
from linreg.inference.covariance.scores import FAINT, Scores, Stretch, exceeds
from linreg.inference.covariance.times import in_time_order, require_order, time_marks
from linreg.solve.triangle import Triangle, triangular

SomeFit = TypeVar("SomeFit", bound=Fit)
Recipe = Callable[[Fit], Sandwich]

KINDS = ("HC0", "HC1", "HC2", "HC3", "HAC")
MAX_LAG = 2_000
# Relative to the ordinary standard error, a smaller one is what is left by rounding, or by setting
# a negative variance to zero.
LEFT_BY_ROUNDING, LEFT_BY_CLIPPING = 1e-10, 1e-3


def robust(fit: SomeFit, kind: str | None, cluster: Any, lag: int | None) -> SomeFit:
    return _with_sandwich(fit, _recipe(fit, kind, cluster, lag))


def as_robust_as(fit: Any, other: Fitted) -> Any:
    return fit if other.sandwich is None else _with_sandwich(fit, other.sandwich.recipe)


def clusterings(fit: Fitted) -> tuple[Grouping, ...]:
    """Empty, unless the fit's covariance is clustered."""
    recipe = fit.sandwich and fit.sandwich.recipe
    return recipe.groupings if isinstance(recipe, Clustered) else ()


@dataclass(frozen=True, eq=False)
class Heteroscedastic:
    kind: str

    def __call__(self, fit: Fit) -> Sandwich:
        scores, power = Scores.of(fit), {"HC2": 1, "HC3": 2}.get(self.kind)
        leverage = fit.leverage if power else None

        def own_products(matrix: ModelMatrix) -> Triangle | None:
            values = scores.row_values(matrix)
            squares = np.square(scores.multipliers(values))
            if leverage and power:
                one_minus_hat = leverage(matrix, values.weights).one_minus_hat
                one_minus_hat[one_minus_hat == 0] = (
                    np.inf
                )  # such a row has no residual, and adds nothing
                squares /= one_minus_hat**power
            return matrix.triangle(values.residuals, weights=squares)

        half = _half(fit, fit.data.reduce(own_products))
        if self.kind == "HC1":
            half *= np.sqrt(fit.nobs / fit.df_residual)
        return _sandwich(fit, triangular(half), fit.df_residual, self.kind, self)


@dataclass(frozen=True, eq=False)
class Clustered:
    kind: str
    groupings: tuple[Grouping, ...]
    selected: tuple[Grouping, ...] = ()  # the same, with arrays cut to the rows of a subset

    def __reduce__(self) -> tuple[Any, ...]:
        return Clustered, (self.kind, self.selected or self.groupings)

    def __deepcopy__(self, memo: Any) -> "Clustered":
        return self

    def _on_subset(self, fit: Fit) -> "Clustered":
        """A pickle holds no row that the subset left out."""

        def cut(variable: Any) -> Any:
            if isinstance(variable, str):
                return variable
            return reduce_by(fit.data, (variable,), lambda _, groups: groups.codes)

        ways = self.groupings if "subset" in fit.spec.options else ()
        return replace(self, selected=tuple(tuple(map(cut, way)) for way in ways))

    def __call__(self, fit: Fit) -> Sandwich:
        meat = cluster_meat(fit, self.groupings)
        half, df = meat.triangle, min(meat.counts) - 1
        if self.kind == "HC1":
            # Nested effects make the meat singular, so the other groupings need no look.
            half = half * np.sqrt(
                (fit.nobs - 1) / (fit.df_residual + nested_df(fit, meat.singular))
            )
        by = f" by {text}" if (text := groupings_text(self.groupings)) else ""
        counts = " and ".join(f"{count:,}" for count in meat.counts)
        description = f"clustered{by}, {counts} clusters, {self.kind}"
        sandwich = _sandwich(fit, half, df, description, self._on_subset(fit), meat)
        caveat = ""
        if df < _n_slopes(fit, sandwich):
            caveat = f". That is too few to test more than {df} coefficient(s) at once."
        if meat.was_indefinite:
            caveat += "\nIts negative eigenvalues were set to zero."
        return replace(sandwich, caveat=caveat + sandwich.caveat)


@dataclass(frozen=True, eq=False)
class NeweyWest:
    given: int | None

    def lag(self, fit: Fit) -> int:
        usual = int(4 * (fit.nobs / 100) ** (2 / 9))  # Newey and West's rule of thumb
        lag = usual if self.given is None else whole_number("lag", self.given, least=0)
        if lag > (most := min(fit.nobs - 1, MAX_LAG)):
            raise LinregError(f"lag can be at most {most:,} here; got {lag:,}.")
        return lag

    def __call__(self, fit: Fit) -> Sandwich:
        lag, scores = self.lag(fit), Scores.of(fit)

        def of_chunk(matrix: ModelMatrix) -> tuple[Stretch, list[pd.Index]]:
            return reduce(add, _stretches(scores, lag, matrix)), time_marks(matrix)

        stretch, marks = in_time_order(fit.data).reduce(of_chunk)
        fit.data.require_one_order("A Newey-West covariance")
        require_order(marks)
        values, vectors = np.linalg.eigh(stretch.meat)
        half = triangular((vectors * np.sqrt(values * (values > 1e-13 * values.sum()))).T)
        return _sandwich(fit, half, fit.df_residual, f"Newey-West, lag {lag}", self)


def _with_sandwich(fit: SomeFit, recipe: Recipe) -> SomeFit:
    fit.require_residual_df("A robust covariance")
    groupings = recipe.groupings if isinstance(recipe, Clustered) else ()
    texts = [variable for way in groupings for variable in way if isinstance(variable, str)]
    return replace(fit, sandwich=recipe(fit), data=fit.data.also_reading("cluster", texts))


def _recipe(fit: Fit, kind: str | None, cluster: Any, lag: int | None) -> Recipe:
    usual = "HC3" if lag is None else "HAC"
    kind = one_of("type", kind or (usual if cluster is None else "HC1"), KINDS)
    if lag is not None and kind != "HAC":
        raise LinregError("lag goes with the Newey-West covariance, as in robust('HAC', lag=4).")
    if cluster is None:
        return NeweyWest(lag) if kind == "HAC" else Heteroscedastic(kind)
    if kind not in ("HC0", "HC1"):
        raise LinregError(f"A clustered covariance is of type 'HC1' or 'HC0', not {kind!r}.")
    return Clustered(kind, groupings_of(cluster, fit.data))


def _sandwich(
    fit: Fit,
    half: Floats,
    df: int,
    description: str,
    recipe: Recipe,
    meat: ClusterMeat | None = None,
) -> Sandwich:
    """From a triangular `half`. As in lmtest, a glm's robust tests are z and chi-squared tests."""
    scores = Scores.of(fit)
    root = blas.dtrmm(scores.unit, half, scores.inverse.T).T if half.size else scores.inverse
    sandwich = Sandwich(root, fit.conventions.reference_df(df), description, recipe)
    if not _may_be_blind(half, fit.nobs):
        return sandwich
    least = LEFT_BY_CLIPPING if meat and meat.was_indefinite else LEFT_BY_ROUNDING
    if meat is not None:
        seen = seen_by_clusters(fit, meat.singular) if meat.seen is None else meat.seen
        cause = "clusters that the model absorbs"
    else:
        alone = _half(fit, _of_full_leverage(fit))
        seen, cause = _complement(alone), "a row of leverage 1"
    identified = IdentifiedVariances(
        scores.inverse, seen, root / (least * scores.unit / np.sqrt(fit.nobs))
    )
    sandwich, unseen = (
        replace(sandwich, identified=identified),
        fit.design.names[~identified.includes(None)],
    )
    if seen.shape[1] == fit.rank:
        if not len(unseen):
            return sandwich
        cause = "rows whose residuals vanish or cancel"
    caveat = (
        f"\nIt cannot see the variance of what rests on {cause},\n"
        f"so there is no standard error or test for {listed(unseen, 4)}."
    )
    return replace(sandwich, caveat=caveat)


def _may_be_blind(half: Floats, n_rows: int) -> bool:
    """Whether the meat all but vanishes in some direction. Its eigenvalues are near 1 / n_rows."""
    # For a triangle, half @ half.T is the quicker product, and has the same eigenvalues.
    return bool(half.size) and not exceeds(lapack.dlauum(half)[0], FAINT / n_rows)


def _n_slopes(fit: Fit, sandwich: Sandwich) -> int:
    """Of those that have a standard error."""
    slopes = fit.solution.kept[int(fit.design.intercept) :]
    return (
        len(slopes)
        if sandwich.identified is None
        else int(sandwich.identified.includes(None)[slopes].sum())
    )


def _complement(half: Floats) -> Floats:
    """The directions at right angles to some rows of leverage 1, which are orthonormal."""
    count = round(np.square(half).sum())
    mixtures = half.T @ np.random.default_rng(0).normal(size=(len(half), count + 1))
    return qr(mixtures)[0][:, count:]


def _half(fit: Fit, triangle: Triangle | None) -> Floats:
    factor = np.zeros_like(fit.triangle) if triangle is None else triangle.factor
    return Scores.of(fit).whitened(factor[:, fit.design.first : -1])


def _of_full_leverage(fit: Fit) -> Triangle | None:
    row_values, leverage = fit.row_values(), fit.leverage

    def of_chunk(matrix: ModelMatrix) -> Triangle | None:
        values = row_values(matrix)
        alone = leverage(matrix, values.weights).one_minus_hat == 0
        weights = alone * (1.0 if values.weights is None else values.weights)
        return matrix.triangle(values.residuals, weights=weights)

    return fit.data.reduce(of_chunk)


def _stretches(scores: Scores, lag: int, matrix: ModelMatrix) -> Iterator[Stretch]:
    multipliers = scores.multipliers(scores.row_values(matrix))
    yield Stretch.of(np.empty((0, scores.inverse.shape[1])), lag)  # a chunk may have no rows
    for part, block in matrix.products(scores.inverse):
        yield Stretch.of(block * multipliers[part, None], lag)
