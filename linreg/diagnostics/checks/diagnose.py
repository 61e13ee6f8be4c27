"""Run every check that suits a fit.

With enough rows any model fails a test, so an alarm needs both a small p-value and an effect
that is large enough to matter. Each check takes the `name` by which the user knows the fit.
"""

from linreg.diagnostics.checks import errors, rows, terms
from linreg.diagnostics.checks.findings import Diagnosis
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.inference.anova.tables import formula_text


def lm_checks(fit: Fit, name: str) -> Diagnosis:
    fit.require_errors("diagnose()", least_df=3)
    findings = [
        terms.non_linearity(fit, name),
        errors.correlation(fit, name),
        errors.variance(fit, name),
        *rows.outliers_and_leverage(fit, name),
        terms.collinearity(fit, name),
        errors.normality(fit, name),
    ]
    return Diagnosis(formula_text(fit), findings)


def glm_checks(fit: GeneralizedFit, name: str) -> Diagnosis:
    fit.require_errors("diagnose()")
    findings = [
        terms.non_linearity(fit, name),
        errors.dispersion(fit, name),
        terms.separation(fit, name),
        rows.cooks_distances(fit, name),
        terms.collinearity(fit, name),
    ]
    return Diagnosis(formula_text(fit), findings)
