"""The functions whose value in a row depends on that row alone."""

from functools import reduce

import numpy as np

from linreg.errors import LinregError, whole_number
from linreg.expressions.functions.dates import as_compared
from linreg.expressions.functions.operators import binary, unary
from linreg.expressions.times import reference_times
from linreg.expressions.values import (
    Function,
    Value,
    aligned,
    as_times_like,
    coded,
    is_categorical,
    is_column,
    missing_in,
    numbers,
    positions_in,
    shaped_like,
    vector,
)
from linreg.labels import level_label
from linreg.report.numbers import rounded
from linreg.sources.columns import Coded, logical


def elementwise(ufunc: np.ufunc) -> Function:
    def apply(*arguments: Value) -> Value:
        if len(arguments) != ufunc.nin:  # one more would be written to
            raise LinregError(f"it takes {ufunc.nin} argument(s).")
        if not any(types.startswith("d" * ufunc.nin + "-") for types in ufunc.types):
            raise LinregError("it does not work on floats, which a formula computes with.")
        return shaped_like(ufunc(*aligned(*arguments)), arguments)

    return apply


def identity(x: Value) -> Value:
    return x


def log(x: Value, base: Value = None) -> Value:
    values = elementwise(np.log)(x)
    return values if base is None else binary("/", values, log(base))


def round_(x: Value, digits: Value = 0) -> Value:
    values, digits = numbers(x), whole_number("digits", digits, least=-308)
    result = np.array(np.round(values, digits) if digits < 300 else values)
    near_tie = np.abs(np.abs(values) * np.float64(10) ** digits % 1 - 0.5) < 1e-3  # R's own rule
    ties, place = np.unique(values[near_tie], return_inverse=True)
    result[near_tie] = np.array([rounded(tie, digits) for tie in ties])[place]
    return shaped_like(result, [x])


def signif(x: Value, digits: Value = 6) -> Value:
    values = numbers(x)
    decimals = whole_number("digits", digits) - 1 - np.floor(np.log10(np.abs(values)))
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)  # both exact
    result = np.rint(values * up / down) * down / up
    return shaped_like(np.where(np.isfinite(result), result, values), [x])


def clip(x: Value, a_min: Value, a_max: Value) -> Value:
    """NumPy's, where None is no bound."""
    bounds = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    return shaped_like(np.clip(*aligned(x, *bounds)), [x, *bounds])


def parallel(
    strict: np.ufunc, lenient: np.ufunc, x: Value, *more: Value, na_rm: bool = False
) -> Value:
    if (like := reference_times((x, *more))) is not None and like.sort != "durations":
        x, more = as_compared(x, like), tuple(as_compared(side, like) for side in more)
    picked = shaped_like(reduce(lenient if na_rm else strict, aligned(x, *more)), [x, *more])
    return as_times_like(picked, [x, *more])


def xor(x: Value, y: Value) -> Value:
    return binary("!=", unary("!", x), unary("!", y))


def is_missing(x: Value) -> Value:
    return logical(missing_in(x)) if is_column(x) else x != x


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    if any(isinstance(side, str) or is_categorical(side) for side in (yes, no)):
        return _choose_labels(test, yes, no)
    condition, *choices = aligned(test, yes, no)
    chosen = np.where(np.isnan(condition), np.nan, np.where(condition != 0, *choices))
    if is_column(test) and chosen.ndim == 1 and _is_logical(yes) and _is_logical(no):
        return logical(chosen == 1, np.isnan(chosen))
    return as_times_like(shaped_like(chosen, (test, yes, no)), (yes, no))


def _is_logical(value: Value) -> bool:
    """R's bare NA is a logical."""
    if isinstance(value, Coded):
        return value.kind != "integer"
    return isinstance(value, bool) or (isinstance(value, float) and np.isnan(value))


def _choose_labels(test: Value, yes: Value, no: Value) -> Value:
    """Put both sides on one list of labels, and choose between their positions in it."""
    if isinstance(test, bool):
        return yes if test else no
    sides = [coded(side) if is_column(side) else side for side in (yes, no)]
    labels = [[level_label(level) for level in _levels_of(side)] for side in sides]
    levels = tuple(dict.fromkeys(labels[0] + labels[1]))

    def positions(side: Value, own: list[str]) -> Value:
        found = positions_in(levels, own)
        return side.spread(found, -1) if is_column(side) else found[0] if own else -1

    chosen = vector(ifelse(test, *map(positions, sides, labels)))
    return Coded(np.nan_to_num(chosen, nan=-1).astype(np.intp), levels, "factor")


def _levels_of(side: Value) -> tuple[Value, ...]:
    if isinstance(side, Coded):
        return side.levels
    return () if side is None or side != side else (side,)
