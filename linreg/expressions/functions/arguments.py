"""Match a call's arguments to a built-in function's parameters, by R's rules."""

import inspect
import math
from functools import lru_cache
from numbers import Real

from linreg.errors import LinregError, listed
from linreg.expressions.learning import Learn
from linreg.expressions.values import Function, Value, counted_like, is_column

_SYNONYMS = {
    "from": "start",  # a Python keyword
    "include_intercept": "intercept",  # patsy's
    "contrast": "contr",
    "decimals": "digits",  # NumPy's
    "q": "probs",
}
_ON_SCALE_OF_X = ("knots", "boundary_knots", "lower_bound", "upper_bound", "center")
_ONE_NUMBER = ("ddof", "by", "length_out", "lower_bound", "upper_bound")
_ONE_CONSTANT = ("ordered", "ref")

_signature = lru_cache(maxsize=256)(inspect.signature)


def call_built_in(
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
    name = parameter.name
    if parameter.annotation is bool and (is_column(value) or value not in (0, 1)):
        raise LinregError(f"{name} must be TRUE or FALSE.")
    if name in _ONE_CONSTANT and is_column(value):
        raise LinregError(f"{name} must be one value, not a column.")
    if value is None and parameter.default is None:
        return
    if name in _ONE_NUMBER and not (isinstance(value, Real) and math.isfinite(value)):
        raise LinregError(f"{name} must be one finite number.")
    if name == "format" and not isinstance(value, str):
        raise LinregError("format must be text in quotes, such as '%d/%m/%Y'.")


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
