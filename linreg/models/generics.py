"""R's way of calling a verb: `name(fit, ...)` for `fit.name(...)`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from linreg.choices import Covariance, Ddf, Interval, SeriesOrFrame, TestName
from linreg.errors import LinregError
from linreg.models.base import Model
from linreg.report.table import Table

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
SomeModel = TypeVar("SomeModel")
Shown = TypeVar("Shown", covariant=True)

# R's generics also take these other things.
_NOT_A_FIT = {
    "anova": "For a list of fits, write anova(*fits).",
    "pairs": "For a frame, use pd.plotting.scatter_matrix.",
    "plot": "Try fit.plot('studentized') or fit.plot('fit'); for any x and y, pyplot.scatter.",
    "summary": "For a column or a frame, use pandas' describe().",
}


def member_of(fit: Any, attribute: str, function: str) -> Any:
    """An attribute that linreg defines. A column of residuals has a `plot` too, but pandas'."""
    if isinstance(fit, Model) and function not in ("pairs", "contrast"):
        return getattr(fit, attribute)
    owners = (kind for kind in type(fit).__mro__ if attribute in vars(kind))
    if not any(owner.__module__.startswith("linreg.") for owner in owners):
        wanted = "what emmeans()" if function in ("pairs", "contrast") else "a fit such as lm()"
        cause = f"{function}() is for {wanted} gives, not a {type(fit).__name__}."
        raise LinregError(f"{cause} {_NOT_A_FIT.get(function, '')}".strip())
    return getattr(fit, attribute)


def as_function(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Result]:
    """`name(fit, ...)` for `fit.name(...)`, whatever the kind, with the signature of `method`.

    A kind does the same for its own verbs: `summary_lm = as_function(AovModel.summary_lm)`.
    """
    name = method.__name__

    @wraps(method, assigned=("__name__", "__doc__"), updated=())
    def function(fit: Any, *arguments: Any, **options: Any) -> Any:
        return member_of(fit, name, name)(*arguments, **options)

    function.__qualname__ = name  # by which pickle finds it
    return function


# For editors and type checkers: the types of the functions that serve many kinds of model.


class Comparing(Protocol):
    def __call__(
        self, *fits: Any, test: TestName | None = ..., type: int | str = ..., ddf: Ddf = ...
    ) -> Table: ...


class Predicting(Protocol):
    def __call__(
        self, fit: Any, /, *arguments: Any, interval: Interval | None = ..., **options: Any
    ) -> SeriesOrFrame: ...


class MakingRobust(Protocol):
    def __call__(
        self,
        fit: SomeModel,
        /,
        type: Covariance | None = ...,
        *,
        cluster: Any = ...,
        lag: Any = ...,
    ) -> SomeModel: ...


class Refitting(Protocol):
    def __call__(self, fit: SomeModel, /, *arguments: Any, **options: Any) -> SomeModel: ...


class HasSummary(Protocol[Shown]):
    def summary(self) -> Shown: ...


class Summarizing(Protocol):
    def __call__(self, fit: HasSummary[Shown], /, *arguments: Any, **options: Any) -> Shown: ...
