"""Find what a formula needs among the caller's variables, and copy it at fit time."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from linreg.errors import LinregError, listed
from linreg.expressions.caller import Caller
from linreg.expressions.contrasts import SCHEMES, contrast_from
from linreg.expressions.scope import OF_A_FIT, Scope, is_vector, usage_in
from linreg.expressions.times import PYTHON_TIMES, time_scalar
from linreg.expressions.values import Value, constants
from linreg.formula.syntax import NULL, Name, Node, fold
from linreg.sources.columns import LONG, Column
from linreg.sources.converting import from_vector
from linreg.sources.memory import Memory
from linreg.sources.misread.headers import hint_for_absent, needing_backticks
from linreg.sources.source import Source, readable, require_rows

PREDEFINED: dict[str, Value] = {
    **dict.fromkeys(("pi", "np.pi"), np.pi),
    **{"T": True, "F": False, "np.e": np.e, "np.inf": np.inf, "np.nan": np.nan},
    **{name: scheme for scheme in SCHEMES for name in (scheme, scheme.title(), f"contr.{scheme}")},
}
_ADDED_LATER = " A column that was added to the table after a fit needs fit.update(data=) first."
_SCALARS = Real | Decimal | np.bool_ | str | PYTHON_TIMES


def captured(
    roots: tuple[Node, ...],
    source: Source,
    scope: Scope,
    caller: Caller,
    may_be_fitted: bool = False,
) -> tuple[Source, Scope]:
    """The source with the caller's vectors, and the scope with its constants and functions.

    If the source `may_be_fitted` already, a refusal says that it has none of the later columns.
    """
    require_rows(source)
    usage, columns = usage_in(roots), readable(source)
    if usage.fit_calls and (found := _with_other_fits(roots, source, scope, caller)):
        return found
    earlier = source.added if isinstance(source, Memory) else {}
    known = {key: value for key, value in scope.constants.items() if key not in columns}
    for key, name in usage.names.items():
        if key in columns or key in scope.derived:
            continue
        if (value := _variable(name, caller)) is None and key not in PREDEFINED:
            from linreg.expressions.other_fits import component_of

            value = component_of(name, source, caller)
        if value is not None and key in usage.as_data and _is_by_row(value, source):
            source = with_vector(source, key, value)
            known.pop(key, None)
        elif value is not None:
            known[key] = _constant(value, key)
        elif key not in known and key not in earlier:
            if key not in PREDEFINED:
                raise _unusable(name, source, caller, may_be_fitted)
            known[key] = PREDEFINED[key]
    called = (name for name in usage.functions if scope.dialect.function(name) is None)
    functions = {name: _function(name, source, scope, caller) for name in called}
    own = {name: function for name, function in functions.items() if function}
    return source, replace(scope, constants=known, functions=scope.functions | own)


def _with_other_fits(
    roots: tuple[Node, ...], source: Source, scope: Scope, caller: Caller
) -> tuple[Source, Scope] | None:
    """The same, given calls such as `fitted(m)`; None if they are all the user's own."""
    from linreg.expressions.other_fits import fit_named, values_of

    calls, first = [], None
    for call in usage_in(roots).fit_calls:
        if call.children and (fit := fit_named(call.children[0], caller)) is not None:
            source = with_vector(source, call.text, values_of(call, fit, source, caller, first))
            first = fit if first is None else first
        elif call.function in scope.functions or _own(call.function, caller) is not None:
            continue
        elif not (isinstance(source, Memory) and call.text in (*source.added, *source.names)):
            raise LinregError(
                f"{call} needs a fit that is a variable of yours, as in {call.function}(m) after "
                "m = lm(...). For other rows, update needs that part of the model written again."
            )
        calls.append(call)
    if not calls:
        return None

    def pruned(node: Node, children: list[Node]) -> Node:
        return NULL if node in calls else node.with_children(children)

    source, scope = captured(tuple(fold(root, pruned) for root in roots), source, scope, caller)
    # The walk looks up each argument before it reaches the call, so their names stand for text.
    unread = usage_in(tuple(calls)).names.keys() - readable(source)
    return source, replace(scope, constants={name: name for name in unread} | scope.constants)


