"""What a prediction costs. A model's `losses` are those that `cost=` can name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.fitting.generalized.families import Family

Cost = str | Callable[[Floats, Floats], Any]  # what a user gives as `cost`


@dataclass(frozen=True, eq=False)
class Loss:
    """`of(y, predicted)` gives the cost of each held-out row, or one mean for them all.

    `predicted` is what the model's `predictor` gave, with as many columns as that likes. A loss
    that ties rows together, such as Cox's partial likelihood, sets `needs_whole_fold`.
    """

    title: str
    of: Callable[[Floats, Floats], Any]
    needs_whole_fold: bool = False
    weighted: bool = False  # otherwise each row counts once, unless its weight is zero


def _of_means(title: str, function: Callable[[Floats, Floats], Floats]) -> Loss:
    return Loss(title, partial(_for_each_column, function))


def _for_each_column(function: Any, y: Floats, means: Floats) -> Floats:
    """A path or a search predicts a column of means for each of its candidates."""
    return function(y if means.ndim == 1 else y[:, None], means)


SQUARED_ERROR = _of_means("Mean-Squared Error", lambda y, means: np.square(y - means))
ABSOLUTE_ERROR = _of_means("Mean Absolute Error", lambda y, means: np.abs(y - means))
MISCLASSIFIED = _of_means("Misclassification Error", lambda y, p: np.where(p > 0.5, 1 - y, y))


def losses_of_means(family: Family) -> dict[str, Loss]:
    deviance = _of_means(f"{family.name.title()} Deviance", family.unit_deviance)
    losses = {"mse": SQUARED_ERROR, "mae": ABSOLUTE_ERROR}
    losses["deviance"] = SQUARED_ERROR if family.is_linear else deviance
    return losses | ({"class": MISCLASSIFIED} if family.is_binomial else {})


def _chance_of_truth(y: Floats, probabilities: Floats) -> Floats:
    return probabilities[np.arange(len(y)), y.astype(int)]


def _brier_score(y: Floats, probabilities: Floats) -> Floats:
    """Half of Brier's (1950), which makes it the squared error where there are two classes."""
    is_class = y[:, None] == np.arange(probabilities.shape[1])
    return np.square(is_class - probabilities).sum(axis=1) / 2


# With two classes, each is the binomial loss of the same name. A tie goes to the first class.
LOSSES_OF_CLASSES = {
    "class": Loss(MISCLASSIFIED.title, lambda y, p: 1.0 * (p.argmax(axis=1) != y)),
    "mse": Loss(SQUARED_ERROR.title, _brier_score),
    "mae": Loss(ABSOLUTE_ERROR.title, lambda y, p: 1 - _chance_of_truth(y, p)),
    "deviance": Loss("Multinomial Deviance", lambda y, p: -2 * np.log(_chance_of_truth(y, p))),
}
