"""Test for non-linearity: would powers of the fitted values, or of a predictor, help the fit?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.variables import Numeric
from linreg.diagnostics.auxiliary import Auxiliary, Widened
from linreg.diagnostics.results import HypothesisTest, require_linear
from linreg.fitting.fit import Fit
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.distributions import f_tail, ratio
from linreg.inference.wald import require_testable, wald_for_dropping


@dataclass(frozen=True)
class Gain:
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


def reset_test(fit: Fit) -> HypothesisTest:
    require_linear(fit, "The RESET test", least_df=3)
    # A model of cell means already holds every function of its fitted values.
    gain = gains(fit, squared=[]).get(None, Gain(0.0, (0, fit.df_residual)))
    if fit.sandwich is None:
        return HypothesisTest(fit, "RESET test", "RESET", gain.statistic, gain.p_value, gain.df)
    title = f"RESET test (robust covariance: {fit.sandwich.description})"
    if not gain.columns:
        return HypothesisTest(fit, title, "RESET", 0.0, 1.0, (0, int(fit.test_df)))
    wider = as_robust_as(_with_powers(fit, [2 + j for j in gain.columns]), fit)
    statistic, df = wald_for_dropping(wider, wider.root, [len(fit.design.terms)])
    f, test_df = float(ratio(require_testable(statistic, wider), df)), int(wider.test_df)
    return HypothesisTest(fit, title, "RESET", f, f_tail(f, df, test_df), (df, test_df))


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


def gains(fit: Fit, squared: Sequence[str]) -> dict[str | None, Gain]:
    """From the square of each of these predictors; under None, from Ramsey's square and cube.

    For a glm these are score tests, on the working residuals.
    What would add nothing to the model's columns is left out.
    """
    design, coefficients, scale = fit.design, fit.solution.coefficients, fit.scale
    of_fitted = _standard(fit, fit.triangle[:, design.first : -1] @ coefficients)
    row_values = fit.row_values()
    places = dict(zip(design.labels, design.places, strict=True))
    standards = {label: _standard(fit, fit.triangle[:, places[label].start]) for label in squared}

    def powers(matrix: ModelMatrix) -> list[Floats]:
        fitted, values = matrix.times(coefficients), matrix.frame.values
        z = of_fitted.scores(fitted)
        squares = [np.square(s.scores(values[label])) for label, s in standards.items()]
        return [z * z, z * z * z, *squares, row_values(matrix).residuals / scale]

    left = Auxiliary.of(fit, powers).beyond_the_fit()
    candidates = {None: [0, 1]} | {label: [j] for j, label in enumerate(squared, 2)}
    found = {}
    for name, columns in candidates.items():
        solution = left.regress_last_on(columns)
        if 0 < solution.rank < fit.df_residual:
            explained = float(np.square(solution.effects).sum())
            share = explained / (explained + solution.rss)
            df = (solution.rank, fit.df_residual - solution.rank)
            found[name] = Gain(share, df, tuple(solution.kept))
    return found


def _with_powers(fit: Fit, exponents: list[int]) -> Fit:
    """The fit with one more term: these powers of its fitted values."""
    coefficients = fit.solution.coefficients
    standard = _standard(fit, fit.triangle[:, fit.design.first : -1] @ coefficients)

    def powers(matrix: ModelMatrix) -> Floats:
        return standard.scores(matrix.times(coefficients))[:, None] ** exponents

    variable = Numeric("(fitted)^", tuple(map(str, exponents)))
    return fit.refitted(Widened.of(fit.data, variable, powers))


@dataclass(frozen=True)
class _Standard:
    """Powers of standard scores span what the raw powers do, and lose no digits."""

    centre: float
    spread: float

    def scores(self, values: Floats) -> Floats:
        return (values.astype(float, copy=False) - self.centre) / self.spread


def _standard(fit: Fit, column: Floats) -> _Standard:
    """Of a column of the triangle. With no intercept, centring would change the model."""
    centred, root_count = int(fit.design.intercept), fit.triangle[0, 0]
    spread = blas.dnrm2(column[centred:]) / abs(root_count)
    return _Standard(centred * column[0] / root_count, spread or np.inf)
