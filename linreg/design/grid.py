"""A reference grid: some data columns take every combination of values, and the rest are typical.

For `y ~ log(x) + g + z`, where `g` has the levels a and b,

    reference_grid(schema, {"x": [1, 10], "g": None})

has the keys (1, a), (10, a), (1, b) and (10, b), and their model matrix with `z` at its mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.matrix import ModelMatrix
from linreg.design.schema import NO_FUNCTIONS, OwnFunctions, Schema
from linreg.design.typical import Typical
from linreg.errors import LinregError, listed, suggestion
from linreg.expressions.scope import is_vector

MAX_GRID_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    keys: pd.DataFrame  # the columns that vary, the first fastest, for each row of the matrix
    held: dict[str, Any]  # the value of each of the other columns
    matrix: ModelMatrix  # it lacks any row in which a term is not defined, as log(-1) is not


def reference_grid(schema: Schema, at: Mapping[str, Any], own: OwnFunctions = NO_FUNCTIONS) -> Grid:
    """`at` gives data columns their values. None stands for a column's own levels, or its mean."""
    typical = schema.typical
    assert typical is not None, "a grid needs ModelData.described_schema"
    axes = {name: _axis(name, values, typical) for name, values in at.items()}
    sizes = list(map(len, axes.values()))
    if (n_rows := prod(sizes)) > MAX_GRID_ROWS:
        raise LinregError(
            f"A grid of {listed(axes)} has {n_rows:,} rows, and the limit is {MAX_GRID_ROWS:,}. "
            "Vary fewer columns, or give them fewer values."
        )
    places = np.indices(sizes[::-1]).reshape(len(sizes), n_rows)[::-1]
    keys = {name: axes[name].array[place] for name, place in zip(axes, places, strict=True)}
    held = {name: column.value for name, column in typical.items() if name not in at}
    repeated = {name: _repeated(value, n_rows) for name, value in held.items()}
    matrix = schema.matrix(keys | repeated or pd.DataFrame(index=range(n_rows)), own)
    return Grid(pd.DataFrame(keys, range(n_rows)).loc[matrix.frame.rows.index], held, matrix)


def _axis(name: str, values: Any, typical: dict[str, Typical]) -> pd.Series:
    if name not in typical:
        hint = suggestion(name, typical) or f" There are: {listed(typical) or 'none'}."
        raise LinregError(f"{name!r} is not a predictor.{hint}")
    if isinstance(typical[name].mean, tuple):
        raise LinregError(f"{name} has several columns, so a grid cannot vary it.")
    if values is None:
        values = typical[name].values or typical[name].mean
    return pd.Series(values if is_vector(values) else [values])


def _repeated(value: Any, n_rows: int) -> Any:
    if isinstance(value, tuple):  # the means of a matrix's columns
        return np.tile(value, (n_rows, 1))
    return pd.Series([value]).array.repeat(n_rows)
