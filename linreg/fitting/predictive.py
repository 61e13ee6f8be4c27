"""What everything that predicts has in common, be it lm, glm or nearest neighbours.

`cv` and `compare` ask for no more than this. A new kind of model gives its `data`, `refitted`,
`predictor` and `description`, and overrides the rest where it can do better.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Self

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.generalized.families import GAUSSIAN, Family

if TYPE_CHECKING:
    from linreg.fitting.fit import Fit
    from linreg.fitting.linear import LinearFit

# The mean response of each row of a chunk; NaN where the fit cannot predict it.
Predictor = Callable[[ModelMatrix], Floats]


class Predictive(ABC):
    data: ModelData
    # Distances and penalties change when a column is rescaled. A regression's predictions do not.
    depends_on_scale: ClassVar[bool] = True

    @abstractmethod
    def refitted(self, data: ModelData) -> Self:
        """The same kind of model on other data."""

    def retrained(self, data: ModelData) -> Self:
        """As `refitted`, on rows so like its own that it may start from where it is."""
        return self.refitted(data)

    @abstractmethod
    def predictor(self) -> Predictor:
        """It may be sent to Dask's workers."""

    @property
    def family(self) -> Family:
        """That whose deviance `cost="deviance"` is."""
        return GAUSSIAN

    @property
    @abstractmethod
    def description(self) -> str:
        """The formula, and what else tells this model from others, on one line."""

    @property
    def figures(self) -> dict[str, float]:
        """Its row in `compare`, by the names of the columns."""
        return {"n": self.data.tally.weighted}

    def left_out_predictor(self) -> Predictor | None:
        """Predicts each fitted row from all the others, if that needs no refitting."""
        return None

    def as_regression(self) -> "Fit | None":
        """The same fit, if it has a likelihood, standard errors and tests."""
        return None

    def as_linear(self) -> "LinearFit | None":
        """The same fit as one of least squares, if it is one: an lm, or a plain gaussian glm."""
        return None


def linear_means(coefficients: Floats, matrix: ModelMatrix) -> Floats:
    """From the coefficients of [1, X], which have an intercept even if the formula has none."""
    first, offset = matrix.design.first, matrix.frame.offset
    means = matrix.times(coefficients[first:]) + first * coefficients[0]
    return means if offset is None else (means.T + offset).T
