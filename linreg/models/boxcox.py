"""What `boxcox` returns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from linreg.diagnostics.boxcox import Profile
from linreg.report.printout import Exportable, Part

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class BoxCox(Exportable):
    """A Box-Cox profile. It has `best`, `interval`, `profile` and `plot()`.

    >>> round(lm("mpg ~ horsepower + weight", Auto).boxcox().best, 2)
    -0.47
    """

    __slots__ = ("_profile",)

    def __init__(self, profile: Profile) -> None:
        self._profile = profile

    @property
    def best(self) -> float:
        """The lambda of greatest likelihood. 1 is the response as it is, and 0 its logarithm."""
        return self._profile.best

    @property
    def interval(self) -> tuple[float, float]:
        """The likelihood interval. An end that lies past the lambdas tried is NaN."""
        return self._profile.interval

    @property
    def profile(self) -> pd.Series:
        """The log-likelihood at each lambda tried."""
        return self._profile.loglik.copy()

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The profile, with the best lambda and its interval.

        >>> lm("medv ~ lstat", Boston).boxcox().plot().axes[0].get_title()
        'Box-Cox profile'
        """
        from linreg.plots.pictures.estimates import boxcox_picture  # which imports matplotlib

        return boxcox_picture(self._profile, ax)

    def _parts(self) -> Iterable[Part]:
        lower, upper = ("?" if np.isnan(end) else f"{end:.4f}" for end in self.interval)
        yield f"Box-Cox profile of {self._profile.formula}"
        percent = 100 * self._profile.level
        yield f"Best lambda: {self.best:.4f}, {percent:g}% interval {lower} to {upper}"
        if np.isnan(self.interval).any():
            yield "The interval runs past the lambdas tried. Pass a wider range as lambdas=."
