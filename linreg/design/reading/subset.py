"""Which rows `subset` picks."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats, Integers, Mask
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.values import is_categorical, numbers
from linreg.formula.syntax import Name, Node, names_in
from linreg.sources.columns import Coded
from linreg.sources.converting import from_vector
from linreg.sources.memory import Memory
from linreg.sources.source import Source

_LEAVING_OUT = "To leave rows out, as R's -train does, pass np.delete(np.arange(len(data)), train)."


def positions_given(subset: Any, source: Source) -> tuple[int, ...] | None:
    """The rows that an Index names or that whole numbers count; None for a mask."""
    if isinstance(subset, pd.Index) and subset.dtype != bool and isinstance(source, Memory):
        rows = source.index.get_indexer_for(subset)
        if (rows < 0).any():
            raise LinregError("subset has labels that are not in the index of the data.")
        return tuple(rows.tolist())
    column = from_vector(subset, "subset")
    return tuple(column.tolist()) if isinstance(column, np.ndarray) else None


def selection(subset: Node | None, evaluator: Evaluator) -> tuple[Array | None, Mask | None]:
    """The rows picked, and those where the condition is missing, which R counts as dropped."""
    if subset is None or (value := evaluator.value(subset)) is None:
        return None, None
    n_rows = len(evaluator.chunk)
    if isinstance(value, Coded) and value.kind == "logical":
        return np.flatnonzero(value.codes), value.codes < 0  # positions index faster than a mask
    if isinstance(value, bool):
        return np.full(n_rows, value), None
    if is_categorical(value) or not evaluator.whole:
        how = "" if is_categorical(value) else "With data in chunks, "
        raise LinregError(f"{how}subset must be a condition, such as 'year > 2004'.")
    if isinstance(value, tuple) and value and isinstance(value[0], bool):
        raise LinregError(f"subset has {len(value)} values, but the data have {n_rows} rows.")
    rows = np.ravel(numbers(value, "subset"))
    if len(rows) == n_rows > 2 and np.isin(rows, (0, 1)).all():
        raise LinregError(
            "subset holds zeros and ones. Make it boolean, as in subset='train == 1'."
        )
    if isinstance(subset, Name):
        return _counted(rows, n_rows, first=0), None
    if names_in(subset):
        raise LinregError(
            f"subset={subset.text!r} gives numbers, which could count rows from 0 or from 1. "
            f"Write a condition, or pass an array of positions from 0. {_LEAVING_OUT}"
        )
    if (rows < 0).all():  # row numbers written out are R's, where -3 is all but the third
        return np.setdiff1d(np.arange(n_rows), _counted(-rows, n_rows, first=1)), None
    return _counted(rows, n_rows, first=1), None


def _counted(rows: Floats, n_rows: int, first: int) -> Integers:
    if (wrong := rows[~np.isin(rows - first, np.arange(n_rows))]).size:
        way_out = _LEAVING_OUT if wrong[0] < 0 else "To pick rows by label, pass a pd.Index."
        raise LinregError(
            f"subset must be booleans, or positions from {first} to {n_rows - 1 + first}; got "
            f"{wrong[0]:g}. {way_out}"
        )
    return rows.astype(np.intp) - first
