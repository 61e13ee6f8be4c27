"""The methods that check a fit's assumptions."""

from linreg.diagnostics.collinearity import variance_inflation
from linreg.models.regression import Regression, SomeFit
from linreg.report.table import Table
from linreg.report.vector import Vector


class Checking(Regression[SomeFit]):
    __slots__ = ()

    def vif(self) -> Vector | Table:
        """Variance inflation factors; car's table of GVIFs if a term has several columns.

        >>> lm("Balance ~ Age + Limit + Rating", Credit).vif()
               Age      Limit     Rating
          1.011385 160.592880 160.668301
        """
        return variance_inflation(self._fit)
