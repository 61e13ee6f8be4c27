"""The verb that follows from a `ScoredFit`."""

from typing import Any, Self, TypeVar

from linreg.choices import Covariance
from linreg.fitting.scored import ScoredFit
from linreg.models.estimated import EstimatedModel

SomeFit = TypeVar("SomeFit", bound=ScoredFit, covariant=True)


class ScoredModel(EstimatedModel[SomeFit]):
    __slots__ = ()

    def robust(self, type: Covariance | None = None, *, cluster: Any = None) -> Self:
        """The same fit with a sandwich covariance, which every test and interval then uses.

        `type` is "HC0" or "HC1". `cluster`, a column's name or a label for each row, allows any
        correlation within clusters: "a + b" or a list clusters two ways, and "a:b" by the
        combinations. An error that the sandwich cannot estimate is NaN.

        >>> lm("medv ~ lstat", Boston).robust("HC1", cluster="rad").vcov().shape
        (2, 2)
        """
        from linreg.inference.covariance.sandwich import robust

        return self.__class__(robust(self._fit, type, cluster, None))
