"""`anova` of nested additive models, among which may be fits from `lm` and `glm`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from linreg.errors import LinregError, one_of
from linreg.fitting.fit import Fit
from linreg.formula.syntax import Call
from linreg.inference.anova.same_rows import require_same_rows
from linreg.inference.anova.tables import SPELLINGS, f_test, formula_text, table_of_tests
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.kinds.smooths.automatic.criteria import estimates_scale
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.report.table import Table

CURVES = ("s", "lo", "poly", "ns", "bs", "cr", "cc")
MIN_DF = 0.01  # between fits that differ by less, a test is a ratio of two rounding errors


def comparison_table(fits: Sequence[Any], test: str | None) -> Table:
    """mgcv's, in which the residual df allow for the bias and the choice of the smoothing."""
    _require_nested(fits)
    used = [
        fit.reference_df + fit.selection_df
        if isinstance(fit, GamFit)
        else fit.nobs - fit.df_residual
        for fit in fits
    ]
    largest, left = fits[int(np.argmax(used))], fits[0].nobs - np.array(used)
    is_estimated = estimates_scale(largest.family)
    test = SPELLINGS[one_of("test", test or ("F" if is_estimated else "Chisq"), SPELLINGS)]
    if test == "Rao" or (test == "F" and not is_estimated):
        raise LinregError(f"These fits have no {test} test. Use test='Chisq'.")
    deviances = np.array([fit.deviance for fit in fits])
    df, drops = (np.r_[np.nan, -np.diff(values)] for values in (left, deviances))
    columns = {"Resid. Df": left, "Resid. Dev": deviances, "Df": df, "Deviance": drops}
    tested = np.where((np.abs(df) < MIN_DF) | (df * drops < 0), np.nan, df)
    if test == "F":
        columns |= f_test(drops, tested, largest.dispersion, left.min())
    else:
        scaled = ratio(drops * np.sign(tested), largest.dispersion)
        columns["Pr(>Chi)"] = chi_squared_tail(scaled, np.abs(tested))
    notes = list(dict.fromkeys(note for fit in fits for note in fit.notes))
    if (np.abs(df) < 0.5).any():
        notes.append("A test on under half a degree of freedom is unreliable. See summary().")
    models = "\n".join(f"Model {i}: {formula_text(fit)}" for i, fit in enumerate(fits, 1))
    rows = range(1, len(fits) + 1)
    return table_of_tests(largest, columns, rows, f"Analysis of Deviance Table\n\n{models}", notes)


def _require_nested(fits: Sequence[Any]) -> None:
    if strangers := [fit for fit in fits if not (isinstance(fit, Fit) or fit.function == "gam")]:
        raise LinregError(
            f"{strangers[0].description} cannot be tested against a gam. "
            "Use compare(), for the AIC and CV error."
        )
    same_weights = require_same_rows([fit.data for fit in fits])
    for number, pair in enumerate(pairwise(fits), 1):
        models = f"Models {number} and {number + 1}"
        if any(fit.sandwich for fit in pair):
            raise LinregError("A robust fit has no deviance test. Pass the fit without robust().")
        families = {(fit.family.title, fit.family.link.name) for fit in pair}
        if len(families) > 1 or not same_weights[number - 1]:
            raise LinregError(f"{models} differ in family, link or weights. Refit one of them.")
        first, second = map(_ingredients, pair)
        if not (first <= second or second <= first):
            raise LinregError(
                f"{models} are not nested. Use compare(), for their AIC and CV error."
            )


def _ingredients(fit: Any) -> set[tuple[str, str]]:
    """The columns that it uses, and those in which it can bend, as by s(x) or factor(x)."""
    predictors, scope = fit.spec.formula.predictors, fit.spec.scope
    curves = tuple(
        node
        for label, node in predictors.items()
        if label in fit.design.factors or (isinstance(node, Call) and node.function in CURVES)
    )
    used = {("used", name) for name in scope.columns_of(tuple(predictors.values()))}
    return used | {("curved", name) for name in scope.columns_of(curves)}
