"""The tests, columns and headings that the tables of tests share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, one_of
from linreg.fitting.fit import Fit, solved
from linreg.fitting.fitted import Fitted
from linreg.fitting.likelihood import LikelihoodFit
from linreg.formula.syntax import wrapped
from linreg.inference.coefficients import footer
from linreg.inference.distributions import chi_squared_tail, f_tail, ratio
from linreg.report.table import Table
from linreg.solve.triangle import Triangle

Columns = dict[str, Any]

TEST_COLUMNS = ("F", "F value", "Pr(>F)", "Pr(>Chi)")
SPELLINGS = {
    "F": "F",
    "Chisq": "Chisq",
    "Chi": "Chisq",
    "LRT": "Chisq",
    "LR": "Chisq",
    "Rao": "Rao",
}


def named_test(test: str | None, fits: Sequence[LikelihoodFit]) -> str | None:
    """R's `test=`, as "F", "Chisq" or "Rao" if the fits allow it. With None, a table chooses."""
    if test is None:
        return None
    chosen = SPELLINGS[one_of("test", test, SPELLINGS)]
    for fit in fits:
        if fit.sandwich is not None:
            if test.casefold() != ("f" if fit.test_df < np.inf else "chisq"):
                raise LinregError(
                    "A robust fit has Wald tests: F for lm, and Chisq for glm. Leave test= out."
                )
        elif chosen != "Chisq" and not isinstance(fit, Fit):
            raise LinregError(f"A {fit.kind} is tested by likelihood ratio. Leave test= out.")
        elif chosen not in fit.conventions.tests:
            raise LinregError("Rao's test is for a glm. For a linear model, use 'F' or 'Chisq'.")
        elif chosen == "F" and not fit.estimates_dispersion:
            raise LinregError(
                "An F test is for an estimated dispersion, and this family's is 1. Use "
                "test='Chisq', or refit with family='quasibinomial' or 'quasipoisson'."
            )
    return chosen


def table_of_tests(
    fit: Fitted, columns: Columns, rows: Sequence[Any], heading: str, notes: Sequence[str] = ()
) -> Table:
    """Columns that are too short end in blanks. `notes` take the place of the fit's own."""
    values = np.full((len(rows), len(columns)), np.nan)
    # With a constant response, each of these is a ratio of two rounding errors.
    blank = TEST_COLUMNS if isinstance(fit, Fit) and fit.is_constant else ()
    for j, (name, column) in enumerate(columns.items()):
        if name not in blank:
            values[: len(column), j] = column
    values += 0.0  # turns -0.0 into 0.0
    labels, below = rows if isinstance(rows, range) else list(rows), footer(fit, notes)
    return Table.of(values, labels, list(columns), heading=heading, footer=below, style="anova")


def f_test(rises: Any, df: Any, dispersion: Any, df_residual: Any, name: str = "F") -> Columns:
    """For rises in deviance. Rises and degrees of freedom may both be negative."""
    df = np.asarray(df, dtype=float)
    f = ratio(ratio(rises, np.where(df != 0, df, np.nan)), dispersion)
    return {name: f, "Pr(>F)": f_tail(f, np.abs(df), df_residual)}


def deviance_test(
    fit: LikelihoodFit, drops: np.ndarray, df: np.ndarray, test: str | None, name: str = "F"
) -> Columns:
    if fit.estimates_dispersion and test != "Chisq":
        return f_test(drops, df, fit.dispersion, fit.df_residual, name)
    return {"Pr(>Chi)": chi_squared_tail(ratio(drops * np.sign(df), fit.dispersion), np.abs(df))}


def score_test(fit: LikelihoodFit, scores: Any, df: np.ndarray) -> Columns:
    scores = np.asarray(scores) * np.sign(df)
    return {"Rao": scores} | deviance_test(fit, scores, df, "Chisq")


def score_after_refit(fit: LikelihoodFit, small: ModelData, large: ModelData) -> float:
    """At a refit to the small model's columns. As in R, an estimated theta is held."""
    assert isinstance(fit, Fit)
    held = {name: value for name, value in fit.family.parameters.items() if name != "theta_se"}
    return rao_score(replace(fit, family=replace(fit.family, parameters=held)).refit(small), large)


def rao_score(small: LikelihoodFit, large: ModelData) -> float:
    """What the large model's columns explain of the small fit's weighted working residuals.

    This is Rao's score statistic, as one more step of IRLS gives it (Pregibon 1982).
    """
    assert isinstance(small, Fit)  # only a glm's conventions have this test
    row_values = small.row_values()

    def triangle(mine: ModelMatrix, theirs: ModelMatrix) -> Triangle | None:
        values = row_values(mine.counted())
        return theirs.counted().triangle(values.residuals, weights=values.weights)

    whole = small.data.reduce_beside(large, triangle)
    assert whole is not None  # some row of a fit has weight
    effects = solved(large, whole.factor, small.tol).effects
    return float(np.square(effects[int(small.design.intercept) :]).sum())


def wald_test(fit: LikelihoodFit, statistics: Any, df: Any, test_df: Any = None) -> Columns:
    """`test_df` is for statistics that come from other models than the fit itself."""
    if fit.test_df < np.inf:
        return f_test(statistics, np.abs(df), 1.0, fit.test_df if test_df is None else test_df)
    return {"Chisq": statistics, "Pr(>Chisq)": chi_squared_tail(statistics, np.abs(df))}


def wald_table(fit: LikelihoodFit, statistics: Any, df: Any, rows: list[str], title: str) -> Table:
    """A robust fit's tests of its terms. F tests end in a row with their residual df."""
    columns = {"Df": df} | wald_test(fit, statistics, df)
    if fit.test_df < np.inf:
        columns["Df"], rows = [*df, fit.test_df], [*rows, "Residuals"]
    return table_of_tests(fit, columns, rows, f"{title}\n\n{response_line(fit)}")


def formula_text(fit: Fitted) -> str:
    return wrapped(fit.spec.formula.text)


def response_line(fit: Fitted) -> str:
    return f"Response: {fit.spec.formula.response}"
