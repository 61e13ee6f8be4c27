"""Call a function of the user's own from a formula. It gets pandas Series.

Such a function may look across rows, as a lag or a z-score does, and is then right only on the rows
that it was fitted to. Its code cannot tell us, so it is called again on subsets of the rows, and on
new rows beside training rows. If a row's value changes, it is refused on new rows and chunks.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.errors import LinregError
from linreg.expressions.conform import conformed, has_stand_ins, on_levels, refuse_unseen
from linreg.expressions.functions.operators import has_long_integers
from linreg.expressions.learning import TransformState
from linreg.expressions.times import PYTHON_TIMES, TimesSeen, time_scalar
from linreg.expressions.values import (
    Function,
    Value,
    coded,
    constants,
    is_column,
    missing_in,
    numbers,
    row_count,
    same_values,
)
from linreg.formula.syntax import Call
from linreg.sources.columns import Coded, Matrix, Times, TimeScalar
from linreg.sources.converting import as_pandas, from_vector

FEW_PROBED = 7
MAX_PROBED = 100_000
MAX_SAMPLE_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Arguments:
    positional: list[Value]
    named: dict[str, Value]

    @property
    def values(self) -> list[Value]:
        return [*self.positional, *self.named.values()]

    @property
    def n_rows(self) -> int:
        return row_count(self.values) or 0

    def __getitem__(self, rows: Integers) -> "Arguments":
        return self._with([value[rows] if is_column(value) else value for value in self.values])

    def __add__(self, later: "Arguments") -> "Arguments":
        return self._with(list(map(_stacked, self.values, later.values)))

    def _with(self, values: list[Value]) -> "Arguments":
        count = len(self.positional)
        return Arguments(values[:count], dict(zip(self.named, values[count:], strict=True)))

    def given_to(self, function: Function) -> Value:
        given = self._with(list(map(_for_user, self.values)))
        return self._as_value(function(*given.positional, **given.named))

    def tried_on(self, function: Function) -> Value:
        """None if it fails: a function need not accept rows that we picked or put together."""
        given = self._with(list(map(_for_user, self.values)))
        try:
            result = function(*given.positional, **given.named)
        except Exception:
            return None
        with suppress(LinregError):
            return self._as_value(result)

    def _as_value(self, result: Any) -> Value:
        if isinstance(result, PYTHON_TIMES):
            return time_scalar(result)
        if isinstance(result, Real | np.bool_):
            return float(result)
        if not hasattr(result, "__len__") or isinstance(result, str):
            raise LinregError(f"your function must return a number or a column; got {result!r}.")
        if isinstance(result, pd.Series) and _is_reordering(result.index):
            result = result.sort_index()
        column = from_vector(result, "its result")
        return column if len(column) == row_count(self.values) else constants(column)


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Training rows, beside which a function must give new rows the values it gives them alone."""

    arguments: Arguments
    row_wise: bool  # on the training rows

    def agree(self, function: Function, new: Arguments, result: Value) -> bool:
        """A function that fills gaps with the mean passes, as long as the new rows have none."""
        if not new.n_rows:
            return True
        both = (self.arguments + new).tried_on(function)
        before = None if self.row_wise else self.arguments.tried_on(function)
        if not (is_column(both) and is_column(result)):
            return False
        old, added = np.split(np.arange(len(both)), [self.arguments.n_rows])
        # A new maximum is 1 under x / x.max() either way, but it moves all the training rows.
        rescaled = is_column(before) and same_values(both[old], before).mean() < 0.5
        return bool(same_values(both[added], result).all()) and not rescaled


