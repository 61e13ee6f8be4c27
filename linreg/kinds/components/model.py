"""`pcr` and `plsr`, and their results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.choices import NaAction
from linreg.design.matrix import ModelMatrix
from linreg.design.specification import Specification, specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, one_of, true_or_false, whole_number
from linreg.fitting.losses import SQUARED_ERROR, Cost
from linreg.formula.dialect import WIDE
from linreg.formula.syntax import wrapped
from linreg.habits import hinting
from linreg.models.base import Model
from linreg.models.generics import as_function
from linreg.random_stream import Seed
from linreg.report.grid import Grid
from linreg.report.layouts import missingness
from linreg.report.printout import Exportable, Part
from linreg.report.styles import plain
from linreg.report.table import Table, Vector
from linreg.selection.validation.result import CrossValidation

if TYPE_CHECKING:
    from linreg.kinds.components.fit import ComponentFit

_TITLES = {"pcr": "Principal component regression", "plsr": "Partial least squares regression"}
_NAMES_IN_PLS = {"pcr": "svdpc", "plsr": "kernelpls"}


@dataclass(frozen=True, eq=False, repr=False)
class ComponentValidation(CrossValidation[pd.Series]):
    """`error` is the mean squared error by `ncomp`, from 0. Like pls, it prints the roots.

    >>> pcr("Salary ~ .", Hitters, scale=True, ncomp=2).cv(10, seed=set_seed(2))
    VALIDATION: RMSEP
    Cross-validated using 10 random segments.
           (Intercept)  1 comps  2 comps
    CV             452    351.9    353.2
    adjCV          452    351.6    352.7
    """

    _segments: str = "segments"
    _is_squared: bool = True

    def _parts(self) -> Iterable[Part]:
        if not self._is_squared:
            yield from super()._parts()
            return
        rows = {"CV": self.error}
        if self._bias is not None or "adjusted" in vars(self):
            rows["adjCV"] = self.adjusted.clip(lower=0)
        names = ["(Intercept)", *_counted(len(self.error) - 1)]
        yield "VALIDATION: RMSEP"
        yield f"Cross-validated using {len(self.by_fold)} {self._segments}."
        yield Table.of(np.sqrt(list(rows.values())), list(rows), names, style=_spaced, digits=4)
        yield from self._notes()

    @hinting(val_type="plot(), which draws the mean squared error")
    def plot(self, *, ax: Any = None) -> Any:
        """pls's validation plot: the error by the number of components, with the least marked.

        >>> plsr("Salary ~ .", Hitters, scale=True).cv().plot()
        <Figure ...>
        """
        from linreg.kinds.components.drawing import validation  # matplotlib is slow to import
        from linreg.plots.drawing.figures import figure

        measure = "Mean squared error of prediction" if self._is_squared else "Mean cost"
        return figure([partial(validation, error=self.error, se=self.se, measure=measure)], ax)


@dataclass(frozen=True, eq=False, repr=False)
class ComponentSummary(Exportable):
    """pls's summary. It has the tables `explained` and, if one was given, `cv`.

    >>> pcr("Salary ~ .", Hitters).summary().explained.shape
    (2, 19)
    """

    _heading: str
    cv: ComponentValidation | None
    explained: Table
    _n_missing: int

    def _parts(self) -> Iterable[Part]:
        yield self._heading
        if self.cv is not None:
            yield from ("", *self.cv._parts(), "")
        yield from ("TRAINING: % variance explained", self.explained)
        yield from missingness(self._n_missing)


class ComponentModel(Model):
    """A regression on each number of components, from `pcr` or `plsr`.

    Where `ncomp` is left out, as in `compare`, it uses all that were fitted.

    >>> pcr("Salary ~ .", Hitters, scale=True, ncomp=5)
    Principal component regression with up to 5 components, on standardized predictors
    Call: pcr(Salary ~ ., data = Hitters)
    """

    __slots__ = ()
    _fit: "ComponentFit"
    _RECORD = "linreg.kinds.components.file"

    def _parts(self) -> list[Part]:
        fit, spec = self._fit, self._data.spec
        size = f"up to {self.ncomp} components" if self.ncomp > 1 else "1 component"
        return [
            f"{_TITLES[fit.function]} with {size}" + ", on standardized predictors" * fit.scaled,
            wrapped(f"Call: {spec.call(fit.function)}"),
        ]

    @property
    def ncomp(self) -> int:
        """The most components that were fitted."""
        return self._fit.ncomp

    def scores(self, newdata: Any = None) -> pd.DataFrame:
        """Each row's value on each component.

        >>> pcr("Salary ~ .", Hitters, scale=True, ncomp=2).scores().std().round(2).tolist()
        [2.7, 2.04]
        """
        weights = self._fit.weights_and_loadings()[0]
        return self._data.predicted(newdata, partial(_scores, weights), self._components)

    def loadings(self) -> Table:
        """The slope of each column, standardized if `scale=True`, on each component's scores.

        A principal component's largest loading is positive.

        >>> plsr("Salary ~ .", Hitters, scale=True, ncomp=2).loadings().shape
        (19, 2)
        """
        names = self._data.design.names[self._data.design.intercept :]
        return Table.of(self._fit.weights_and_loadings()[1], names, self._components)

    @property
    def _components(self) -> list[str]:
        return [f"Comp {number}" for number in range(1, self.ncomp + 1)]

    def coef(self, ncomp: int | None = None) -> Vector:
        """The intercept and the slopes, in the data's units even with `scale=True`.

        >>> pcr("medv ~ lstat + rm", Boston, scale=True).coef(1).round(2).tolist()
        [-6.76, -0.57, 5.81]
        """
        design = self._data.design
        names = ["(Intercept)", *design.names[design.intercept :]]
        return Vector.of(self._fit.solution.coefficients[:, self._count(ncomp)].copy(), names)

    def predict(
        self, newdata: Any = None, ncomp: int | None = None, *, unseen: Unseen = "error"
    ) -> pd.Series:
        """The predictions from the first `ncomp` components; NaN where a predictor is missing.

        >>> pcr("Salary ~ .", Hitters, scale=True).predict(Hitters[1:3], 7).round(1).tolist()
        [568.8, 670.4]
        """
        return self._data.predicted(
            new_rows(newdata, unseen), self._fit.predictor(self._count(ncomp))
        )

    def score(
        self,
        newdata: Any,
        cost: Cost | None = None,
        *,
        ncomp: int | None = None,
        back_transform: bool | str = False,
    ) -> float:
        """As for `lm`, with the first `ncomp` components.

        >>> round(pcr("medv ~ .", Boston[::2], scale=True).score(Boston[1::2], ncomp=5), 1)
        24.4
        """
        from linreg.selection.validation.new_rows import error_on

        solution = self._fit.solution
        fewer = replace(solution, coefficients=solution.up_to(self._count(ncomp)))
        return error_on(newdata, replace(self._fit, solution=fewer), cost, back_transform)

    def fitted(self, ncomp: int | None = None) -> pd.Series:
        """The predictions for the fitted rows.

        >>> len(pcr("Salary ~ .", Hitters).fitted(3))
        263
        """
        return self._data.per_row(self._fit.predictor(self._count(ncomp)))

    def residuals(self, ncomp: int | None = None) -> pd.Series:
        """The responses minus `fitted(ncomp)`.

        >>> round(plsr("Salary ~ .", Hitters, scale=True).residuals(1).std())
        340
        """
        predict = self._fit.predictor(self._count(ncomp))
        return self._data.per_row(lambda matrix: matrix.frame.y - predict(matrix))

    def explained(self) -> Table:
        """The cumulative percent of variance that the components explain, of X and the response.

        >>> plsr("Salary ~ .", Hitters, scale=True, ncomp=3).explained()
                1 comps  2 comps  3 comps
        X         38.08    51.03    65.98
        Salary    43.05    46.40    47.72
        """
        solution, rows = self._fit.solution, ["X", str(self._data.spec.formula.response)]
        percents = 100 * np.array([solution.x_explained, solution.y_explained])
        return Table.of(percents, rows, _counted(self.ncomp), style=_spaced, digits=4)

    def cv(
        self, folds: Any = 10, *, seed: Seed = 0, cost: Cost | None = None
    ) -> ComponentValidation:
        """The cross-validated error of each number of components, from 0.

        `folds` and `cost` are as for `lm`. A stream from `set_seed` as `seed` gives pls's folds.

        >>> int(pcr("Salary ~ .", Hitters, scale=True).cv(10, seed=set_seed(2)).error.idxmin())
        18
        """
        from linreg.kinds.components.fit import cross_validate_components
        from linreg.selection.validation.folds import is_leave_one_out
        from linreg.selection.validation.scoring import chosen_loss

        kind = "random " * isinstance(folds, Real) + "leave-one-out " * is_leave_one_out(folds)
        loss = chosen_loss(cost, self._fit.losses)
        result = cross_validate_components(self._fit, folds, seed, loss)
        return ComponentValidation(
            **vars(result), _segments=f"{kind}segments", _is_squared=loss is SQUARED_ERROR
        )

    def summary(self, cv: ComponentValidation | None = None) -> ComponentSummary:
        """pls's summary. Given a result of `cv`, it includes that.

        >>> fit = pcr("Salary ~ .", Hitters, scale=True, ncomp=2)
        >>> fit.summary(fit.cv("loo"))
        Data:  X dimension: 263 19
        ...
        VALIDATION: RMSEP
        ...
        TRAINING: % variance explained
        ...
        """
        fit, tally = self._fit, self._data.tally
        if not (cv is None or isinstance(cv, ComponentValidation)):
            raise LinregError("summary takes a result of cv, as in fit.summary(fit.cv(10)).")
        heading = (
            f"Data: \tX dimension: {self.nobs} {len(fit.solution.projection)} \n"
            f"\tY dimension: {self.nobs} 1\n"
            f"Fit method: {_NAMES_IN_PLS[fit.function]}\n"
            f"Number of components considered: {self.ncomp}"
        )
        return ComponentSummary(heading, cv, self.explained(), tally.n_missing)

    def plot(
        self, which: str = "validation", *, folds: Any = 10, seed: Seed = 0, ax: Any = None
    ) -> Any:
        """A Figure of the error of `cv(folds, seed=seed)`, or with "explained" of `explained()`.

        >>> pcr("Salary ~ .", Hitters, scale=True).plot("explained")
        <Figure ...>
        """
        from linreg.kinds.components.drawing import explained  # matplotlib is slow to import
        from linreg.plots.drawing.figures import figure

        if one_of("which", which, ("validation", "explained")) == "validation":
            return self.cv(folds, seed=seed).plot(ax=ax)
        return figure([partial(explained, percents=self.explained())], ax)

    def _count(self, ncomp: Any) -> int:
        count = self.ncomp if ncomp is None else whole_number("ncomp", ncomp, least=0)
        if count > self.ncomp:
            raise LinregError(f"ncomp is {count}, but this fit has {self.ncomp} component(s).")
        return count


def _counted(ncomp: int) -> list[str]:
    return [f"{count} comps" for count in range(1, ncomp + 1)]


@hinting(validation="fit.cv(10) or fit.cv('loo')", segments="fit.cv(folds)")
def pcr(
    formula: str,
    data: Any = None,
    *,
    scale: bool = False,
    ncomp: int | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> ComponentModel:
    """Regress on the first 1, 2, ... `ncomp` principal components; by default, on all there are.

    The columns of the model matrix are centred, and with `scale=True` standardized. The other
    arguments are those of `lm`. A row of weight 2 counts as two rows do.

    >>> pcr("Salary ~ .", Hitters, scale=True).explained().iloc[0, :3].round(2).tolist()
    [38.31, 60.16, 70.84]
    """
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=WIDE)
    return _model("pcr", spec, scale, ncomp)


@hinting(validation="fit.cv(10) or fit.cv('loo')", segments="fit.cv(folds)")
def plsr(
    formula: str,
    data: Any = None,
    *,
    scale: bool = False,
    ncomp: int | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> ComponentModel:
    """Partial least squares: as `pcr`, with components chosen for their covariance with y.

    >>> plsr("Salary ~ .", Hitters, scale=True).explained().iloc[1, :3].round(2).tolist()
    [43.05, 46.4, 47.72]
    """
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=WIDE)
    return _model("plsr", spec, scale, ncomp)


def _model(function: str, spec: Specification, scale: Any, ncomp: Any) -> ComponentModel:
    from linreg.kinds.components.fit import fit_components

    scaled = true_or_false("scale", scale)
    most = None if ncomp is None else whole_number("ncomp", ncomp)
    fit = fit_components(spec, function, scaled, most)
    if most is not None and most > fit.ncomp:
        raise LinregError(
            f"ncomp is {most}, but the centred predictors have rank {fit.ncomp}, so there are "
            "only that many components. Lower ncomp, or leave it out."
        )
    return ComponentModel(fit)


def _spaced(table: pd.DataFrame, digits: int) -> Grid:
    """A matrix with two spaces between its columns, as the package pls prints them."""
    grid = plain(table, digits)
    columns = [[f" {cell}" for cell in cells] for cells in grid.columns]
    return Grid(grid.labels, [f" {name}" for name in grid.names], columns)


def _scores(weights: Floats, matrix: ModelMatrix) -> Floats:
    return matrix.times(weights[(first := matrix.design.first) :]) + first * weights[0]


loadings = as_function(ComponentModel.loadings)
scores = as_function(ComponentModel.scores)
