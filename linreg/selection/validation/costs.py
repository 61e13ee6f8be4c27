"""What a prediction costs: a measure that has a name, or the user's own function."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, one_of
from linreg.fitting.generalized.families import Family

Loss = Callable[[Floats, Floats], Any]  # of the responses and their predicted means
Cost = str | Loss

_LOSS_WANTED = (
    "cost must be a name such as 'mae', or a function of the responses and their predictions that "
    "gives a number for each row or their mean, such as lambda y, p: abs(y - p)"
)


def squared_error(y: Floats, means: Floats) -> Floats:
    return np.square(y - means)


def absolute_error(y: Floats, means: Floats) -> Floats:
    return np.abs(y - means)


def misclassified(y: Floats, probabilities: Floats) -> Floats:
    return np.where(probabilities > 0.5, 1 - y, y)


@dataclass(frozen=True, eq=False)
class Sums:
    """Over some scored rows. With several candidates, a cost has an entry for each."""

    weight: float = 0.0
    total: Any = 0.0
    squares: Any = 0.0  # NaN if the single rows' costs are not known

    def __add__(self, other: "Sums") -> "Sums":
        with np.errstate(all="ignore"):  # a cost may be infinite
            total, squares = self.total + other.total, self.squares + other.squares
        return Sums(self.weight + other.weight, total, squares)


@dataclass(frozen=True, eq=False)
class Measure:
    name: str | None  # None for the user's own function
    title: str
    loss: Loss
    weighted: bool = False  # otherwise each row counts once, unless its weight is zero
    is_additive: bool = True  # the user's function may need a whole fold at once, as a median does

    @classmethod
    def of(cls, cost: Cost | None, family: Family) -> "Measure":
        if not (cost is None or isinstance(cost, str)):
            if not takes_two(cost):
                raise LinregError(f"{_LOSS_WANTED}; got {cost!r}.")
            return cls(None, "Cost", cost, is_additive=False)
        named: dict[str, tuple[str, Loss]] = {
            "mse": ("Mean-Squared Error", squared_error),
            "mae": ("Mean Absolute Error", absolute_error),
            "deviance": (f"{family.name.title()} Deviance", family.unit_deviance),
        }
        if family.is_binomial:
            named["class"] = "Misclassification Error", misclassified
        name = one_of(f"For the {family.name} family, cost", "mse" if cost is None else cost, named)
        name = "mse" if name == "deviance" and family.is_linear else name
        return cls(name, *named[name])

    @property
    def is_plain(self) -> bool:
        """Whether it is the unweighted squared error, which a triangle of the rows gives."""
        return self.loss is squared_error and not self.weighted

    @np.errstate(all="ignore")  # a cost may be infinite
    def sums(self, y: Floats, predicted: Floats, weights: Floats | None) -> Sums:
        if weights is not None and not weights.all():
            y, predicted, weights = (each[weights > 0] for each in (y, predicted, weights))
        if not len(y):
            return Sums()
        weights = weights if self.weighted and weights is not None else np.ones(len(y))
        weight, costs = float(weights.sum()), self._costs(y, predicted)
        if len(costs) < len(y):
            return Sums(weight, weight * costs[0], np.nan * costs[0])
        total = np.einsum("i,i...", weights, costs)
        return Sums(weight, total, np.einsum("i,i...,i...", weights, costs, costs))

    def by_row(self, y: Floats, predicted: Floats) -> Floats:
        """A function that gives a mean is called on one row at a time."""
        if len(costs := self._costs(y, predicted)) == len(y):
            return costs
        return np.concatenate([self._costs(y[[i]], predicted[[i]]) for i in range(len(y))])

    def _costs(self, y: Floats, predicted: Floats) -> Floats:
        """A row for each response, or a single row of means."""
        if self.name is not None:
            with np.errstate(all="ignore"):
                return self.loss(y if predicted.ndim == 1 else y[:, None], predicted)
        if predicted.ndim > 1:
            unreached = np.isnan(predicted).all(axis=0)
            found = [self._costs(y, column) for column in predicted.T[~unreached]]
            costs = np.full((len(found[0]), predicted.shape[1]), np.nan)
            costs[:, ~unreached] = np.transpose(found)
            return costs
        given = self.loss(y.copy(), predicted.copy())  # it may write over them
        costs = np.asarray(given)
        if costs.dtype.kind not in "biuf" or costs.size not in (1, len(y)):
            raise LinregError(f"{_LOSS_WANTED}. For {len(y):,} rows it gave {given!r:.60}.")
        return costs.ravel().astype(float)


def takes_two(function: Any) -> bool:
    """Whether it can be called with two arguments."""
    with suppress(TypeError, ValueError):
        return isinstance(function, np.ufunc) or bool(inspect.signature(function).bind(1, 2))
    return False
