"""What every fitted model has: its formula, its size and the rows it dropped."""

from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, UnavailableError, warn
from linreg.fitting.losses import Cost
from linreg.fitting.predictive import Predictive
from linreg.habits import Hinting
from linreg.kind_table import KINDS, import_kinds
from linreg.random_stream import Seed
from linreg.report.escaping import EscapingFrame
from linreg.report.printout import Printout

if TYPE_CHECKING:
    from linreg.selection.validation.result import CrossValidation


class Undefined:
    """Takes away an inherited verb that a kind cannot do: `aic = Undefined("The reason.")`.

    With no reason, it is answered as a verb of other kinds is.
    """

    def __init__(self, reason: str = "") -> None:
        self.reason = reason

    def __set_name__(self, kind: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, kind: type) -> Any:
        if model is None:
            return self
        raise UnavailableError(self.reason or model._why_not(self.name))


class HidingUndefined:
    """A mixin that keeps what is `Undefined` out of `dir`, and so out of completions."""

    __slots__ = ()

    def __dir__(self) -> list[str]:
        kind = type(self)
        return [n for n in super().__dir__() if not isinstance(getattr(kind, n, None), Undefined)]


class Model(HidingUndefined, Printout, Hinting):
    __slots__ = ("_fit",)
    _fit: Any  # `Predictive`, unless it is several regressions, as with several responses
    _RECORD: ClassVar[Any]  # which has `written` and `read` for a file; see `kind_table`
    _VERBS: ClassVar[set[str]] = set()  # of all kinds

    def __init__(self, fit: Any) -> None:
        self._fit = fit

    @classmethod
    def _announced(cls, fit: Any) -> Self:
        """A new model, with a warning for each thing that is wrong with it."""
        for note in fit.notes:
            warn(note)
        return cls(fit)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._VERBS.update(name for name in vars(cls) if not name.startswith("_"))

    if not TYPE_CHECKING:  # or a type checker would pass every misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if not (name.startswith("_") or name in self._HINTS or hasattr(type(self), name)):
                import_kinds()
                if name in self._VERBS:
                    raise UnavailableError(self._why_not(name))
            return super().__getattr__(name)

    def _why_not(self, verb: str) -> str:
        """The answer to a verb of other kinds of model."""
        own = ", ".join(name for name in dir(self) if not name.startswith("_"))
        return f"{verb} is not defined for a fit from {self._fit.function}(). It has {own}."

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

    def cv(
        self, folds: Any = 10, *, seed: Seed = 0, cost: Cost | None = None
    ) -> "CrossValidation[float]":
        """Cross-validate. The result has `error`, `adjusted`, `se`, `by_fold` and `unscored`.

        folds: a count, "loo", a column's name, a label for each row, or a scikit-learn splitter.
        seed: a whole number, or a stream from `set_seed` for the folds of R's `cv.glm`.
        cost: "mse" (the default), "mae", "deviance", "class" (a classifier's default), or a
            function of the held-out responses and their predictions, which gives a cost for each
            row or their mean. Each row counts once, except that a classifier's weights are counts.

        >>> fit = glm("default ~ balance", Default, family="binomial")
        >>> round(fit.cv(5, cost="class").error, 2)
        0.03
        """
        from linreg.selection.validation.cross_validation import cross_validate

        return cross_validate(self._fit, folds, seed, cost)

    def score(
        self, newdata: Any, cost: Cost | None = None, *, back_transform: bool | str = False
    ) -> float:
        """The mean cost of its predictions of other rows, as `cv` gives it: lower is better.

        `newdata` has the response too, and `cost` is as for `cv`. Rows with a missing value or an
        unseen level are left out, with a warning. For a response such as log(y), `back_transform`
        is as in `predict`, and gives the error in the units of y.

        >>> round(lm("mpg ~ horsepower", Auto[::2]).score(Auto[1::2], cost="mae"), 2)
        3.73
        """
        from linreg.selection.validation.new_rows import error_on

        return error_on(newdata, self._fit, cost, back_transform)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a file with no rows and no code, which `load` opens in any later version.

        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     lm("medv ~ lstat", Boston).save(f"{folder}/fit.linreg")
        ...     load(f"{folder}/fit.linreg").predict({"lstat": [5]}).round(2).tolist()
        [29.8]
        """
        from linreg.storage import files

        name = f"{type(self).__module__}:{type(self).__name__}"
        if not (kinds := [kind for kind, known in KINDS.items() if known == name]):
            raise LinregError(f"A {type(self).__name__} cannot be saved. Fit it again instead.")
        files.save(path, kinds[0], self._fit)


def fit_in(argument: Any) -> Predictive | None:
    """The fit that a model holds, or None if the argument is not a model."""
    if not isinstance(argument, Model):
        return None
    if not isinstance(argument._fit, Predictive):
        raise LinregError(argument._why_not("This"))
    return argument._fit


def matrix_of(data: ModelData) -> Any:
    names = data.design.names
    return data.gather(
        lambda m: EscapingFrame(m.whole(), m.frame.rows.index.view(), names, copy=False), names
    )
