"""What every fitted model has: its formula, its size and the rows it dropped."""

from os import PathLike
from typing import Any

import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.predictive import Predictive
from linreg.report.escaping import EscapingFrame
from linreg.report.printout import Printout


class Model(Printout):
    __slots__ = ("_fit",)

    def __init__(self, fit: Predictive) -> None:
        self._fit = fit

    @property
    def _data(self) -> ModelData:
        return self._fit.data

    @property
    def formula(self) -> str:
        """The formula in R's spelling, with a dot written out."""
        return self._data.spec.formula.text

    @property
    def nobs(self) -> int:
        """The number of rows used. Those with a weight of zero do not count."""
        return int(self._data.tally.weighted)

    def model_matrix(self) -> pd.DataFrame:
        """The model's columns, on the fitted rows.

        >>> lm("Sales ~ Price + US", Carseats).model_matrix().head(2)
           (Intercept)  Price  USYes
        0          1.0  120.0    1.0
        1          1.0   83.0    1.0
        """
        return matrix_of(self._data)

    def knots(self) -> dict[str, Floats]:
        """The interior knots of each spline in the formula, by its label.

        >>> lm("wage ~ bs(age, df = 6)", Wage).knots()
        {'bs(age, df = 6)': array([33.75, 42.  , 51.  ])}
        """
        from linreg.design.knots import knots_of

        return knots_of(self._data)

    def dropped(self) -> pd.DataFrame:
        """Which variable cost which rows: True where a value that was missing dropped the row.

        >>> dropped = lm("Salary ~ Hits", Hitters).dropped()
        >>> dropped.sum()
        Salary    59
        dtype: int64
        """
        labels = list(self._data.tally.missing)

        def missing(matrix: ModelMatrix) -> pd.DataFrame:
            rows = matrix.frame.rows
            flags = {label: rows.missing.get(label, False) for label in labels}
            table = EscapingFrame(flags, rows.labels, dtype=bool)
            return table[table.any(axis="columns").to_numpy()]

        return self._data.gather(missing, labels, dtype=bool)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a file with no rows and no code, which `load` opens in any later version.

        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     lm("medv ~ lstat", Boston).save(f"{folder}/fit.linreg")
        ...     load(f"{folder}/fit.linreg").predict({"lstat": [5]}).round(2).tolist()
        [29.8]
        """
        from linreg.models.saving import save  # which imports every model

        save(self, path)


def fit_in(argument: Any) -> Predictive | None:
    """The fit that a model holds, or None if the argument is not a model."""
    return argument._fit if isinstance(argument, Model) else None


def matrix_of(data: ModelData) -> Any:
    names = data.design.names
    return data.gather(
        lambda m: EscapingFrame(m.whole(), m.frame.rows.index.view(), names, copy=False), names
    )
