"""The method that draws a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linreg.models.regression import Regression, SomeFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Plotting(Regression[SomeFit]):
    __slots__ = ()

    def plot(
        self,
        which: str | int | Sequence[str | int] = (1, 2, 3, 5),
        terms: str | Sequence[str] | None = None,
        *,
        by: str | None = None,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A matplotlib Figure: R's four panels, or those in `which`. `ax` takes a single panel.

        R's plots, also by their numbers 1 to 5:
            "residuals", "qq", "scale-location", "cooks", "leverage"
        More of the residuals:
            "order", "acf", "studentized", "influence"
        For each column of the data named in `terms`:
            "predictor" (residuals against it), "component" (component plus residual),
            "fit" (the data, the curve and its bands, with a line for each level of `by`)
        For the coefficients named in `terms`:
            "added-variable", "coefficients", "ellipse" (of two), "correlation" (of their columns)

        >>> fit = lm("Sales ~ Price + ShelveLoc", Carseats)
        >>> [ax.get_title() for ax in fit.plot().axes]
        ['Residuals vs fitted', 'Normal Q-Q', 'Scale-location', 'Residuals vs leverage']
        >>> fit.plot("fit", "Price", by="ShelveLoc").axes[0].get_xlabel()
        'Price'
        """
        from linreg.plots.pictures import picture  # which imports matplotlib

        return picture(self._fit, which, terms, by, level, ax)
