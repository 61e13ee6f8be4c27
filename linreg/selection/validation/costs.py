"""What a prediction costs: squared error, or the value of the user's function."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError

Cost = Callable[[Floats, Floats], Any]

_WANTED = (
    "cost must be a function of the responses and their predictions that gives a number for each "
    "row, or their mean, such as lambda y, p: abs(y - p)"
)


def check_cost(cost: Any) -> None:
    try:
        if cost is not None and not isinstance(cost, np.ufunc):
            inspect.signature(cost).bind("y", "predicted")
    except (TypeError, ValueError):
        raise LinregError(f"{_WANTED}; got {cost!r}.") from None


def total_cost(cost: Cost | None, y: Floats, predicted: Floats) -> float:
    return float(_costs(cost, y, predicted).mean()) * len(y) if len(y) else 0.0


def cost_by_row(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    """A function that gives a mean is called on one row at a time."""
    if (costs := _costs(cost, y, predicted)).shape == y.shape:
        return costs
    return np.array([total_cost(cost, y[[i]], predicted[[i]]) for i in range(len(y))])


def _costs(cost: Cost | None, y: Floats, predicted: Floats) -> Floats:
    if cost is None:
        with np.errstate(over="ignore"):
            return np.square(y - predicted)
    given = cost(y.copy(), predicted.copy())  # it may write over them
    costs = np.asarray(given)
    if costs.dtype.kind not in "biuf" or costs.size not in (1, len(y)):
        raise LinregError(f"{_WANTED}. For {len(y):,} rows it gave {given!r:.60}.")
    return costs.ravel().astype(float)
