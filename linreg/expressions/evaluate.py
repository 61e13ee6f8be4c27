"""Compute an expression on a chunk of rows. No text ever goes to `eval`.

In `I(x - mean(x))`, the walk looks up `x`, calls `mean`, and subtracts. What `mean` needs from all
the training rows is learned once; see `learning.py`.
"""

from typing import Any

import numpy as np

from linreg.errors import LinregError
from linreg.expressions.conform import conformed
from linreg.expressions.learning import Learned, TransformState, Unlearned
from linreg.expressions.scope import Scope
from linreg.expressions.values import ArgumentError, Value, is_categorical, is_column
from linreg.formula.syntax import Call, Constant, Name, Node, fold
from linreg.sources.columns import Coded, Column, Matrix, Times
from linreg.sources.source import Chunk


class Evaluator(TransformState):
    def __init__(self, chunk: Chunk, scope: Scope, learned: Learned, whole: bool = False) -> None:
        super().__init__(learned, whole)
        self.chunk, self.scope = chunk, scope
        self.counted: Any = None  # the positions of the rows that give levels, or Unlearned

    def value(self, node: Node) -> Value:
        """The value, or None while something has yet to be learned."""
        with np.errstate(all="ignore"):
            result = fold(node, self._combine)
        return None if result is Unlearned else result

    def column(self, node: Node) -> Column | None:
        """The same, for an expression that must have a value in each row."""
        stored = self.chunk.columns.get(node.key) if isinstance(node, Name) else None
        if isinstance(stored, np.ndarray) or (
            isinstance(stored, Coded) and not isinstance(self.learned.get((node.text, 0)), Times)
        ):
            return stored  # the common case; its Variable will check it. Text may spell dates
        value = self.value(node)
        if type(value) is Matrix and len(value.suffixes) == 1:  # a level's column keeps its name
            return value.values[:, 0]
        if is_column(value) or (value is None and self.unfinished):
            return value
        what = "is a list of constants" if isinstance(value, tuple) else f"is just {value!r}"
        size = f" of length {len(value)}" if isinstance(value, tuple) else ""
        raise LinregError(
            f"{node.text} {what}{size}, but it needs to be a column of {len(self.chunk)} rows."
        )

    def _combine(self, node: Node, values: list[Value]) -> Value:
        """The value of a node, given those of its children."""
        if isinstance(node, Name):
            return self._look_up(node)
        if isinstance(node, Constant):
            return node.value
        if any(value is Unlearned for value in values):
            return Unlearned
        if isinstance(node, Call) and self.scope.reads_a_fit(node):
            return self.chunk.columns[node.text]
        from linreg.expressions.functions.calls import applied  # a plain formula loads no function

        try:
            for value in values:
                if isinstance(value, Matrix):  # the result will not know of its levels
                    value.check_levels(node.text)
            if self.counted is not None and self.scope.takes_levels_from_used_rows(node):
                if self.counted is Unlearned:
                    return Unlearned
                used = [value[self.counted] if is_column(value) else value for value in values]
                applied(node, used, self.scope, self)  # which learns from these alone
            return applied(node, values, self.scope, self)
        except Unlearned:
            return Unlearned
        except ArgumentError as error:
            named = zip(node.children, values, strict=True)
            name = next((child.text for child, v in named if is_categorical(v)), "its argument")
            raise LinregError(f"In {node.text}: {name} {error.complaint}") from None
        except LinregError as error:
            if not (isinstance(node, Call) and node.function == "(by level)"):  # nobody wrote that
                error.args = (f"In {node.text}: {error}",)
            raise
        except Exception as error:
            error.add_note(f"In {node.text}.")
            raise

    def _look_up(self, name: Name) -> Value:
        if name.key in self.scope.derived:
            return fold(self.scope.derived[name.key], self._combine)
        if name.key in self.scope.constants:
            return self.scope.constants[name.key]
        column, key = self.chunk.columns[name.key], (name.text, 0)
        if self.whole:
            self.learned.setdefault(key, column[np.arange(0)])
        elif key in self.learned:
            return conformed(column, self.learned[key], name.text)
        return column
