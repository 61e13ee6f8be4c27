"""The functions that build vectors and matrices, and take them apart."""

import numpy as np

from linreg.errors import LinregError, listed
from linreg.expressions.values import Value, aligned, constants, is_column, row_count, vector
from linreg.sources.columns import Matrix


def combine(*values: Value) -> Value:
    if not any(map(is_column, values)):
        return tuple(item for value in values if value is not None for item in constants(value))
    if len(values) > 1:
        raise LinregError("c() joins constants. To put columns side by side, use cbind().")
    return vector(values[0]) if isinstance(values[0], Matrix) else values[0]


def cbind(names: list[str], *values: Value) -> Matrix:
    """`names` has the keyword or the bare name of each value, or else an empty string."""
    n_rows = row_count(values)
    if n_rows is None:
        raise LinregError("it needs a column.")
    parts = [np.atleast_1d(part) for part in aligned(*values)]
    matrix = np.column_stack([np.broadcast_to(part, (n_rows, *part.shape[1:])) for part in parts])
    suffixes: list[str] = []
    for name, value in zip(names, values, strict=True):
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