def call_own(call: Call, function: Function, arguments: Arguments, state: TransformState) -> Value:
    key = call.text, 0
    known = state.learned.get(key)
    # A result that is no column is a statistic of the training rows, and is kept in a list.
    result = known[0] if isinstance(known, list) else arguments.given_to(function)
    if state.whole and known is None:
        state.learned[key] = _training_record(function, arguments, result)
    elif not (state.whole or isinstance(known, list)):
        agrees = known is None or known.agree(function, arguments, result)
        if not (agrees and _works_row_by_row(function, arguments, result)):
            raise LinregError(
                f"{call.function}() gives a row a value that depends on the other rows, so it "
                "cannot be applied to new data or chunks. Use scale(), mean() and the like, which "
                "reuse their training values; or make it a column of the data, computed for new "
                "rows with the statistics of the training rows."
            )
    if not isinstance(result, Times):
        return result
    learn = state.for_call(call.text, first=-1)  # times count in one unit, whatever the rows
    like = learn(lambda: TimesSeen(result[np.arange(0)]), attrgetter("like"))
    return conformed(result, like, call.text)


def _training_record(function: Function, arguments: Arguments, result: Value) -> Any:
    if not is_column(result):
        return [result]
    kept = arguments[_evenly_spaced(arguments.n_rows, MAX_SAMPLE_ROWS)]
    return TrainingSample(kept, _works_row_by_row(function, arguments, result))


def _works_row_by_row(function: Function, arguments: Arguments, result: Value) -> bool:
    """Does each row get the same value when the function sees it with fewer of the others?"""
    if not (n_rows := arguments.n_rows) or not is_column(result):
        return not n_rows
    probes = {rows.tobytes(): rows for rows in _probes(arguments) if 0 < len(rows) < n_rows}
    for rows in probes.values():
        some = arguments[rows].tried_on(function)
        if some is None and len(rows) <= FEW_PROBED:  # it may need a value that is not missing
            continue
        if not (is_column(some) and same_values(some, result[rows]).all()):
            return False
    return True


def _probes(arguments: Arguments) -> Iterator[Integers]:
    """A few rows; missing and extreme values, which imputing or capping moves; then many rows."""
    few, many = (_evenly_spaced(arguments.n_rows, most) for most in (FEW_PROBED, MAX_PROBED))
    yield from (few[:0:-1], few[:1])
    for column in filter(is_column, arguments.values):
        yield missing_in(column).nonzero()[0][:1]
        if isinstance(column, np.ndarray):
            yield (column == np.fmin.reduce(column)).nonzero()[0][:1]
            yield (column == np.fmax.reduce(column)).nonzero()[0][:1]
    yield from (many[::3], np.delete(many, slice(None, None, 3))[::-1])


def _evenly_spaced(n_rows: int, most: int) -> Integers:
    return np.linspace(0, n_rows - 1, min(n_rows, most)).astype(int)


def _is_reordering(index: pd.Index) -> bool:
    return index.sort_values().equals(pd.RangeIndex(len(index)))


def _stacked(old: Value, new: Value) -> Value:
    """The rows of one column, and then those of the other. A constant stays as it is."""
    if not is_column(old):
        return old
    if isinstance(old, Coded):
        new = on_levels(coded(new), old.levels)
        return Coded(np.append(old.codes, new.codes), new.levels, old.kind, old.declared)
    if isinstance(old, Times):
        if old.zone != new.zone:
            return Times(old.on_clock.append(new.on_clock), old.unit)
        return Times(old.values.append(new.values), old.unit)
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return np.append(old, new)  # long integers stay whole
    both = np.concatenate([numbers(old), numbers(new)])
    return Matrix(both, old.suffixes) if isinstance(old, Matrix) else both


def _for_user(value: Value) -> Any:
    """Always a copy, which the function is free to change."""
    if isinstance(value, Matrix):
        return value.values.copy()
    if isinstance(value, Coded) and value.kind == "logical" and (value.codes >= 0).all():
        return pd.Series(value.codes == 1)
    if isinstance(value, Coded) and (value.kind == "ordered" or has_stand_ins(value.levels)):
        refuse_unseen(value)  # the function may go by the levels' places
    if isinstance(value, Coded | Times):
        return pd.Series(as_pandas(value), copy=True)
    if isinstance(value, np.ndarray):
        return pd.Series(value if has_long_integers(value) else numbers(value), copy=True)
    if isinstance(value, TimeScalar):
        return value.times.values[0]
    if isinstance(value, tuple):
        return np.array([_for_user(v) if isinstance(v, TimeScalar) else v for v in value])
    return int(value) if isinstance(value, float) and value.is_integer() else value
