"""Say in which unit the times in a model count."""

from collections.abc import Container, Iterator
from contextlib import suppress

import pandas as pd

from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.scope import usage_in
from linreg.formula.syntax import Call, Node
from linreg.sources.columns import Coded, Times
from linreg.sources.source import Chunk


def unit_notes(spec: Specification, learned: Learned, without: Container[str] = ()) -> list[str]:
    """A line for each unit. The types that were learned are enough, so no rows are read."""
    if not learned:
        return []
    nodes = tuple(node for label, node in spec.variables.items() if label not in without)
    names = usage_in(spec.scope.expanded(nodes)).names
    types = {key: learned[n.text, 0] for key, n in names.items() if (n.text, 0) in learned}
    if not any(isinstance(like, Times) for like in types.values()):
        return []
    evaluator = Evaluator(Chunk(types, pd.RangeIndex(0)), spec.scope, learned)
    counted = dict(pair for node in nodes for pair in _counted(node, evaluator))
    return [
        f"Counted in {unit}: {listed(text for text in counted if counted[text] == unit)}."
        for unit in dict.fromkeys(counted.values())
    ]


def _counted(node: Node, evaluator: Evaluator) -> Iterator[tuple[str, str]]:
    """The outermost times in an expression that become numbers."""
    value = None
    with suppress(LinregError, KeyError):  # such as a function that needs rows
        value = evaluator.value(node)
    if isinstance(value, Times):
        yield node.text, value.meaning
    elif not isinstance(value, Coded) and not (isinstance(node, Call) and "units" in node.keywords):
        has_levels = evaluator.scope.levels_made_by(node) == "columns"  # as i(period) has
        for child in node.children[has_levels:]:
            yield from _counted(child, evaluator)
