"""Another fit's values in a formula, as in `abs(residuals(m)) ~ fitted(m)`.

Each such call is made once, at fit time, and its result joins the data as a column whose name is
the call's text. Nothing else of the other fit is kept.
"""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, listed
from linreg.expressions.caller import Caller
from linreg.expressions.scope import OF_A_FIT
from linreg.expressions.values import same_values
from linreg.formula.syntax import Call, Constant, Name, Node
from linreg.sources.columns import Column
from linreg.sources.memory import Memory
from linreg.sources.source import Source, readable


def fit_named(node: Node, caller: Caller) -> Any:
    """The caller's fitted model of that name, or None."""
    value = caller.get(node.key) if isinstance(node, Name) else None
    return value if hasattr(type(value), "_data") and hasattr(type(value), "nobs") else None


def values_of(
    call: Call, fit: Any, source: Source, caller: Caller, first: Any = None
) -> pd.Series | pd.DataFrame:
    """What the fit's method gives, once its labels are seen to mean the rows of `source`.

    With no data, the rows are those of the `first` fit that the formula reads.
    """
    if not isinstance(source, Memory):
        raise LinregError(f"With data in chunks, {call} must be made a column of the data first.")
    given = zip(call.keywords[1:], call.children[1:], strict=True)
    arguments = [(keyword, _argument(node, call, caller)) for keyword, node in given]
    named = {keyword: value for keyword, value in arguments if keyword}
    positional = [value for keyword, value in arguments if not keyword]
    if (method := getattr(fit, OF_A_FIT[call.function], None)) is None:
        raise LinregError(f"In {call}: this kind of fit has no {OF_A_FIT[call.function]}().")
    try:
        inspect.signature(method).bind(*positional, **named)
    except TypeError as mismatch:
        raise LinregError(f"In {call}: {mismatch}") from None
    try:
        values = method(*positional, **named)
    except LinregError as error:
        raise LinregError(f"In {call}: {error}") from None
    if not isinstance(values, pd.Series | pd.DataFrame):
        raise LinregError(f"{call} is not in memory. Compute it, and make it a column of the data.")
    on_new_rows = call.function == "predict" and ("newdata" in named or bool(positional))
    if not on_new_rows:
        ours = source if source.names or first is None else first._data.spec.source
        _require_same_rows(call, fit._data.spec.source, fit._data.spec.columns, ours)
        held, index = fit._data.held, source.index
        if held is not None and len(held) == len(values) and not index.is_unique:
            places = pd.Index(held.rows.of(np.arange(len(fit._data.spec.source.index))))
            if index.equals(fit._data.spec.source.index) and places.is_unique:  # the same table
                return values.set_axis(places).reindex(range(len(index))).set_axis(index)
    return _on_rows(values, call, source.index) if source.names or source.added else values


def component_of(name: Name, source: Source, caller: Caller) -> Any:
    """R's `m$fitted.values` or `m$residuals`, which may be cut short. None if `m` is no fit."""
    if (fit := fit_named(owner := Name(name.owner or name.name), caller)) is None:
        return None
    if name.owner and "fitted.values".startswith(name.name):
        return values_of(Call("fitted", [owner]), fit, source, caller)
    if name.owner and "residuals".startswith(name.name) and len(name.name) > 1:
        return values_of(Call("residuals", [owner, Constant("working")]), fit, source, caller)
    raise LinregError(
        f"{owner} is a fit, and a formula can take only its {listed(OF_A_FIT, 99)}, as in "
        f"fitted({owner}). Give anything else of it a variable of its own first."
    )


def carried_over(calls: Iterable[Call], old: Source, used: list[str], new: Source) -> Source:
    """For `update(data=)`: the values that the calls had, if the new rows are among the old."""
    if not (isinstance(old, Memory) and isinstance(new, Memory)):
        return new
    if old.index.equals(new.index):
        places = np.arange(len(new.index))
    elif not old.index.is_unique or ((places := old.index.get_indexer(new.index)) < 0).any():
        return new
    for call in calls:
        with suppress(LinregError):  # it is refused only if the new model still has the call
            _require_same_rows(call, old, used, new)
            new = new.with_columns({call.text: old.column(call.text)[places]}, new.index)
    return new


