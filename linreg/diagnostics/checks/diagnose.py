"""Run every check that suits a fit.

With enough rows any model fails a test, so an alarm needs both a small p-value and an effect
that is large enough to matter. Each check takes the `name` by which the user knows the fit.
"""

from collections.abc import Callable
from typing import Any

from linreg.diagnostics.checks import errors, rows, terms
from linreg.diagnostics.checks.findings import Diagnosis, Finding
from linreg.diagnostics.results import require_errors
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.inference.anova.tables import formula_text


def diagnose(fit: Fit, name: str) -> Diagnosis:
    return Diagnosis(formula_text(fit), CHECKS[fit.function](fit, name))


def _check_lm(fit: Fit, name: str) -> list[Finding]:
    require_errors(fit, "diagnose()", least_df=3)
    return [
        terms.non_linearity(fit, name),
        errors.correlation(fit, name),
        errors.variance(fit, name),
        *rows.outliers_and_leverage(fit, name),
        terms.collinearity(fit, name),
        errors.normality(fit, name),
    ]


def _check_glm(fit: GeneralizedFit, name: str) -> list[Finding]:
    require_errors(fit, "diagnose()")
    return [
        terms.non_linearity(fit, name),
        errors.dispersion(fit, name),
        terms.separation(fit, name),
        rows.cooks_distances(fit, name),
        terms.collinearity(fit, name),
    ]


CHECKS: dict[str, Callable[[Any, str], list[Finding]]] = {"lm": _check_lm, "glm": _check_glm}
