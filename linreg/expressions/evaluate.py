"""Compute an expression on a chunk of rows. No text ever goes to `eval`.

In `I(x - mean(x))`, the walk looks up `x`, calls `mean`, and subtracts. `mean` must first learn
from all the training rows, and its answer is kept in `learned` under ("mean(x)", 0) for new rows.
On one chunk of many it cannot know the answer yet. It leaves a `RunningSummary` in `unfinished`,
and the expression has no value until a pass has added these up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg.errors import LinregError
from linreg.expressions.conform import conformed
from linreg.expressions.scope import Scope
from linreg.expressions.times import TimesSeen
from linreg.expressions.values import Value, is_categorical, is_column
from linreg.formula.syntax import Call, Chain, Constant, Name, Node, Unary, fold
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.source import Chunk, merged
from linreg.sources.times import Times

if TYPE_CHECKING:
    from linreg.expressions.functions.own import Arguments

Learned = dict[tuple[str, int], Any]  # by an expression's label, and the order of its questions


@dataclass(frozen=True, eq=False)
class RunningSummary:
    """What the chunks so far have shown, and what to conclude when all are in."""

    summary: Any
    conclude: Callable[[Any], Any]

    def __add__(self, other: "RunningSummary") -> "RunningSummary":
        return RunningSummary(merged(self.summary, other.summary), self.conclude)


RunningSummaries = dict[tuple[str, int], RunningSummary]


class _Unlearned(Exception):
    """A value that must wait for a pass over all the chunks."""


class Evaluator:
    """With the `whole` training data at hand, it adds to `learned`; otherwise to `unfinished`."""

    def __init__(self, chunk: Chunk, scope: Scope, learned: Learned, whole: bool = False) -> None:
        self.chunk, self.scope, self.learned, self.whole = chunk, scope, learned, whole
        self.unfinished: RunningSummaries = {}

    def value(self, node: Node) -> Value:
        """The value, or None while something has yet to be learned."""
        with np.errstate(all="ignore"):
            result = fold(node, self._combine)
        return None if result is _Unlearned else result

    def column(self, node: Node) -> Column | None:
        """The same, for an expression that must have a value in each row."""
        stored = self.chunk.columns.get(node.key) if isinstance(node, Name) else None
        if isinstance(stored, np.ndarray) or (
            isinstance(stored, Coded) and not isinstance(self.learned.get((node.text, 0)), Times)
        ):
            return stored  # the common case; its Variable will check it. Text may spell dates
        value = self.value(node)
        if isinstance(value, Matrix) and len(value.suffixes) == 1:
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
        if any(value is _Unlearned for value in values):
            return _Unlearned
        try:
            return self._call(node, values) if isinstance(node, Call) else _operate(node, values)
        except _Unlearned:
            return _Unlearned
        except LinregError as error:
            raise LinregError(f"In {node.text}: {_blamed(error, node, values)}") from error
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

    def _call(self, node: Call, values: list[Value]) -> Value:
        from linreg.expressions.functions.arguments import call_built_in
        from linreg.expressions.functions.catalogue import built_in
        from linreg.expressions.functions.own import Arguments
        from linreg.expressions.functions.shapes import cbind

        if self.scope.reads_a_fit(node):
            return self.chunk.columns[node.text]
        pairs = list(zip(node.keywords, values, strict=True))
        positional = [value for keyword, value in pairs if keyword is None]
        named = {keyword: value for keyword, value in pairs if keyword is not None}
        if len(positional) + len(named) < len(values):
            raise LinregError("an argument is given twice.")
        if node.function in self.scope.functions:
            return self._in_training_unit(node, self._call_own(node, Arguments(positional, named)))
        function = self.scope.dialect.function(node.function) or built_in(node.function)
        assert function is not None  # the scope refused any other name
        if function is cbind:
            return cbind(_argument_names(node), *values)
        return call_built_in(function, self._learner(node), positional, named)

    def _in_training_unit(self, node: Call, result: Value) -> Value:
        """The times that a user's function returns count in one unit, whatever the rows."""
        if not isinstance(result, Times):
            return result
        learn = self._learner(node, first=-1)
        like = learn(lambda: TimesSeen(result[np.arange(0)]), attrgetter("like"))
        return conformed(result, like, node.text)

    def _learner(self, node: Call, first: int = 0) -> Callable[..., Any]:
        questions = count(first)

        def learn(summarise: Callable[[], Any], conclude: Callable[[Any], Any]) -> Any:
            key = node.text, next(questions)
            if key not in self.learned:
                if not self.whole:
                    self.unfinished[key] = RunningSummary(summarise(), conclude)
                    raise _Unlearned
                self.learned[key] = conclude(summarise())
            return self.learned[key]

        return learn

    def _call_own(self, node: Call, arguments: "Arguments") -> Value:
        """A function that looks across rows is right only on the rows that it was fitted to."""
        from linreg.expressions.functions.own import TrainingSample, works_row_by_row

        function, key = self.scope.functions[node.function], (node.text, 0)
        known = self.learned.get(key)
        if isinstance(known, list):  # a statistic of the training data
            return known[0]
        result = arguments.given_to(function)
        if self.whole:
            if known is None:
                seen = (
                    TrainingSample.of(function, arguments, result)
                    if is_column(result)
                    else [result]
                )
                self.learned[key] = seen
            return result
        unmoved = known is None or known.agree(function, arguments, result)
        if not (unmoved and works_row_by_row(function, arguments, result)):
            raise LinregError(
                f"{node.function}() gives a row a value that depends on the other rows, so it "
                "cannot be applied to new data or chunks. Use scale(), mean() and the like, which "
                "reuse their training values; or make it a column of the data, computed for new "
                "rows with the statistics of the training rows."
            )
        return result


def _operate(node: Node, values: list[Value]) -> Value:
    from linreg.expressions.functions.operators import binary, unary

    result, *others = values
    if isinstance(node, Unary):
        return unary(node.operator, result)
    if isinstance(node, Chain):
        for symbol, operand in zip(node.operators, others, strict=True):
            result = binary(symbol.replace("||", "|"), result, operand)
    return result


def _argument_names(node: Call) -> list[str]:
    bare = [child.name if isinstance(child, Name) else "" for child in node.children]
    return [keyword or name for keyword, name in zip(node.keywords, bare, strict=True)]


def _blamed(error: LinregError, node: Node, values: list[Value]) -> str:
    """The message, with the name of the text column that it is about."""
    for child, value in zip(node.children, values, strict=True):
        if is_categorical(value):
            return str(error).replace("its argument", child.text).replace("an operand", child.text)
    return str(error)
