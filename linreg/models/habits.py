"""What users of R, statsmodels and scikit-learn type, and what it stands for here."""

import re

from linreg.errors import LinregError
from linreg.fitting.generalized.families import Family, family_of

_WHERE = {
    "fit.coef()": "params coefficients coef_",
    "fit.coef()['(Intercept)']": "intercept_",
    "fit.summary().coefficients": "bse tvalues pvalues",
    "fit.summary().fstatistic": "fvalue fstatistic",
    "fit.summary().p_value": "f_pvalue",
    "fit.confint()": "conf_int",
    "fit.vcov()": "cov_params",
    "fit.fitted()": "fittedvalues fitted_values",
    "fit.residuals()": "resid",
    "fit.r_squared": "rsquared score",
    "fit.adj_r_squared": "rsquared_adj",
    "fit.deviance": "ssr rss",
    "fit.sigma ** 2": "scale mse_resid",
    "fit.df_residual": "df_resid",
    "fit.loglik": "llf logLik",
    "fit.aic": "AIC",
    "fit.bic": "BIC",
    "fit.predict(new, interval='confidence')": "get_prediction",
    "fit.predict(new, type='response')": "predict_proba",
    "fit.hatvalues(), fit.rstudent() or fit.augment()": "get_influence influence",
    "fit.linear_hypothesis('a = b')": "f_test t_test wald_test linearHypothesis",
    "fit.robust('HC3')": "get_robustcov_results",
    "fit.plot('fit')": "abline",
    "it as it is, since lm() and glm() have already fitted it": "fit",
}

OF_LM = {habit: call for call, habits in _WHERE.items() for habit in habits.split()}

_ONLY_LM = "r_squared adj_r_squared rsquared rsquared_adj score"
_ONLY_LM_TESTS = "fvalue fstatistic f_pvalue"
OF_GLM = (
    OF_LM
    | dict.fromkeys(_ONLY_LM.split(), "1 - fit.deviance / fit.null_deviance, or fit.aic")
    | dict.fromkeys(_ONLY_LM_TESTS.split(), "anova(fit.update('~ 1'), fit)")
)

_WITH_LINK = r"""([\w.]+) *\( *(?:link *= *)?['"]?([\w/^]+)['"]? *\)"""
_BINOMIAL_LINKS = {"logistic": "logit", "logit": "logit", "probit": "probit"}


def family_as_typed(family: str, link: str | None) -> Family:
    """R's `binomial(link = "probit")`, which is also what a summary prints, holds its own link."""
    if call := re.fullmatch(_WITH_LINK, str(family)):
        if link is not None:
            raise LinregError(f"The link is given twice. Use family={call[1]!r} with link=.")
        return family_of(call[1], call[2])
    if meant := _BINOMIAL_LINKS.get(str(family).casefold()):
        raise LinregError(f"{family!r} is not a family. Use family='binomial', link={meant!r}.")
    return family_of(family, link)
