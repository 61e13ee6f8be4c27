"""Errors that suit a REPL: hints for the habits of other packages, and short tracebacks."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from inspect import CO_VARKEYWORDS
from types import FrameType, FunctionType, TracebackType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from linreg.errors import LinregError, UnknownKeywordError, listed, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])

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

# Other packages' words for our keywords. Each is offered only by a function that has that keyword.
_KEYWORDS = {
    "fit=": "x object model mod",
    "formula=": "x fixed fml",
    "newdata=": "data newx exog X",
    "weights=": "w wts sample_weight",
    "level=": "conf_level conf_int",
    "level=, which is 1 - alpha": "alpha",
    "se_fit=True": "se",
    "type=": "typ",
    "type_predict=": "type",
    "test=": "test_statistic",
    "ddf=": "lmer_df mode",
    "folds=, as in cv(10)": "K k cv nfolds foldid",
    "cost=": "type_measure scoring",
    "seed=": "random_state",
    "R=": "B nsim n_resamples",
    "nsim=": "R",
    "ncomp=": "n_components",
    "k=": "n_neighbors",
    "lambdas=": "lambda lambda_",
    "cluster=": "id groups",
    "ties=": "method",
    "mu=": "popmean",
    "var_equal=": "equal_var",
    "span=": "frac",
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


def hinting(**hints: str) -> Callable[[Function], Function]:
    """A decorator that says what to write in place of keywords that have no counterpart."""

    def decorate(function: Function) -> Function:
        vars(function)["hints"] = hints
        return function

    return decorate


def _unknown(function: str, keyword: str, known: Collection[str]) -> UnknownKeywordError:
    """The refusal, with our word for the keyword, or the nearest, or all that there are."""
    takes = f" It takes {listed(known, most=20) or 'no keywords'}."
    advice = _our_word(keyword, known) or suggestion(keyword, known) or takes
    return UnknownKeywordError(f"{function}() has no {keyword}=.{advice}")


def refuse_unknown(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """For a function that reads its own `**options`."""
    for keyword in given:
        if keyword not in known:
            raise _unknown(function, keyword, known)


def _our_word(keyword: str, known: Collection[str]) -> str:
    for ours, theirs in _KEYWORDS.items():
        if keyword.replace(".", "_") in theirs.split() and ours.partition("=")[0] in known:
            return f" Use {ours}."
    return ""


def _keywords(function: Callable[..., Any]) -> list[str]:
    code = function.__code__
    names = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name not in ("self", "cls")]


def _refusal(
    function: Callable[..., Any], given: Collection[str], error: TypeError, caller: FrameType
) -> UnknownKeywordError | None:
    """The answer to `error`, if a keyword of the user's caused it. Any other is left as it is.

    `predict(fit, data=d)` hands `data=` on to `fit.predict`, where Python refuses it. Each wrapped
    function on the way back notes itself on the error, and the one that the user called answers
    with the keywords of them all.
    """
    own = _keywords(function)
    strangers = [name for name in given if name not in own]
    keyword, path = vars(error).pop("unbound", (None, []))
    if error.__traceback__ and not error.__traceback__.tb_next:  # the function never began
        if function.__code__.co_flags & CO_VARKEYWORDS:
            hints = vars(function).get("hints", {})
            strangers = [name for name in strangers if name in hints or _our_word(name, own)]
        keyword = next(iter(strangers), None)
    if keyword not in strangers:
        return None
    path = [function, *path]
    if caller.f_globals.get("__name__", "").startswith("linreg."):
        vars(error)["unbound"] = keyword, path
        return None
    for step in path:
        if hint := vars(step).get("hints", {}).get(keyword.replace(".", "_")):
            return UnknownKeywordError(f"{function.__name__}() has no {keyword}=. Use {hint}.")
    known = dict.fromkeys(name for step in path for name in _keywords(step))
    return _unknown(function.__name__, keyword, known)


def briefly(function: Function) -> Function:
    """For what users call. A refusal shows only their lines; a wrong keyword gets the right one."""

    @wraps(function)
    def called(*arguments: Any, **options: Any) -> Any:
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
            if refusal := _refusal(function, options, error, sys._getframe(1)):
                raise refusal from None
            raise

    return cast(Function, called)


def published(member: Any) -> Any:
    """A function or class as `linreg` offers it."""
    if isinstance(member, FunctionType):
        member = briefly(member)
        member.__module__ = "linreg"  # where pickle will find it
    return member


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
