"""Apply one function or operator of a formula to the values of its arguments.

Arguments are matched to a function's parameters by R's rules. A parameter that is annotated `bool`,
`float` or `str` takes only one such constant, and one annotated `Value` takes anything.
A first parameter named `call` is given the call as it was written.
"""

import inspect
import math
from collections.abc import Callable
from functools import lru_cache
from numbers import Real
from types import UnionType
from typing import get_args

from linreg.errors import LinregError, listed
from linreg.expressions.functions.operators import binary, unary
from linreg.expressions.functions.own import Arguments, call_own
from linreg.expressions.learning import Learn, TransformState
from linreg.expressions.scope import Scope
from linreg.expressions.values import Function, Value, counted_like, is_column
from linreg.formula.syntax import Call, Chain, Node, Unary

_SYNONYMS = {
    "from": "start",  # a Python keyword
    "include_intercept": "intercept",  # patsy's
    "contrast": "contr",
    "decimals": "digits",  # NumPy's
    "q": "probs",
}
_ON_SCALE_OF_X = ("knots", "boundary_knots", "lower_bound", "upper_bound", "center")
_CONSTANTS: dict[type, tuple[str, Callable[[Value], bool]]] = {
    bool: ("TRUE or FALSE", lambda value: not is_column(value) and value in (0, 1)),
    float: ("one finite number", lambda value: isinstance(value, Real) and math.isfinite(value)),
    str: ("text in quotes", lambda value: isinstance(value, str)),
}

_signature = lru_cache(maxsize=256)(inspect.signature)


def applied(node: Node, values: list[Value], scope: Scope, state: TransformState) -> Value:
    """The value of a node, given those of its children."""
    if isinstance(node, Call):
        return _call(node, values, scope, state)
    result, *others = values
    if isinstance(node, Unary):
        return unary(node.operator, result)
    symbols = node.operators if isinstance(node, Chain) else ()  # brackets have none
    for symbol, operand in zip(symbols, others, strict=True):
        result = binary(symbol.replace("||", "|"), result, operand)
    return result


def _call(node: Call, values: list[Value], scope: Scope, state: TransformState) -> Value:
    pairs = list(zip(node.keywords, values, strict=True))
    positional = [value for keyword, value in pairs if keyword is None]
    named = {keyword: value for keyword, value in pairs if keyword is not None}
    if len(positional) + len(named) < len(values):
        raise LinregError("an argument is given twice.")
    if node.function in scope.functions:
        return call_own(node, scope.functions[node.function], Arguments(positional, named), state)
    function = scope.function(node.function)
    assert function is not None  # any other name was refused when the scope was made
    if "call" in _signature(function).parameters:
        return function(node, *values)
    return _call_built_in(function, state.for_call(node.text), positional, named)


def _call_built_in(
    function: Function, learn: Learn, positional: list[Value], named: dict[str, Value]
) -> Value:
    """Keywords are matched first, and the other arguments fill the places left."""
    signature = _signature(function)
    parameters = signature.parameters
    values = [learn, *positional] if "learn" in parameters else list(positional)
    keywords = {_parameter(keyword, signature): value for keyword, value in named.items()}
    places = [name for name, p in parameters.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    for i, name in enumerate(places):
        if name in keywords and i < len(values):
            values.insert(i, keywords.pop(name))
    try:
        bound = signature.bind(*values, **keywords)
    except TypeError as mismatch:
        raise LinregError(f"{mismatch}.") from None
    for name, value in bound.arguments.items():
        if name in _ON_SCALE_OF_X:
            bound.arguments[name] = counted_like(value, bound.arguments.get("x"))
        _check(parameters[name], bound.arguments[name])
    return function(*bound.args, **bound.kwargs)


def _check(parameter: inspect.Parameter, value: Value) -> None:
    annotation = parameter.annotation
    declared, *or_none = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    if isinstance(declared, type) and declared in _CONSTANTS and not (or_none and value is None):
        wanted, accepts = _CONSTANTS[declared]
        if not accepts(value):
            raise LinregError(f"{parameter.name} must be {wanted}.")


def _parameter(keyword: str, signature: inspect.Signature) -> str:
    """R's `Boundary.knots` is `boundary_knots` here, and R lets a keyword be cut short."""
    known = [
        name
        for name, parameter in signature.parameters.items()
        if name != "learn" and parameter.kind != parameter.VAR_POSITIONAL
    ]
    spelt = keyword.lower().replace(".", "_")
    for name in (spelt, _SYNONYMS.get(spelt)):
        if name in known:
            return name
    matches = [name for name in known if name.startswith(spelt)]
    if len(matches) != 1:
        takes = f" It takes {listed(known)}." if known else ""
        raise LinregError(f"there is no argument {keyword!r}.{takes}")
    return matches[0]
