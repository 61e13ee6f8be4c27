"""For editors and type checkers: the types of the functions that serve many kinds of model."""

from typing import Any, Protocol, TypeVar

from linreg.choices import Covariance, Ddf, Interval, SeriesOrFrame, TestName
from linreg.report.table import Table

SomeModel = TypeVar("SomeModel")
Shown = TypeVar("Shown", covariant=True)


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
