"""`knnreg` and the model it returns."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.choices import NaAction
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import true_or_false, whole_number
from linreg.models.base import Model, Undefined
from linreg.report.printout import Part

if TYPE_CHECKING:
    from linreg.kinds.neighbours.fit import NeighbourFit


class NeighbourModel(Model):
    """A K-nearest-neighbour regression, from `knnreg`.

    >>> knnreg("medv ~ lstat + rm", Boston, k=9, scale=True)
    9-nearest-neighbour regression on 506 rows, with standardized predictors
    medv ~ lstat + rm
    """

    __slots__ = ()
    _fit: "NeighbourFit"
    save: Any = Undefined(
        "This model cannot be saved: it predicts from its training rows, and a file holds no "
        "rows. Keep the data, and fit it again."
    )

    def _parts(self) -> list[Part]:
        scaled = ", with standardized predictors" * self._fit.scaled
        return [
            f"{self.k}-nearest-neighbour regression on {self.nobs:,} rows{scaled}",
            self.formula,
        ]

    @property
    def k(self) -> int:
        """The number of neighbours. Rows that tie with the k-th also count."""
        return self._fit.k

    def predict(self, newdata: Any = None, *, unseen: Unseen = "error") -> pd.Series:
        """The mean response of each row's neighbours; NaN where a predictor is missing.

        >>> knnreg("medv ~ lstat", Boston, k=1).predict({"lstat": [4.98]}).tolist()
        [24.0]
        """
        return self._data.predicted(new_rows(newdata, unseen), self._fit.predictor())

    def fitted(self) -> pd.Series:
        """The predictions for the fitted rows, each of which is among its own neighbours.

        >>> len(knnreg("medv ~ lstat", Boston).fitted())
        506
        """
        return self._data.per_row(self._fit.predictor())

    def residuals(self) -> pd.Series:
        """The responses minus `fitted()`.

        >>> float(knnreg("medv ~ lstat", Boston, k=1).residuals()[0])
        0.0
        """
        predict = self._fit.predictor()
        return self._data.per_row(lambda matrix: matrix.frame.y - predict(matrix))


def knnreg(
    formula: str,
    data: Any = None,
    *,
    k: int = 5,
    scale: bool = False,
    subset: Any = None,
    na_action: NaAction = "omit",
) -> NeighbourModel:
    """Predict by the mean response of the `k` nearest rows, and of all that tie with the last.

    Distance is Euclidean over the columns of the model matrix, so a factor counts through its
    dummies. `scale=True` divides each column by its standard deviation first.

    >>> knnreg("medv ~ lstat", Boston, k=25).predict({"lstat": [5, 30]}).round(2).tolist()
    [30.46, 11.66]
    """
    from linreg.kinds.neighbours.fit import fit_neighbours

    scaled = true_or_false("scale", scale)
    spec = specify(formula, data, subset=subset, na_action=na_action)
    return NeighbourModel(fit_neighbours(spec, whole_number("k", k), scaled))
