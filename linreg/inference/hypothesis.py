"""car's `linearHypothesis`."""

from typing import Any

import numpy as np

from linreg.errors import LinregError, listed
from linreg.fitting.fit import Fit
from linreg.inference.anova.tables import Columns, f_test, formula_text, table_of_tests, wald_test
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.restrictions import equation_text, restrictions
from linreg.inference.wald import require_testable, wald
from linreg.report.table import Table


def hypothesis_table(fit: Fit, hypothesis: Any, rhs: Any = None) -> Table:
    fit.require_residual_df("A test", int(fit.estimates_dispersion))
    if not fit.rank:
        raise LinregError("The model has no coefficients to test. Add a term or the intercept.")
    names = fit.design.names.tolist()
    rows, targets = restrictions(hypothesis, rhs, names)
    written = [equation_text(row, value, names) for row, value in zip(rows, targets, strict=True)]
    if not (estimable := fit.estimates.estimable(rows)).all():
        raise LinregError(
            f"{written[estimable.argmin()]} cannot be tested, because it is not estimable: "
            f"{listed(fit.design.names[fit.aliased])} is aliased. Drop that term and refit."
        )
    rise = wald(fit.unscaled_estimates, rows, targets)
    if np.isnan(rise):
        raise LinregError("The restrictions repeat or contradict each other. Leave one out.")
    statistic = require_testable(wald(fit.estimates, rows, targets), fit)
    models = ["Model 1: restricted model", f"Model 2: {formula_text(fit)}"]
    heading = "\n".join(["Linear hypothesis test:", *written, "", *models, ""])
    return table_of_tests(fit, _columns(fit, len(rows), rise, statistic), [1, 2], heading)


def _columns(fit: Fit, n_restrictions: int, rise: float, statistic: float) -> Columns:
    """The first row is the restricted model, and the second the fit with the test."""
    df, rises, statistics = np.array([[np.nan] * 3, [n_restrictions, rise, statistic]]).T
    columns: Columns = {"Res.Df": [fit.df_residual + n_restrictions, fit.df_residual]}
    if not fit.has_normal_errors:
        p_values = chi_squared_tail(statistics, df)
        return columns | {"Df": df, "Chisq": statistics, "Pr(>Chisq)": p_values}
    if fit.sandwich is not None:
        return columns | {"Df": df} | wald_test(fit, statistics, df)
    columns |= {"RSS": [fit.deviance + rise, fit.deviance], "Df": df, "Sum of Sq": rises}
    return columns | f_test(rises, df, fit.dispersion, fit.df_residual)
