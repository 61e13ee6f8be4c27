"""The functions that change a value's shape or type: `c`, `cbind`, `as.numeric` and their kin."""

import numpy as np

from linreg.errors import LinregError, listed
from linreg.expressions.functions.dates import in_units
from linreg.expressions.functions.factors import level_positions
from linreg.expressions.functions.operators import binary
from linreg.expressions.learning import Learn
from linreg.expressions.values import (
    ArgumentError,
    Value,
    aligned,
    constants,
    is_categorical,
    is_column,
    numbers,
    row_count,
    shaped_like,
    vector,
)
from linreg.formula.syntax import Call, Name
from linreg.sources.columns import Matrix
from linreg.sources.misread.quantities import lost_numbers_problem


def combine(*values: Value) -> Value:
    if not any(map(is_column, values)):
        return tuple(item for value in values if value is not None for item in constants(value))
    if len(values) > 1:
        raise LinregError("c() joins constants. To put columns side by side, use cbind().")
    return vector(values[0]) if isinstance(values[0], Matrix) else values[0]


def cbind(call: Call, *values: Value) -> Matrix:
    """As in R, a column is named by its keyword, or by its argument if that is a bare name."""
    n_rows = row_count(values)
    if n_rows is None:
        raise LinregError("it needs a column.")
    parts = [np.atleast_1d(part) for part in aligned(*values, any_widths=True)]
    matrix = np.column_stack([np.broadcast_to(part, (n_rows, *part.shape[1:])) for part in parts])
    suffixes: list[str] = []
    for keyword, child, value in zip(call.keywords, call.children, values, strict=True):
        name = keyword or (child.name if isinstance(child, Name) else "")
        suffixes += value.suffixes if isinstance(value, Matrix) else [name]
    return Matrix(matrix, tuple(suffixes)) if any(suffixes) else Matrix.numbered(matrix)


def columns_of(matrix: Value, which: Value) -> Matrix:
    """R's `m[, which]`: by name, by position from 1, or all but the negative positions."""
    if not isinstance(matrix, Matrix):
        matrix = Matrix.numbered(vector(matrix)[:, None])  # in R, scale(x) is a matrix
    names, wanted = matrix.suffixes, constants(which)
    positions = range(1, len(names) + 1)
    if all(name in names for name in wanted):
        picks = [names.index(name) for name in wanted]
    elif all(j in positions for j in wanted):
        picks = [int(j) - 1 for j in wanted]
    elif all(j in range(-len(names), 0) for j in wanted):
        picks = [j - 1 for j in positions if -j not in wanted]
    else:
        picks = []
    if not picks:
        raise LinregError(f"pick among the columns 1 to {len(names)}, named {listed(names)}.")
    return Matrix(matrix.values[:, picks], tuple(names[j] for j in picks))


def as_numeric(learn: Learn, x: Value, *, units: Value = None) -> Value:
    """Text is read as numbers; a factor gives the positions of its levels, as in R.

    Categories that are numbers are in doubt, unless the formula itself made them a factor.
    """
    if units is not None:
        return in_units(x, units)
    if isinstance(x, np.ndarray) and x.dtype.kind == "f":
        return x
    if not is_categorical(x):
        return vector(x) if is_column(x) else shaped_like(numbers(x), ())
    if x.kind == "text":
        return x.spread(_read_as_numbers(x.levels), np.nan)
    return level_positions(learn, x, ambiguous=not x.explicit)


def unclass(learn: Learn, x: Value) -> Value:
    """A factor's codes, or the counts behind times. Text stays text."""
    if not is_categorical(x):
        return as_numeric(learn, x)
    return x if x.kind == "text" else level_positions(learn, x)


def as_integer(learn: Learn, x: Value) -> Value:
    return shaped_like(np.trunc(as_numeric(learn, x)), [x])


def as_logical(x: Value) -> Value:
    return binary("!=", shaped_like(numbers(x), [x]), 0.0)


def _read_as_numbers(texts: tuple[str, ...]) -> list[float]:
    """A mark such as "?" is missing. But 1,200 or 12 kg is a number, and its row must not go."""
    values = list(map(_number_or_nan, texts))
    if np.isnan(values).any() and (problem := lost_numbers_problem(texts)):
        raise ArgumentError.of(f"is text, {problem}.")
    return values


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
