"""The expression for a single column of a term, which a subset search may choose by itself."""

from functools import partial
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.variables import Factor
from linreg.formula.syntax import Call, Chain, Constant, Node
from linreg.sources.columns import Column


def product_of(pieces: list[Node]) -> Node:
    return Chain([*pieces, Constant(1.0)], "*" * len(pieces))


class Recoding(Constant):
    """A constant that no formula can spell: the function from a factor to one of its columns."""

    value: Any

    def __init__(self, factor: Factor, by_level: Floats) -> None:
        self.text, self.factor, self.by_level = "...", factor, by_level
        self.value = partial(_looked_up, factor, np.append(by_level, np.nan))  # -1 is missing

    def of(self, node: Node) -> Node:
        return Call("(by level)", [node, self])


def _looked_up(factor: Factor, by_code: Floats, column: Column) -> Floats:
    return by_code[factor.array(column)]
