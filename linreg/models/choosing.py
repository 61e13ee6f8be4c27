"""The methods that choose a model and measure how well it predicts."""

from linreg.models.regression import Regression, SomeFit


class Choosing(Regression[SomeFit]):
    __slots__ = ()
