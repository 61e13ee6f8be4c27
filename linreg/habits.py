"""Errors that suit a REPL: hints for the habits of other packages, and short tracebacks."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from types import FunctionType, TracebackType
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypeVar

from linreg.errors import LinregError, UnknownKeywordError, listed, suggestion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_WHERE = {
    "fit.coef()": "params coefficients",
    "fit.coef().drop('(Intercept)', errors='ignore')": "coef_",
    "fit.coef()['(Intercept)']": "intercept_",
    "fit.summary().coefficients": "bse tvalues pvalues",
    "fit.summary().fstatistic": "fvalue fstatistic",
    "fit.summary().p_value": "f_pvalue",
    "fit.confint()": "conf_int",
    "fit.vcov()": "cov_params",
    "fit.fitted()": "fittedvalues fitted_values",
    "fit.residuals()": "resid",
    "fit.r_squared": "rsquared",
    "fit.adj_r_squared": "rsquared_adj",
    "fit.deviance": "ssr rss",
    "fit.sigma ** 2": "scale mse_resid",
    "fit.df_residual": "df_resid",
    "fit.loglik": "llf logLik",
    "fit.aic": "AIC",
    "fit.bic": "BIC",
    "fit.predict(new, interval='confidence')": "get_prediction",
    "fit.hatvalues(), fit.rstudent() or fit.augment()": "get_influence influence",
    "fit.linear_hypothesis('a = b')": "f_test t_test wald_test linearHypothesis",
    "fit.robust('HC3') or fit.robust(cluster='id')": "get_robustcov_results",
    "fit.plot('fit')": "abline",
    "fit.emmeans(factor) (of means, not effects)": "model_tables dummy_coef",
    "it as it is, since lm() and glm() have already fitted it": "fit",
}

OF_LM = {habit: call for call, habits in _WHERE.items() for habit in habits.split()}

_ONLY_LM = "r_squared adj_r_squared rsquared rsquared_adj"
_ONLY_LM_TESTS = "fvalue fstatistic f_pvalue"
OF_GLM = (
    OF_LM
    | dict.fromkeys(_ONLY_LM.split(), "1 - fit.deviance / fit.null_deviance, or fit.aic")
    | dict.fromkeys(
        _ONLY_LM_TESTS.split(),
        "fit.anova() (of each term in turn), or fit.null_deviance - fit.deviance",
    )
    | {
        "scale": "fit.dispersion",
        "predict_proba": "fit.predict(new, type='response')",
        "get_prediction": "fit.predict(new, type='response', interval='confidence')",
    }
)
OF_CV = dict.fromkeys(("K", "k", "cv", "nfolds", "foldid"), "folds=, as in cv(10)") | {
    "type_measure": "cost=",
    "random_state": "seed=, or a scikit-learn splitter as the folds",
}

_PLUMBING = {"linreg", "contextlib", "functools", "concurrent", "dask", "distributed"}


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
                    raise _unknown_keyword(function, name, f" Use {hints[name]}.")
            return function(*arguments, **options)

        return checked

    return decorate


def briefly(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For what users call. A refusal shows only their lines; a wrong keyword gets the nearest."""

    @wraps(function)
    def called(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except LinregError as error:
            cause: BaseException | None = error
            while isinstance(cause, LinregError):
                cause = cause.__cause__
            error.__cause__ = cause  # an error that is no refusal keeps its whole traceback
            error.__traceback__ = _users_frames(error.__traceback__)
            raise
        except TypeError as error:
            known = [name for name in signature(function).parameters if name != "self"]
            for name in (name for name in options if name not in known):
                if f"keyword argument {name!r}" in str(error):  # and not an error of ours
                    hint = suggestion(name, known) or f" It takes {listed(known, 20) or 'none'}."
                    raise _unknown_keyword(function, name, hint) from None
            raise

    return called


def _unknown_keyword(function: Callable[..., Any], name: str, hint: str) -> LinregError:
    return UnknownKeywordError(f"{function.__name__}() has no {name}=.{hint}")


def make_errors_brief(package: dict[str, Any]) -> None:
    """Wrap each function in a package's `__all__`."""
    for name in package["__all__"]:
        if isinstance(package[name], FunctionType):
            package[name] = briefly(package[name])
            package[name].__module__ = package["__name__"]  # where pickle will find it


class BriefErrors:
    """A mixin that wraps each public method."""

    __slots__ = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, briefly(member))


def _users_frames(entry: TracebackType | None) -> TracebackType | None:
    if entry is None:
        return None
    inner, module = _users_frames(entry.tb_next), entry.tb_frame.f_globals.get("__name__", "")
    if module.partition(".")[0] in _PLUMBING:
        return inner
    return TracebackType(inner, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
