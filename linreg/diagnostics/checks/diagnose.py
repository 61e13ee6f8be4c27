"""Run every check that suits a fit.

With enough rows any model fails a test, so an alarm needs both a small p-value and an effect
that is large enough to matter. Each check takes the `name` by which the user knows the fit.
"""

from linreg.diagnostics.checks import errors, generalized, rows, terms
from linreg.diagnostics.checks.findings import Diagnosis
from linreg.diagnostics.results import require_errors
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.inference.anova.tables import formula_text


def diagnose(fit: Fit, name: str) -> Diagnosis:
    if isinstance(fit, GeneralizedFit):
        require_errors(fit, "diagnose()")
        findings = [
            terms.non_linearity(fit, name),
            generalized.dispersion(fit, name),
            generalized.separation(fit, name),
            rows.influence(fit, name),
            terms.collinearity(fit, name),
        ]
    else:
        require_errors(fit, "diagnose()", least_df=3)
        findings = [
            terms.non_linearity(fit, name),
            errors.correlation(fit, name),
            errors.variance(fit, name),
            *rows.outliers_and_leverage(fit, name),
            terms.collinearity(fit, name),
            errors.normality(fit, name),
        ]
    return Diagnosis(formula_text(fit), findings)
