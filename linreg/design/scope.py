"""What the names in a formula stand for. All that comes from the caller is copied at fit time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from numbers import Real
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from linreg.design.caller import Caller
from linreg.design.contrasts import SCHEMES, contrast_from
from linreg.design.functions import FUNCTIONS, RESERVED, built_in
from linreg.design.misread import unknown_name
from linreg.design.values import Value, constants
from linreg.errors import LinregError, listed, suggestion
from linreg.formula.syntax import Call, Chain, Name, Node, walk
from linreg.sources.columns import Column, from_vector
from linreg.sources.memory import Memory
from linreg.sources.source import Source

PREDEFINED: dict[str, Value] = {
    **dict.fromkeys(("pi", "np.pi"), np.pi),
    **{"T": True, "F": False, "np.e": np.e, "np.inf": np.inf, "np.nan": np.nan},
    **{name: scheme for scheme in SCHEMES for name in (scheme, scheme.title(), f"contr.{scheme}")},
}
# How many leading arguments are data. The rest are parameters, such as knots.
_DATA_ARGUMENTS = dict.fromkeys(("c", "seq"), 0) | dict.fromkeys(
    ("bs", "ns", "cut", "factor", "ordered", "relevel", "scale", "quantile", "C", "["), 1
)


@dataclass(frozen=True, eq=False)
class Scope:
    constants: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    derived: dict[str, Node] = field(default_factory=dict)  # single columns of a wider term

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # a function may be a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def with_constant(self, key: str, value: Value) -> "Scope":
        """With None, the constant is taken away."""
        others = {name: known for name, known in self.constants.items() if name != key}
        return replace(self, constants=others if value is None else others | {key: value})

    def columns_of(self, expressions: tuple[Node, ...]) -> list[str]:
        """The columns of the data that some expressions read."""
        names = usage_in(expressions).names
        if inner := tuple(self.derived[name] for name in self.derived if name in names):
            names = names | usage_in(inner).names
        return [name for name in names if name not in self.constants and name not in self.derived]


@dataclass(frozen=True)
class Usage:
    """The names in some expressions."""

    names: dict[str, Name]
    as_data: frozenset[str]  # those that stand somewhere other than in a parameter
    functions: tuple[str, ...]


@lru_cache(maxsize=512)
def usage_in(roots: tuple[Node, ...]) -> Usage:
    nodes = [node for root in roots for node in walk(root)]
    as_data, pending = set(), list(roots)
    while pending:
        if isinstance(node := pending.pop(), Name):
            as_data.add(node.key)
        pending += _data_children(node)
    return Usage(
        {node.key: node for node in nodes if isinstance(node, Name)},
        frozenset(as_data),
        tuple({node.function: None for node in nodes if isinstance(node, Call)}),
    )


def captured(
    roots: tuple[Node, ...], source: Source, scope: Scope, caller: Caller
) -> tuple[Source, Scope]:
    """The source with the caller's vectors, and the scope with its constants and functions."""
    usage, columns = usage_in(roots), set(source.names)
    earlier = source.added if isinstance(source, Memory) else {}
    known = {key: value for key, value in scope.constants.items() if key not in columns}
    for key, name in usage.names.items():
        if key in columns or key in scope.derived:
            continue
        value = _variable(name, caller)
        if value is None:
            if key not in known and key not in earlier:
                if key not in PREDEFINED:
                    raise _unusable(name, source, caller)
                known[key] = PREDEFINED[key]
        elif key in usage.as_data and _fits(value, source):
            source = with_vector(source, key, value)
            known.pop(key, None)
        else:
            known[key] = _constant(value, key)
    functions = {name: _function(name, scope, caller) for name in usage.functions}
    own = {name: function for name, function in functions.items() if function}
    return source, Scope(known, scope.functions | own, scope.derived)


def with_vector(source: Source, key: str, values: Any) -> Memory:
    """Add one value for each row. A Series is matched by its labels, anything else by position."""
    what = key.strip("()")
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


def _data_children(node: Node) -> Iterable[Node]:
    if isinstance(node, Call) and (function := node.function.split("::")[-1]) in _DATA_ARGUMENTS:
        leading = range(_DATA_ARGUMENTS[function])
        wanted = (k == "x" or (i in leading and not k) for i, k in enumerate(node.keywords))
        return compress(node.children, wanted)
    if isinstance(node, Chain):
        return compress(node.children, (symbol != "%in%" for symbol in ("", *node.operators)))
    return node.children


def _variable(name: Name, caller: Caller) -> Any:
    """The caller's number, text or vector of that name, or None."""
    value = caller.get(name.owner or name.name)
    if name.owner is not None:
        columns = value if isinstance(value, Mapping) else getattr(value, "columns", ())
        value = value[name.name] if name.name in columns else None
    usable = isinstance(value, Real | np.bool_ | str | pd.Timestamp) or hasattr(value, "__len__")
    return value if usable and not isinstance(value, Mapping | type) else None


def is_vector(value: Any) -> bool:
    ordered = not isinstance(value, str | Mapping | set | frozenset)
    return ordered and bool(getattr(value, "ndim", hasattr(value, "__len__")))


def _fits(value: Any, source: Source) -> bool:
    """Is this meant to have one value for each row?"""
    if not is_vector(value):
        return False
    if not isinstance(source, Memory):
        return not isinstance(value, list | tuple)
    no_rows_yet = not (source.names or source.added)
    return isinstance(value, pd.Series) or len(value) == len(source.index) or no_rows_yet


def _constant(value: Any, key: str) -> Value:
    if isinstance(value, np.ndarray | np.generic) and not value.ndim:
        value = value.item()
    if isinstance(value, bool | str | pd.Timestamp):
        return value
    if isinstance(value, Real):
        return float(value)
    if getattr(value, "ndim", 1) == 2:
        return contrast_from(value)  # the one parameter that is a matrix
    return constants(from_vector(list(value) if isinstance(value, set | frozenset) else value, key))


def _function(name: str, scope: Scope, caller: Caller) -> Callable[..., Any] | None:
    """The caller's function, or None for one of ours."""
    function = None if name in RESERVED else caller.get(name)
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    if callable(function) and not (name in FUNCTIONS and library in ("patsy", "formulaic")):
        return _snapshot(function)
    if name not in scope.functions and built_in(name) is None:
        raise LinregError(
            f"A formula cannot call {name}(): it is not built in, a NumPy ufunc such as np.log, or "
            f"a function of your own.{suggestion(name, FUNCTIONS)}"
        )
    return None


def _snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy that holds the present values of the variables it reads."""
    try:
        return cloudpickle.loads(cloudpickle.dumps(function))
    except Exception:  # it holds something that cannot be copied, such as an open file
        return function


def _unusable(name: Name, source: Source, caller: Caller) -> LinregError:
    if name.key.startswith("("):
        return LinregError(f"{name.key[1:-1]} was given for the old rows. Give it again, or None.")
    return unknown_name(
        name.key, source, [n for n in caller.names if _variable(Name(n), caller) is not None]
    )
