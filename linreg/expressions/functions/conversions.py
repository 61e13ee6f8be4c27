"""R's `as.numeric` and its kin."""

import numpy as np

from linreg.expressions.functions.dates import in_units
from linreg.expressions.functions.factors import on_training_levels
from linreg.expressions.functions.operators import binary
from linreg.expressions.learning import Learn
from linreg.expressions.values import (
    Value,
    is_categorical,
    is_column,
    numbers,
    shaped_like,
    vector,
)


def as_numeric(learn: Learn, x: Value, *, units: Value = None) -> Value:
    """Text is read as numbers; a factor gives the positions of its levels, as in R."""
    if units is not None:
        return in_units(x, units)
    if isinstance(x, np.ndarray) and x.dtype.kind == "f":
        return x
    if not is_categorical(x):
        return vector(x) if is_column(x) else shaped_like(numbers(x), ())
    if x.kind == "text":
        return x.spread([_number_or_nan(level) for level in x.levels], np.nan)
    column = on_training_levels(learn, x, closed=True)
    return column.spread(np.arange(1.0, len(column.levels) + 1), np.nan)


def as_integer(learn: Learn, x: Value) -> Value:
    return shaped_like(np.trunc(as_numeric(learn, x)), [x])


def as_logical(x: Value) -> Value:
    return binary("!=", shaped_like(numbers(x), [x]), 0.0)


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
