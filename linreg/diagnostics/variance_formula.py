"""Test whether the errors' variance moves with the terms of a formula that the user gives."""

import numpy as np

from linreg.design.matrix import ModelMatrix
from linreg.design.reading.fitted_rows import read
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import LinregError
from linreg.expressions.caller import Caller
from linreg.fitting.fit import Fit, solved
from linreg.inference.anova.single_terms import scope_text
from linreg.inference.distributions import chi_squared_tail
from linreg.solve.triangle import Triangle


def variance_test(fit: Fit, formula: str, studentize: bool) -> HypothesisTest:
    """The squared residuals, scaled to average 1, are regressed on those terms.

    Koenker's (1981) statistic is n R². Cook and Weisberg's (1983) is half the explained squares.
    """
    require_linear(fit, "A test of constant variance", least_df=2)
    spec = fit.spec.updated(f"{scope_text(formula)} + 1", {}, Caller())
    spec = spec.with_formula(spec.formula, tuple(fit.spec.variables.values()))
    data, _ = read(spec, lambda matrix: None)
    if (lost := fit.nobs - data.tally.weighted) > 0:
        raise LinregError(
            f"{formula} is missing in {lost:,} of the fitted rows. Refit without them, by subset=."
        )
    row_values, scale = fit.row_values(), fit.solution.residual_norm / np.sqrt(fit.nobs)

    def triangle(own: ModelMatrix, terms: ModelMatrix) -> Triangle | None:
        squares = np.square(row_values(own.counted()).weighted_residuals / scale)
        return terms.counted().triangle(squares, weights=None)

    found = fit.data.reduce_beside(data, triangle)
    assert found is not None  # some row has weight
    solution = solved(data, found.factor, 0.0)
    if not (df := solution.rank - 1):
        raise LinregError(f"{formula} has no term that varies. Write it as '~ x + z'.")
    explained = float(np.square(solution.effects[1:]).sum())
    if studentize:
        title, name = "studentized Breusch-Pagan test", "BP"
        total = explained + solution.rss  # rounding error alone, if the squares are all alike
        statistic = fit.nobs * explained / total if total > 1e-20 * fit.nobs else 0.0
    else:
        title, name, statistic = "Non-constant variance score test", "Chisquare", explained / 2
    title += f" against ~ {' + '.join(data.design.labels)}"
    return HypothesisTest(fit, title, name, statistic, chi_squared_tail(statistic, df), (df,))
