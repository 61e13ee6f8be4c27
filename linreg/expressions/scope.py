"""What the names in a formula stand for, other than columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from inspect import signature
from itertools import compress
from typing import Any

import cloudpickle

from linreg.expressions.values import Function, LevelsMade, Value
from linreg.formula.dialect import PLAIN, Dialect
from linreg.formula.syntax import Call, Chain, Name, Node, walk

# How many leading arguments are data. The rest are parameters, such as knots.
_DATA_ARGUMENTS = {
    **dict.fromkeys(("c", "seq"), 0),
    **dict.fromkeys(("bs", "ns", "cr", "cc", "cut", "scale", "quantile", "np.quantile", "["), 1),
    **dict.fromkeys(("factor", "ordered", "relevel", "C", "lump"), 1),
}

# The functions that take another fit, and its method for each.
OF_A_FIT = {
    **{name: name for name in ("residuals", "fitted", "predict", "rstandard", "rstudent")},
    **{"hatvalues": "hatvalues", "resid": "residuals", "fitted.values": "fitted"},
    **dict.fromkeys(("cooks.distance", "cooks_distance"), "cooks_distance"),
}


@dataclass(frozen=True, eq=False)
class Scope:
    constants: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    derived: dict[str, Node] = field(default_factory=dict)  # single columns of a wider term
    dialect: Dialect = PLAIN  # whose functions come before all others

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # a function may be a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def with_constant(self, key: str, value: Value) -> "Scope":
        """With None, the constant is taken away."""
        others = {name: known for name, known in self.constants.items() if name != key}
        return replace(self, constants=others if value is None else others | {key: value})

    def only(self, expressions: tuple[Node, ...]) -> "Scope":
        """What some expressions need."""
        usage = usage_in(self.expanded(expressions))
        return Scope(
            {name: value for name, value in self.constants.items() if name in usage.names},
            {name: value for name, value in self.functions.items() if name in usage.functions},
            {name: value for name, value in self.derived.items() if name in usage.names},
            self.dialect,
        )

    def columns_of(self, expressions: tuple[Node, ...]) -> list[str]:
        """The columns of the data that some expressions read."""
        names = self.looked_up_in(expressions)
        return [name for name in names if name not in self.constants and name not in self.derived]

    def looked_up_in(self, expressions: tuple[Node, ...]) -> Mapping[str, Node]:
        """The names, and the calls that read another fit, by their keys."""
        usage = usage_in(self.expanded(expressions))
        if not usage.fit_calls:
            return usage.names
        return {**usage.names, **{c.text: c for c in usage.fit_calls if self.reads_a_fit(c)}}

    def function(self, name: str) -> Function | None:
        """The dialect's or the built-in function of that name, unless the user's own hides it."""
        from linreg.expressions.functions.catalogue import built_in  # a plain formula loads none

        return None if name in self.functions else self.dialect.function(name) or built_in(name)

    def levels_made_by(self, node: Node) -> LevelsMade:
        """How a call treats the values of its first argument, if it takes them as levels."""
        function = self.function(node.function) if isinstance(node, Call) else None
        return vars(function).get("levels_made", "") if function else ""

    def first_argument(self, call: Node) -> Node:
        """Of a built-in function, wherever it is written: that of i(ref = 3, year) is year."""
        assert isinstance(call, Call)
        function = self.function(call.function)
        assert function is not None
        first = next(name for name in signature(function).parameters if name != "learn")
        pairs = list(zip(call.keywords, call.children, strict=True))
        named = [node for keyword, node in pairs if keyword and first.startswith(keyword)]
        unnamed = [node for keyword, node in pairs if keyword is None]
        return (named or unnamed or call.children)[0]

    def takes_levels_from_used_rows(self, node: Node) -> bool:
        """`lump` counts only those, and `i` has no column for a level that they lack."""
        return self.levels_made_by(node) in ("pooled", "columns")

    def reads_a_fit(self, call: Call) -> bool:
        """If so, its value is the column that is named by its text."""
        return call.function in OF_A_FIT and call.function not in self.functions

    def expanded(self, expressions: tuple[Node, ...]) -> tuple[Node, ...]:
        """With the definition of each derived name in them."""
        used = (node for name, node in self.derived.items() if name in usage_in(expressions).names)
        return (*expressions, *used)


@dataclass(frozen=True)
class Usage:
    """The names in some expressions."""

    names: dict[str, Name]
    as_data: frozenset[str]  # those that stand somewhere other than in a parameter
    functions: tuple[str, ...]
    fit_calls: tuple[Call, ...]  # such as fitted(m), unless that function is the user's own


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
        tuple({n: None for n in nodes if isinstance(n, Call) and n.function in OF_A_FIT}),
    )


def _data_children(node: Node) -> Iterable[Node]:
    if isinstance(node, Call) and (function := node.function.split("::")[-1]) in _DATA_ARGUMENTS:
        leading = range(_DATA_ARGUMENTS[function])
        wanted = (k == "x" or (i in leading and not k) for i, k in enumerate(node.keywords))
        return compress(node.children, wanted)
    if isinstance(node, Chain):
        return compress(node.children, (symbol != "%in%" for symbol in ("", *node.operators)))
    return node.children


def is_vector(value: Any) -> bool:
    ordered = not isinstance(value, str | Mapping | set | frozenset)
    return ordered and bool(getattr(value, "ndim", hasattr(value, "__len__")))
