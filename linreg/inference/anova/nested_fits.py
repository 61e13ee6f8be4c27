"""R's `anova` of several fits: each is tested against the one before, if they are nested.

Nesting is by column space, whatever the terms are called: y ~ x lies inside y ~ poly(x, 2). If the
small model's columns are not all inside the large one's, neither is a random combination of them,
so one regression settles it. The gap between the two offsets must lie inside too.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, norms
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.likelihood import LikelihoodFit
from linreg.fitting.linear import LinearFit
from linreg.inference.anova.same_rows import in_order_of, require_same_rows
from linreg.inference.anova.tables import (
    Columns,
    deviance_test,
    formula_text,
    rao_score,
    response_line,
    score_test,
    table_of_tests,
    wald_test,
)
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.wald import require_testable, wald
from linreg.report.table import Table
from linreg.solve.least_squares import STORAGE_NOISE, column_noise, least_squares
from linreg.solve.triangle import Triangle, triangular

OUTSIDE_SHARE = 1e-7  # R's tolerance for a column that depends on others


def comparison_table(fits: Sequence[LikelihoodFit], test: str | None = None) -> Table:
    require_nested(fits)
    return table_of_nested(fits, test)


def table_of_nested(fits: Sequence[LikelihoodFit], test: str | None = None) -> Table:
    """Of fits that are known to be nested, on the same rows and weights."""
    df_residual, deviances = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    df, drops = _falls(df_residual), _falls(deviances)
    largest = max(fits, key=lambda fit: fit.n_parameters)
    if (pattern := _robust_one(fits)) is not None:
        statistics = [np.nan, *(_robust_statistic(a, b, pattern) for a, b in _pairs(fits))]
        largest = largest if largest.sandwich else as_robust_as(largest, pattern)
        title = "Wald test"
        columns = {"Res.Df": df_residual, "Df": df} | wald_test(largest, statistics, df)
    elif not all(isinstance(fit, Fit) for fit in fits):
        title, columns = "Likelihood ratio tests", _likelihood_ratios(fits)
    elif largest.family.estimates_theta:
        return _negative_binomial_table(fits, test)
    else:
        title, names = largest.conventions.comparison
        columns = dict(zip(names, (df_residual, deviances, df, drops), strict=True))
        if test == "Rao":
            scores = [rao_score(a, in_order_of(a.data, b.data)) for a, b in _pairs(fits)]
            columns |= score_test(largest, [np.nan, *scores], df)
        else:
            columns |= deviance_test(largest, drops, df, test)
    numbered, width = list(enumerate(fits, 1)), len(str(len(fits)))
    models = "\n".join(f"Model {i:{width}}: {formula_text(fit)}" for i, fit in numbered)
    return table_of_tests(
        largest, columns, range(1, len(fits) + 1), f"{title}\n\n{models}", _notes(fits)
    )


def _likelihood_ratios(fits: Sequence[LikelihoodFit]) -> Columns:
    """Under lme4's names. Every parameter counts, be it a variance or a threshold."""
    counts, aic, bic, loglik = np.array([(f.n_parameters, f.aic, f.bic, f.loglik) for f in fits]).T
    df = _falls(-counts)
    statistics = (_falls(-2 * loglik) * np.where(df < 0, -1, 1)).clip(0)
    tests = {"Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, np.abs(df))}
    return {"npar": counts, "AIC": aic, "BIC": bic, "logLik": loglik} | tests


def _negative_binomial_table(fits: Sequence[LikelihoodFit], test: str | None) -> Table:
    """MASS's table, from the smallest fit up. Under different thetas, deviances do not compare."""
    if test == "Rao":
        raise LinregError("Fits from glm_nb are compared by likelihood ratio. Leave test= out.")
    fits = sorted(fits, key=lambda fit: fit.rank)
    df_residual, doubled = np.array([(fit.df_residual, 2 * fit.loglik) for fit in fits]).T
    df, gains = _falls(df_residual), _falls(-doubled).clip(0)
    columns = {
        "Model": [fit.spec.formula.text.partition(" ~ ")[2] for fit in fits],
        "theta": [fit.family.parameters["theta"] for fit in fits],
        "Resid. df": df_residual,
        "2 x log-lik.": doubled,
        "Test": ["", *(f"{i} vs {i + 1}" for i in range(1, len(fits)))],
        "df": df,
        "LR stat.": gains,
        "Pr(Chi)": chi_squared_tail(gains, df),
    }
    heading = f"Likelihood ratio tests of Negative Binomial Models\n\n{response_line(fits[0])}"
    rows, notes = range(1, len(fits) + 1), "\n".join(_notes(fits))
    return Table.of(columns, rows, heading=heading, footer=notes, style="sparse")


def _falls(values: Floats) -> Floats:
    """From each row of the table to the next."""
    return np.concatenate(([np.nan], values[:-1] - values[1:]))


def _notes(fits: Sequence[LikelihoodFit]) -> tuple[str, ...]:
    return tuple(f"Model {i}: {note}" for i, fit in enumerate(fits, 1) for note in fit.notes)


def _robust_statistic(small: LikelihoodFit, large: LikelihoodFit, pattern: LikelihoodFit) -> float:
    large = large if large.sandwich else as_robust_as(large, pattern)
    return require_testable(_wald_between(small, large), large)


def _pairs(fits: Sequence[LikelihoodFit]) -> list[list[LikelihoodFit]]:
    """Each fit with the next, the smaller first."""
    return [sorted(pair, key=lambda fit: fit.n_parameters) for pair in pairwise(fits)]


def require_nested(fits: Sequence[LikelihoodFit]) -> None:
    for (first, second), (small, large) in zip(pairwise(fits), _pairs(fits), strict=True):
        if first.kind != second.kind and not large.may_contain(small):
            raise LinregError(
                f"One model is a {first.kind} and another a {second.kind}, so they are not nested. "
                "Use compare() to see them side by side."
            )
    is_loaded = any(fit.data.remembered is not None for fit in fits)
    if is_loaded and all(_triangles_show_nesting(*pair) for pair in _pairs(fits)):
        return
    if not all(require_same_rows([in_order_of(fits[0].data, fit.data) for fit in fits])):
        raise LinregError("The models have different weights. Fit them with the same weights=.")
    for number, (small, large) in enumerate(_pairs(fits), 1):
        if not is_nested(small, large):
            offsets = ", offsets included" if small.has_offset or large.has_offset else ""
            raise LinregError(
                f"Models {number} and {number + 1} are not nested: {small.spec.formula.text} is "
                f"not a special case of {large.spec.formula.text}{offsets}. Use compare() to weigh "
                "them by AIC or cross-validation."
            )


def _triangles_show_nesting(small: LikelihoodFit, large: LikelihoodFit) -> bool:
    """With no rows: the small model's terms are among the large one's, with the same products."""
    if not (isinstance(small, LinearFit) and isinstance(large, LinearFit)):
        return False
    mine, theirs = small.design, large.design
    is_part = set(mine.terms) <= set(theirs.terms) and mine.intercept <= theirs.intercept
    if not (is_part and small.nobs == large.nobs):
        return False
    columns = [0, *theirs.places_of(mine.terms), -1]
    if len(columns) != mine.width:
        return False
    one, other = small.triangle, large.triangle[:, columns]
    spreads = norms(one[1:], axis=0) + 1e-5 * np.abs(one[0])
    one, other = (side / np.where(spreads > 0, spreads, 1.0) for side in (one, other))
    same_means = np.allclose(np.abs(one[0]), np.abs(other[0]), rtol=1e-12, atol=1e-10)
    return same_means and np.allclose(one[1:].T @ one[1:], other[1:].T @ other[1:], 0, 1e-10)


def _robust_one(fits: Sequence[LikelihoodFit]) -> LikelihoodFit | None:
    """A fit whose kind of covariance serves for all, if any has a sandwich."""
    kinds = {fit.sandwich.description: fit for fit in fits if fit.sandwich is not None}
    if len(kinds) > 1:
        raise LinregError(
            f"The fits have different robust covariances: {'; '.join(kinds)}. Use one."
        )
    return next(iter(kinds.values()), None)


def is_nested(small: LikelihoodFit, large: LikelihoodFit) -> bool:
    if not large.may_contain(small) or small.n_parameters > large.n_parameters:
        return False
    if _has_columns_of(large, small):
        return True
    small, large = _as_regression(small), _as_regression(large)
    combination, rounding = _random_combination(small)
    triangle = _beside(small, large, combination[:, None])
    return _is_inside(large, triangle, -2, rounding) and _is_inside(large, triangle, -1, 0.0)


def _as_regression(fit: LikelihoodFit) -> Fit:
    """Only the columns matter here, so a fit with no triangle gets one of any response."""
    if isinstance(fit, Fit):
        return fit
    triangle = fit.data.triangle(
        lambda matrix: matrix.triangle(np.zeros(len(matrix.frame)), weights=matrix.frame.weights)
    )
    return LinearFit.of(fit.data, triangle, 0.0)


def _has_columns_of(large: LikelihoodFit, small: LikelihoodFit) -> bool:
    """The usual case, which needs no regression: the same terms, coding and values, and more."""
    outer, inner, theirs, mine = large.design, small.design, large.data.held, small.data.held
    if mine is None or theirs is None or small.has_offset or large.has_offset:
        return False
    return (
        not len(large.aliased)
        and inner.intercept <= outer.intercept
        and set(inner.terms) <= set(outer.terms)
        and mine.rows.index.equals(theirs.rows.index)
        and all(
            variable == outer.variables.get(label)
            and not np.count_nonzero(mine.values[label] != theirs.values[label])
            for label, variable in inner.variables.items()
        )
    )


def _wald_between(small: LikelihoodFit, large: LikelihoodFit) -> float:
    """For the hypothesis that the small model suffices, by the large one's covariance."""
    # Each class's linear predictor is restricted, unless they all share their slopes.
    n_own = len(large.keys["term"]) // len(large.design.names) if len(large.keys) > 1 else 1
    estimates, small, large = large.column_estimates, _as_regression(small), _as_regression(large)
    triangle = _beside(small, large, small.solution.padded_inverse)
    rank, kept = large.rank, large.design.first + large.solution.kept
    # Write the small model's columns, and last the gap in offsets, in the large one's columns.
    both = triangular(np.hstack([triangle[:, kept], triangle[:, -small.rank - 1 :]]))[:rank]
    coordinates = solve_triangular(both[:, :rank], both[:, rank:])
    span, shift = coordinates[:, :-1], coordinates[:, -1]
    # The restrictions are the directions at right angles to that span, whatever the units.
    factor = large.solution.factor[:-1, :-1]
    rows = np.linalg.qr(factor @ span, mode="complete").Q[:, small.rank :].T @ factor
    each = np.eye(n_own, len(estimates.coefficients) // len(large.assign))
    L = np.kron(each, large.solution.padded(rows.T).T)
    return wald(estimates, L, np.tile(rows @ shift, n_own))


def _random_combination(fit: Fit) -> tuple[Floats, float]:
    """Coefficients that mix every direction of the fit alike, and the rounding in the mixture."""
    # A glm's working weights can all but hide some rows, so the user's weights are taken.
    triangle, kept = fit.prior_triangle, fit.design.first + fit.solution.kept
    inverse = fit.solution.inverse
    if triangle is not fit.triangle:
        inverse = least_squares(triangle[:, [*kept, -1]], np.zeros(fit.rank)).inverse
    mixture = inverse @ np.random.default_rng(0).uniform(1, 2, fit.rank)
    rounding = column_noise(triangle, fit.design.precision)[kept] @ np.abs(mixture)
    return fit.solution.padded(mixture), float(rounding)


def _is_inside(large: Fit, triangle: Floats, column: int, rounding: float) -> bool:
    """Whether rounding accounts for all that the large model leaves of one of the last columns."""
    kept = large.design.first + large.solution.kept
    regression = least_squares(triangle[:, [*kept, column]], np.zeros(large.rank))
    noise = column_noise(triangle[:, :-1], large.design.precision)[kept]
    rounding += float(noise @ np.abs(regression.coefficients))
    spread = float(norms(triangle[1:, column], axis=0))
    return regression.residual_norm <= OUTSIDE_SHARE * spread + rounding


def _beside(small: Fit, large: Fit, combinations: Floats) -> Floats:
    """The triangle of the large model, combinations of the small one, and the gap in offsets."""

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        extras = [*mine.times(combinations).T, _offset_gap(mine, theirs)]
        return theirs.triangle(*extras, weights=theirs.frame.weights)

    whole = in_order_of(large.data, small.data).reduce_beside(large.data, triangle)
    assert whole is not None  # some row of a fit has weight
    return whole.factor


def _offset_gap(first: ModelMatrix, second: ModelMatrix) -> Floats:
    """Zero where the offsets differ by rounding alone, as log(a*b) and log(a) + log(b) do."""
    none = np.zeros(len(first.frame))
    a, b = (none if m.frame.offset is None else m.frame.offset for m in (first, second))
    gap = a - b
    return none if np.abs(gap).max(initial=0) <= STORAGE_NOISE * np.abs(a).max(initial=0) else gap
