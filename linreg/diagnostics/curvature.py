"""Test for non-linearity: would powers of the fitted values, or of a predictor, help the fit?

For y ~ x + z, Ramsey's (1969) RESET is the F test of y ~ x + z + fitted² + fitted³ against it.
`diagnose` also tries x² and z², one at a time. All the tests come from one pass over the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.variables import Numeric
from linreg.diagnostics.auxiliary import AuxiliaryRegression, WidenedData
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.covariance.clusters import satterthwaite
from linreg.inference.covariance.sandwich import as_robust_as, clusterings
from linreg.inference.distributions import chi_squared_tail, f_tail, ratio
from linreg.inference.wald import wald_for_terms


@dataclass(frozen=True)
class AddedColumnsTest:
    """The F test for adding some columns."""

    share: float  # of the residual sum of squares, that they explain
    df: tuple[int, int]
    columns: tuple[int, ...] = ()  # those of them that are not aliased

    @property
    def statistic(self) -> float:
        return self.share and float(ratio(self.share * self.df[1], (1 - self.share) * self.df[0]))

    @property
    def p_value(self) -> float:
        return float(f_tail(self.statistic, *self.df)) if self.share else 1.0


@dataclass(frozen=True)
class RobustTest:
    """The Wald test of the same columns, by the fit's sandwich."""

    statistic: float  # F
    df: tuple[int, float]
    correction: float = 1.0  # the factor for F that undoes a clustered sandwich's bias

    @property
    def p_value(self) -> float:
        f, (df, test_df) = self.correction * self.statistic, self.df
        return float(chi_squared_tail(f * df, df) if test_df == np.inf else f_tail(f, df, test_df))


def reset_test(fit: Fit) -> HypothesisTest:
    require_linear(fit, "The RESET test", least_df=3)
    # A model of cell means already holds every function of its fitted values.
    added = tests_of_powers(fit, squared=[]).get(None, AddedColumnsTest(0.0, (0, fit.df_residual)))
    if fit.sandwich is None:
        return HypothesisTest(fit, "RESET test", "RESET", added.statistic, added.p_value, added.df)
    title = f"RESET test (robust covariance: {fit.sandwich.description})"
    if not added.columns:
        return HypothesisTest(fit, title, "RESET", 0.0, 1.0, (0, int(fit.test_df)))
    test = robust_test(fit, None, added)
    if np.isnan(test.p_value):
        raise LinregError(
            f"The robust covariance ({fit.sandwich.description}) cannot test a curve: the powers "
            "of the fitted values rest on too few clusters or rows. Use plot('residuals')."
        )
    if clusterings(fit):
        title += f", with the p-value of {test.correction:.3g} * RESET to correct its bias"
    return HypothesisTest(fit, title, "RESET", test.statistic, test.p_value, test.df)


def robust_test(fit: Fit, label: str | None, added: AddedColumnsTest) -> RobustTest:
    """One of `tests_of_powers` again, by the fit's sandwich."""
    wider = as_robust_as(_with_powers(fit, label, [2 + j for j in added.columns]), fit)
    statistic, df = wald_for_terms(wider, [len(fit.design.terms)])
    f = float(ratio(statistic, df))
    # A power gives a few clusters most of the leverage, and the sandwich is then far too small.
    if ways := [satterthwaite(wider, grouping, df) for grouping in clusterings(wider)]:
        correction, test_df = np.min(ways, axis=0).tolist()
        return RobustTest(f, (df, test_df), correction)
    return RobustTest(f, (df, wider.test_df))


def plain_predictors(fit: Fit) -> list[str]:
    """The terms that are one column of numbers, and not aliased."""
    variables, aliased = fit.design.variables, fit.design.assign[fit.aliased]
    return [
        label
        for i, label in enumerate(fit.design.labels)
        if isinstance(variable := variables.get(label), Numeric)
        and len(variable.suffixes) == 1
        and i not in aliased
    ]


def tests_of_powers(fit: Fit, squared: Sequence[str]) -> dict[str | None, AddedColumnsTest]:
    """A test for the square of each of these predictors, and under the key None, Ramsey's.

    For a glm these are score tests, on the working residuals.
    What would add nothing to the model's columns is left out.
    """
    design, coefficients, scale = fit.design, fit.solution.coefficients, fit.scale
    of_fitted = _standardizer(fit, fit.triangle[:, design.first : -1] @ coefficients)
    row_values = fit.row_values()
    places = dict(zip(design.labels, design.places, strict=True))
    standards = {
        label: _standardizer(fit, fit.triangle[:, places[label].start]) for label in squared
    }

    def powers(matrix: ModelMatrix) -> list[Floats]:
        fitted, values = matrix.times(coefficients), matrix.frame.values
        z = of_fitted(fitted)
        squares = [np.square(scores(values[label])) for label, scores in standards.items()]
        return [z * z, z * z * z, *squares, row_values(matrix).residuals / scale]

    left = AuxiliaryRegression.of(fit, powers).residualized()
    candidates = {None: [0, 1]} | {label: [j] for j, label in enumerate(squared, 2)}
    found = {}
    for name, columns in candidates.items():
        solution = left.regress_last_on(columns)
        if 0 < solution.rank < fit.df_residual:
            explained = float(np.square(solution.effects).sum())
            share = explained / (explained + solution.rss)
            df = (solution.rank, fit.df_residual - solution.rank)
            found[name] = AddedColumnsTest(share, df, tuple(solution.kept))
    return found


def _with_powers(fit: Fit, label: str | None, exponents: list[int]) -> Fit:
    """The fit with one more term: these powers of a predictor, or else of its fitted values."""
    design, coefficients = fit.design, fit.solution.coefficients
    if label is not None:
        coefficients = np.zeros_like(coefficients)
        coefficients[design.columns_of([design.labels.index(label)])] = 1.0
    standard = _standardizer(fit, fit.triangle[:, design.first : -1] @ coefficients)

    def powers(matrix: ModelMatrix) -> Floats:
        values = standard(matrix.times(coefficients))[:, None] ** exponents
        return values if len(exponents) > 1 else values[:, 0]

    variable = Numeric("(fitted)^", tuple(map(str, exponents)))
    return fit.refit(WidenedData.of(fit.data, variable, powers))


def _standardizer(fit: Fit, column: Floats) -> Callable[[Floats], Floats]:
    """For a column of the triangle. Powers of standard scores span what the raw powers do.

    They lose no digits. With no intercept the values are only scaled, to keep the model.
    """
    centred, root_count = int(fit.design.intercept), fit.triangle[0, 0]
    centre = centred * column[0] / root_count
    spread = blas.dnrm2(column[centred:]) / abs(root_count) or np.inf
    return lambda values: (values.astype(float, copy=False) - centre) / spread