def _argument(node: Node, call: Call, caller: Caller) -> Any:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Name) and (value := caller.get(node.key)) is not None:
        return value
    raise LinregError(f"In {call}: {node} must be a constant, or a variable of yours.")


def _on_rows(values: Any, call: Call, index: pd.Index) -> Any:
    """NaN for a row that the other fit left out."""
    if values.index.equals(index):
        return values
    if not (values.index.is_unique and index.is_unique):
        raise _mismatch(call, "their labels repeat")
    if values.index.nlevels != index.nlevels or not index.isin(values.index).any():
        raise _mismatch(call, f"their labels ({listed(values.index[:3])}, ...) are not the data's")
    return values.reindex(index)


def _require_same_rows(call: Call, theirs: Source, used: list[str], ours: Source) -> None:
    """Any two frames may be labelled 0, 1, 2, so equal labels do not prove that the rows match.

    The columns that both have are compared under those labels. None may be a permutation of its
    old self. One must be unchanged, or else each must be a monotone function of what it was.
    """
    if theirs is ours or not (
        isinstance(theirs, Memory) and isinstance(ours, Memory) and ours.names
    ):
        return
    shared = [name for name in used if name in readable(theirs) and name in readable(ours)]
    verdicts = dict(_compared(theirs, ours, shared))
    sizes = len(theirs.index), len(ours.index)
    # A shorter stretch of a trend also looks rescaled.
    allowed = {"rescaled"} if sizes[0] == sizes[1] else set()
    allowed |= {"same", "rescaled", "changed"} if "same" in verdicts.values() else set()
    for name, verdict in verdicts.items():
        if verdict not in allowed:
            raise _mismatch(call, f"under the same labels, {name} has other values")
    are_counted = all(side.index.equals(pd.RangeIndex(len(side.index))) for side in (theirs, ours))
    if not verdicts and are_counted and sizes[0] != sizes[1]:
        raise _mismatch(call, f"it was fitted to a table of {sizes[0]:,} rows, not {sizes[1]:,}")
    if not verdicts and theirs.index.nlevels == ours.index.nlevels:
        inside = ours.index.isin(theirs.index)
        if inside.any() and not (inside.all() or theirs.index.isin(ours.index).all()):
            raise _mismatch(call, "they share none of its variables, and only some of its labels")


def _compared(theirs: Memory, ours: Memory, names: list[str]) -> Iterator[tuple[str, str]]:
    if theirs.index.equals(ours.index):
        there = here = np.arange(len(ours.index))
    elif theirs.index.is_unique and theirs.index.nlevels == ours.index.nlevels:
        places = theirs.index.get_indexer(ours.index)
        there, here = places[places >= 0], np.flatnonzero(places >= 0)
    else:
        return
    for name in names if len(here) else ():
        yield name, _verdict(theirs.column(name)[there], ours.column(name)[here])


def _verdict(old: Column, new: Column) -> str:
    if same_values(old, new).all():
        return "same"
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
        return "changed"
    if np.array_equal(np.sort(old), np.sort(new), equal_nan=True):
        return "shuffled"
    known = np.isfinite(old) & np.isfinite(new)
    steps = np.diff(new[known][old[known].argsort()])
    return "rescaled" if (steps >= 0).all() or (steps <= 0).all() else "changed"


def _mismatch(call: Call, why: str) -> LinregError:
    fit = call.children[0]
    return LinregError(
        f"The rows of {call} do not match those of the data: {why}. Fit {fit} to this frame, with "
        f"a label of its own for each row; or store {fit}'s values in a column, in the right order."
    )
