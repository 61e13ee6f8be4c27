"""R's `as.numeric` and its kin."""

import numpy as np
import pandas as pd

from linreg.design.functions.factors import on_training_levels
from linreg.design.functions.operators import binary
from linreg.design.summaries import Learn
from linreg.design.values import (
    Value,
    is_categorical,
    is_column,
    numbers,
    shaped_like,
    vector,
)
from linreg.errors import LinregError


def as_numeric(learn: Learn, x: Value) -> Value:
    """Text is read as numbers; a factor gives the positions of its levels, as in R."""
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


def as_date(x: Value) -> str:
    """A date to compare with. It stays text, which takes the time zone of the column it meets."""
    if not isinstance(x, str):
        raise LinregError("it takes one date in quotes. Convert a column with pd.to_datetime.")
    return pd.Timestamp(x).date().isoformat()


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
