"""The interior knots of a model's splines."""

import numpy as np

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.functions.splines import Knots
from linreg.expressions.values import constants
from linreg.formula.syntax import Call, walk
from linreg.sources.memory import Memory

_SPLINES = ("bs", "ns", "cr", "cc")


def knots_of(data: ModelData) -> dict[str, Floats]:
    placed = {text: seen for (text, _), seen in data.learned.items() if isinstance(seen, Knots)}
    scope, found = data.spec.scope, {}
    for root in scope.expanded(tuple(data.spec.variables.values())):
        for node in walk(root):
            if node.text in placed:
                found[node.text] = placed[node.text].interior.copy()
            elif isinstance(node, Call) and _is_spline(node, data):
                found[node.text] = _as_written(node, data)
    return found


def _is_spline(call: Call, data: ModelData) -> bool:
    is_own = call.function in data.spec.scope.functions
    return call.function.removeprefix("splines::") in _SPLINES and not is_own


def _as_written(call: Call, data: ModelData) -> Floats:
    """A spline that is given its knots and its boundary learns nothing from the rows."""
    pairs = list(zip(call.keywords, call.children, strict=True))
    unnamed = [name for name in ("x", "df", "knots") if name not in call.keywords]
    by_position = zip(unnamed, (node for name, node in pairs if name is None), strict=False)
    if (node := dict([*pairs, *by_position]).get("knots")) is None:
        return np.empty(0)
    scope = data.spec.scope
    source = data.spec.source if (columns := scope.columns_of((node,))) else Memory({})
    knots = source.first(columns, lambda chunk: Evaluator(chunk, scope, data.learned).value(node))
    return np.empty(0) if knots is None else np.sort(np.array(constants(knots), float, ndmin=1))
