"""Sandwich covariances, by the definitions of R's sandwich package.

Each is bread @ meat @ bread. For lm and glm the bread is (X'WX)^-1 and a row's score is w e x;
a `ScoredFit` gives its own. The meat sums products of the scores: each with itself (White 1980;
MacKinnon and White 1985), within clusters (Liang and Zeger 1986), or with its neighbours in time
(Newey and West 1987).

The meat is built from whitened scores, and is kept as a triangular `half` whose cross-product it
is, so that ill-conditioned columns cost no more digits than in the fit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import blas, lapack, orth, qr

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, listed, one_of, whole_number
from linreg.fitting.estimates import IdentifiedVariances
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted, Sandwich
from linreg.inference.covariance.clusters import ClusterMeat, cluster_meat, identified_directions
from linreg.inference.covariance.groupings import Grouping, groupings_of, groupings_text, reduce_by
from linreg.inference.covariance.nesting import WithinScores, nested_df, within_scores
from linreg.inference.covariance.scores import (
    NEARLY_SINGULAR,
    GivenScores,
    RegressionScores,
    SandwichFit,
    Scores,
    exceeds,
    root_of,
    scores_of,
)
from linreg.inference.covariance.times import LaggedSum, in_time_order, require_order, time_marks
from linreg.solve.triangle import Triangle, triangular
from linreg.sources.source import merged

SomeFit = TypeVar("SomeFit", bound=SandwichFit)
Recipe = Callable[[Any], Sandwich]

KINDS = ("HC0", "HC1", "HC2", "HC3", "HAC")
MAX_LAG = 2_000
REPAIRED = "Its negative eigenvalues were set to zero."  # a saved fit records it only by this line
ROUNDING = 1e-13  # an eigenvalue of a meat, as a share of their sum
# A robust error below this share of the ordinary one is no estimate. It is what rounding left, or
# what was left when a negative eigenvalue was set to zero.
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

    def __call__(self, fit: SandwichFit) -> Sandwich:
        scores: Scores
        n = _n_cases(fit)
        if isinstance(fit, Fit):
            scores, df = RegressionScores.of(fit), fit.df_residual
            half = triangular(_whitened(fit, self._own_products(fit, scores)))
        else:
            scores, df = GivenScores.of(fit), n - fit.counted_parameters(())
            half = root_of(scores.meat, ROUNDING * scores.meat.trace())
        if self.kind == "HC1":
            half *= np.sqrt(n / df)
        description = self.kind if n == fit.nobs else f"{self.kind}, {n:,} cases"
        return _sandwich(fit, scores, half, df, description, self)

    def _own_products(self, fit: Fit, scores: RegressionScores) -> Triangle | None:
        power = {"HC2": 1, "HC3": 2}.get(self.kind)
        leverage = fit.leverage if power else None

        def of_chunk(matrix: ModelMatrix) -> Triangle | None:
            values = scores.row_values(matrix)
            squares = np.square(scores.multipliers(values))
            if leverage and power:
                one_minus_hat = leverage(matrix, values.weights).one_minus_hat
                # A row of leverage 1 has no residual, and adds nothing.
                one_minus_hat[one_minus_hat == 0] = np.inf
                squares /= one_minus_hat**power
            return matrix.triangle(values.residuals, weights=squares)

        return fit.data.reduce(of_chunk)


@dataclass(frozen=True, eq=False)
class Clustered:
    kind: str
    groupings: tuple[Grouping, ...]
    selected: tuple[Grouping, ...] = ()  # the same, with arrays cut to the rows of a subset

    def __reduce__(self) -> tuple[Any, ...]:
        return Clustered, (self.kind, self.selected or self.groupings)

    def __deepcopy__(self, memo: Any) -> "Clustered":
        return self

    def _on_subset(self, fit: SandwichFit) -> "Clustered":
        """A pickle holds no row that the subset left out."""

        def cut(variable: Any) -> Any:
            if isinstance(variable, str):
                return variable
            return reduce_by(fit.data, (variable,), lambda _, groups: groups.codes)

        ways = self.groupings if "subset" in fit.spec.options else ()
        return replace(self, selected=tuple(tuple(map(cut, way)) for way in ways))

    def __call__(self, fit: SandwichFit) -> Sandwich:
        scores = (isinstance(fit, Fit) and within_scores(fit, self.groupings)) or scores_of(fit)
        meat = cluster_meat(fit, scores, self.groupings)
        half, df = meat.triangle, min(meat.counts) - 1
        if self.kind == "HC1":
            if isinstance(fit, Fit):
                # Nested effects make the meat singular, so the other groupings need no look.
                k = fit.rank - nested_df(fit, meat.singular)
            else:
                k = fit.counted_parameters(self.groupings)
            n = _n_cases(fit)
            half = half * np.sqrt((n - 1) / (n - k))
        by = f" by {text}" if (text := groupings_text(self.groupings)) else ""
        counts = " and ".join(f"{count:,}" for count in meat.counts)
        description = f"clustered{by}, {counts} clusters, {self.kind}"
        sandwich = _sandwich(fit, scores, half, df, description, self._on_subset(fit), meat)
        caveat = ""
        if df < _n_slopes(fit, sandwich):
            caveat = f". That is too few to test more than {df} coefficient(s) at once."
        if meat.was_indefinite:
            caveat += f"\n{REPAIRED}"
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
        lag, scores = self.lag(fit), RegressionScores.of(fit)
        summed = partial(LaggedSum.of, partial(_bartlett_products, lag), lag)

        def of_chunk(matrix: ModelMatrix) -> tuple[LaggedSum | None, list[pd.Index]]:
            multipliers = scores.multipliers(scores.row_values(matrix))[:, None]
            blocks = (x * multipliers[part] for part, x in matrix.products(scores.bread_root))
            return reduce(merged, map(summed, blocks), None), time_marks(matrix)

        meat, marks = in_time_order(fit.data).reduce(of_chunk)
        assert meat is not None  # a fit has rows
        fit.data.require_one_order("A Newey-West covariance")
        require_order(marks)
        half = root_of(meat.total, ROUNDING * meat.total.trace())
        return _sandwich(fit, scores, half, fit.df_residual, f"Newey-West, lag {lag}", self)


def _n_cases(fit: SandwichFit) -> int:
    return round(fit.data.tally.total_weight) if fit.is_tabulated else fit.nobs


def _with_sandwich(fit: Any, recipe: Recipe) -> Any:
    if isinstance(fit, Fit):
        fit.require_residual_df("A robust covariance")
    elif not fit.rank or fit.counted_parameters(()) >= _n_cases(fit):
        raise LinregError("A robust covariance needs some coefficients, and more rows than those.")
    groupings = recipe.groupings if isinstance(recipe, Clustered) else ()
    texts = [variable for way in groupings for variable in way if isinstance(variable, str)]
    sandwich = recipe(fit)
    fit = replace(fit, sandwich=sandwich, data=fit.data.also_reading("cluster", texts))
    if isinstance(fit, Fit):  # its estimates follow from its sandwich
        return fit
    estimates = replace(
        fit.estimates, root=sandwich.root, df=sandwich.df, identified=sandwich.identified
    )
    return replace(fit, estimates=estimates)


def _recipe(fit: SandwichFit, kind: str | None, cluster: Any, lag: int | None) -> Recipe:
    if isinstance(fit, Fit):
        usual = "HC3" if lag is None else "HAC"
        kind = one_of("type", kind or (usual if cluster is None else "HC1"), KINDS)
    else:
        kind = one_of("type", kind or fit.robust_types[0], fit.robust_types)
    if lag is not None and kind != "HAC":
        raise LinregError("lag goes with the Newey-West covariance, as in robust('HAC', lag=4).")
    if cluster is None:
        return NeweyWest(lag) if kind == "HAC" else Heteroscedastic(kind)
    if kind not in ("HC0", "HC1"):
        raise LinregError(f"A clustered covariance is of type 'HC1' or 'HC0', not {kind!r}.")
    return Clustered(kind, groupings_of(cluster, fit.data))


def _sandwich(
    fit: SandwichFit,
    scores: Scores,
    half: Floats,
    df: float,
    description: str,
    recipe: Recipe,
    meat: ClusterMeat | None = None,
) -> Sandwich:
    """As in lmtest, the robust tests of a glm or other likelihood are z and chi-squared tests."""
    bread = scores.bread_root
    root = blas.dtrmm(scores.unit, half, bread.T).T if half.size else bread
    if isinstance(fit, Fit):
        df = fit.conventions.reference_df(df)
    elif fit.estimates.df == np.inf:
        df = np.inf
    sandwich = Sandwich(root, df, description, recipe)
    # For a triangle, half @ half.T is the quicker product, and has the meat's eigenvalues.
    is_whole = scores.rank == fit.rank
    if not half.size or (is_whole and exceeds(lapack.dlauum(half)[0], NEARLY_SINGULAR / fit.nobs)):
        return sandwich
    basis, cause = _identified(fit, scores, half, meat)
    if isinstance(scores, WithinScores):
        bread, basis = scores_of(fit).bread_root, scores.directions @ basis
    least = LEFT_BY_CLIPPING if meat and meat.was_indefinite else LEFT_BY_ROUNDING
    identified = IdentifiedVariances(bread, basis, root / (least * scores.unit / np.sqrt(fit.nobs)))
    lost, caveat = fit.names[~identified.includes(None)], ""
    if len(lost) or basis.shape[1] < fit.rank:
        cause = cause if basis.shape[1] < fit.rank else "rows whose residuals vanish or cancel"
        caveat = (
            f"\nIt cannot see the variance of what rests on {cause},\n"
            f"so there is no standard error or test for {listed(lost, 4)}."
        )
    return replace(sandwich, identified=identified, caveat=caveat)


def _identified(
    fit: SandwichFit, scores: Scores, half: Floats, meat: ClusterMeat | None
) -> tuple[Floats, str]:
    """A basis for the directions in which a singular meat is an estimate, and why no others."""
    if meat is not None:
        basis = meat.identified
        if basis is None:
            basis = identified_directions(fit, scores, meat.singular)
        return basis, "clusters that the model absorbs"
    if isinstance(fit, Fit):
        return _complement(_whitened(fit, _of_full_leverage(fit))), "a row of leverage 1"
    return orth(half.T, rcond=LEFT_BY_ROUNDING), "a row of leverage 1"


def _n_slopes(fit: SandwichFit, sandwich: Sandwich) -> int:
    """Of those that have a standard error."""
    slopes = np.setdiff1d(np.flatnonzero(fit.assign >= 0), fit.aliased)
    identified = sandwich.identified
    return len(slopes) if identified is None else int(identified.includes(None)[slopes].sum())


def _complement(half: Floats) -> Floats:
    """The directions at right angles to the rows of leverage 1.

    Whitened, those rows are orthonormal, so their number is the sum of the squares of `half`.
    """
    count = round(np.square(half).sum())
    mixtures = half.T @ np.random.default_rng(0).normal(size=(len(half), count + 1))
    return qr(mixtures)[0][:, count:]


def _whitened(fit: Fit, triangle: Triangle | None) -> Floats:
    factor = np.zeros_like(fit.triangle) if triangle is None else triangle.factor
    return RegressionScores.of(fit).whitened(factor[:, fit.design.first : -1])


def _of_full_leverage(fit: Fit) -> Triangle | None:
    row_values, leverage = fit.row_values(), fit.leverage

    def of_chunk(matrix: ModelMatrix) -> Triangle | None:
        values = row_values(matrix)
        alone = leverage(matrix, values.weights).one_minus_hat == 0
        weights = alone * (1.0 if values.weights is None else values.weights)
        return matrix.triangle(values.residuals, weights=weights)

    return fit.data.reduce(of_chunk)


def _bartlett_products(lag: int, scores: Floats) -> Floats:
    """Rows k apart share lag + 1 - k windows of lag + 1 rows, which gives Bartlett's weight."""
    running = np.pad(scores, ((lag + 1, lag), (0, 0))).cumsum(axis=0)
    windows = running[lag + 1 :] - running[: -lag - 1]
    return windows.T @ windows / (lag + 1)
