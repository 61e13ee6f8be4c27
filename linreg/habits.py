"""What users of R, statsmodels and scikit-learn type, and errors that say what to write here."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypeVar

from linreg.errors import LinregError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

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


class Hinting:
    """A mixin. `_HINTS` maps attributes that people look for to what they should write."""

    __slots__ = ()
    _HINTS: ClassVar[Mapping[str, str]] = {}

    if not TYPE_CHECKING:  # or a type checker would pass every misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if name not in self._HINTS:
                return object.__getattribute__(self, name)  # for Python's own error
            message = f"A {type(self).__name__} has no {name!r}. Use {self._HINTS[name]}."
            raise AttributeError(message, name=name)


def hinting(
    **hints: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """A decorator that refuses these keywords, each with what to write in its place."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            for name in options:
                if name in hints:
                    raise LinregError(f"{function.__name__}() has no {name}=. Use {hints[name]}.")
            return function(*arguments, **options)

        return checked

    return decorate