def with_vector(source: Source, key: str, values: Any) -> Memory:
    """Add one value for each row. A Series is matched by its labels, anything else by position."""
    what = key.strip("()")
    require_rows(source)
    if not isinstance(source, Memory):
        raise LinregError(f"With data in chunks, {what} must be a column of the data.")
    index, labelled = source.index, isinstance(values, pd.Series | pd.DataFrame)
    if not source.names and not source.added:  # with no data, the first vector gives the rows
        index = values.index if labelled else pd.RangeIndex(len(values))
    elif labelled and not values.index.equals(index):
        values = _aligned(values, source, what)
    column: Column = from_vector(values, what)
    if len(column) != len(index):
        raise LinregError(f"{what} has {len(column)} values, but the data have {len(index)} rows.")
    return source.with_columns({key: column}, index)


def _aligned(values: Any, source: Memory, what: str) -> Any:
    index, own = source.index, values.index
    if own.nlevels == index.nlevels:
        if own.is_unique and (index.isin(own).all() or own.isin(index).all()):
            return values.reindex(index)
        if not source.names and index.equals(pd.RangeIndex(len(own))):  # arrays have no labels
            return values
    raise LinregError(
        f"The index of {what} ({listed(values.index[:3])}, ...) does not match that of the data "
        f"({listed(index[:3])}, ...). To match the rows by position, pass it with .to_numpy()."
    )


def _variable(name: Name, caller: Caller) -> Any:
    """The caller's number, text or vector of that name, or None."""
    value = caller.get(name.owner or name.name)
    if name.owner is not None:
        columns = value if isinstance(value, Mapping) else getattr(value, "columns", ())
        value = value[name.name] if name.name in columns else None
    usable = isinstance(value, _SCALARS) or hasattr(value, "__len__")
    return value if usable and not isinstance(value, Mapping | type) else None


def _is_by_row(value: Any, source: Source) -> bool:
    """Is this meant to have one value for each row?"""
    if not is_vector(value):
        return False
    if not isinstance(source, Memory):
        return not isinstance(value, list | tuple)
    no_rows_yet = not (source.names or source.added)
    return isinstance(value, pd.Series) or len(value) == len(source.index) or no_rows_yet


def _constant(value: Any, key: str) -> Value:
    if isinstance(value, PYTHON_TIMES):
        return time_scalar(value)
    if isinstance(value, np.ndarray | np.generic) and not value.ndim:
        value = value.item()
    if isinstance(value, bool | str) or (isinstance(value, int) and LONG <= abs(value) < 2**128):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if getattr(value, "ndim", 1) == 2:
        return contrast_from(value)  # the one parameter that is a matrix
    return constants(from_vector(list(value) if isinstance(value, set | frozenset) else value, key))


def _function(name: str, source: Source, scope: Scope, caller: Caller) -> Callable[..., Any] | None:
    """The caller's function, or None for one of ours."""
    from linreg.expressions.functions.catalogue import built_in, unknown_function

    if (function := _own(name, caller)) is not None:
        return snapshot(function)
    if name not in scope.functions and built_in(name) is None:
        raise unknown_function(name, needing_backticks(name, source))
    return None


def _own(name: str, caller: Caller) -> Callable[..., Any] | None:
    """Not one that was imported from a library whose function of that name is built in."""
    from linreg.expressions.functions.catalogue import FUNCTIONS, RESERVED

    function = None if name in RESERVED else caller.get(name)
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    if library in ("patsy", "formulaic", "linreg") and (name in FUNCTIONS or name in OF_A_FIT):
        return None
    return function if callable(function) else None


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy that holds the present values of the variables it reads."""
    try:
        return cloudpickle.loads(cloudpickle.dumps(function))
    except Exception:  # it holds something that cannot be copied, such as an open file
        return function


def _unusable(name: Name, source: Source, caller: Caller, may_be_fitted: bool) -> LinregError:
    if name.key.startswith("("):
        return LinregError(f"{name.key[1:-1]} was given for the old rows. Give it again, or None.")
    frame, _, column = name.key.partition(".")
    if column and _variable(Name(column, frame), caller) is not None:
        return LinregError(f"A formula reads no attributes. For {name}, write {frame}${column}.")
    usable = [other for other in caller.names if _variable(Name(other), caller) is not None]
    hint = hint_for_absent(name.key, source, usable) + (_ADDED_LATER if may_be_fitted else "")
    return LinregError(f"There is no column or variable named {name.key!r}.{hint}")
