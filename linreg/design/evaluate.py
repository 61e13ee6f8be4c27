"""Compute an expression on a chunk of rows. No text ever goes to `eval`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count
from typing import Any

import numpy as np

from linreg.design.functions import built_in, cbind
from linreg.design.operators import binary, unary
from linreg.design.own_functions import call_own, works_row_by_row
from linreg.design.scope import Scope
from linreg.design.values import Value, is_categorical, is_column
from linreg.errors import LinregError, listed
from linreg.formula.syntax import Call, Chain, Constant, Name, Node, Unary, fold
from linreg.sources.columns import Column, Matrix
from linreg.sources.source import Chunk, merged

Learned = dict[tuple[str, int], Any]  # by a call's label, and the order of its questions


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the chunks so far have shown, and what to conclude when all are in."""

    summary: Any
    conclude: Callable[[Any], Any]

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(merged(self.summary, other.summary), self.conclude)


class _Unlearned(Exception):
    """A value that must wait for a pass over all the chunks."""


class Evaluator:
    """With the `whole` training data at hand, it adds to `learned`; otherwise to `lessons`."""

    def __init__(self, chunk: Chunk, scope: Scope, learned: Learned, whole: bool = False) -> None:
        self.chunk, self.scope, self.learned, self.whole = chunk, scope, learned, whole
        self.lessons: dict[tuple[str, int], Lesson] = {}

    def value(self, node: Node) -> Value:
        """The value, or None while something has yet to be learned."""
        if isinstance(node, Name) and node.key not in self.scope.derived:
            return self._combine(node, [])
        with np.errstate(all="ignore"):
            result = fold(node, self._combine)
        return None if result is _Unlearned else result

    def column(self, node: Node) -> Column | None:
        value = self.value(node)
        if is_column(value):
            one_column = isinstance(value, Matrix) and len(value.suffixes) == 1
            return value.values[:, 0] if one_column else value
        if value is None and self.lessons:
            return None
        what = f"has {len(value)} values" if isinstance(value, tuple) else f"is just {value!r}"
        raise LinregError(
            f"{node.text} {what}, but it needs one value for each of the {len(self.chunk)} rows."
        )

    def _combine(self, node: Node, values: list[Value]) -> Value:
        if isinstance(node, Name):
            if node.key in self.scope.derived:
                return fold(self.scope.derived[node.key], self._combine)
            known = self.scope.constants
            return known[node.key] if node.key in known else self.chunk.columns[node.key]
        if isinstance(node, Constant):
            return node.value
        if any(value is _Unlearned for value in values):
            return _Unlearned
        try:
            if isinstance(node, Call):
                return self._call(node, values)
            if isinstance(node, Chain):
                steps = zip(node.operators, values[1:], strict=True)
                return reduce(lambda left, step: binary(step[0], left, step[1]), steps, values[0])
            return unary(node.operator, *values) if isinstance(node, Unary) else values[0]
        except _Unlearned:
            return _Unlearned
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise LinregError(f"In {node.text}: {_blamed(error, node, values)}") from error

    def _call(self, node: Call, values: list[Value]) -> Value:
        pairs = list(zip(node.keywords, values, strict=True))
        positional = [value for keyword, value in pairs if keyword is None]
        named = {keyword: value for keyword, value in pairs if keyword is not None}
        if node.function in self.scope.functions:
            return self._call_own(node, positional, named)
        function = built_in(node.function)
        assert function is not None  # the scope refused any other name
        if function is cbind:
            names = [c.name if isinstance(c, Name) else "" for c in node.children]
            return cbind([k or name for k, name in zip(node.keywords, names, strict=True)], *values)
        signature = _signature(function)
        if "learn" in signature.parameters:
            positional.insert(0, self._learner(node))
        keywords = {_parameter(keyword, signature): value for keyword, value in named.items()}
        bound = _bound(signature, positional, keywords)
        return function(*bound.args, **bound.kwargs)

    def _learner(self, node: Call) -> Callable[..., Any]:
        questions = count()

        def learn(summarise: Callable[[], Any], conclude: Callable[[Any], Any]) -> Any:
            key = node.text, next(questions)
            if key not in self.learned:
                if not self.whole:
                    self.lessons[key] = Lesson(summarise(), conclude)
                    raise _Unlearned
                self.learned[key] = conclude(summarise())
            return self.learned[key]

        return learn

    def _call_own(self, node: Call, positional: list[Value], named: dict[str, Value]) -> Value:
        """A function that looks across rows is right only on the rows that it was fitted to."""
        function, key = self.scope.functions[node.function], (node.text, 0)
        verdict = self.learned.get(key)
        if isinstance(verdict, list):  # a statistic of the training data
            return verdict[0]
        result = call_own(function, positional, named)
        if verdict is None:
            verdict = works_row_by_row(function, positional, named, result)
            if self.whole:
                self.learned[key] = verdict if is_column(result) else [result]
        if not (verdict or self.whole):
            raise LinregError(
                f"{node.function}() gives a row a value that depends on the other rows, so it "
                "cannot be applied to new data or chunks. Compute that column first, or use "
                "scale(), mean() and the like, which reuse their training values."
            )
        return result


_signature = lru_cache(maxsize=256)(inspect.signature)


def _parameter(keyword: str, signature: inspect.Signature) -> str:
    """R's `Boundary.knots` is `boundary_knots` here, and R lets a keyword be cut short."""
    spelt = keyword.lower().replace(".", "_")
    spelt = {"from": "start", "include_intercept": "intercept", "decimals": "digits"}.get(
        spelt, spelt
    )
    known = [
        n for n, p in signature.parameters.items() if n != "learn" and p.kind != p.VAR_POSITIONAL
    ]
    matches = [spelt] if spelt in known else [name for name in known if name.startswith(spelt)]
    if len(matches) != 1:
        takes = f" It takes {listed(known)}." if known else ""
        raise LinregError(f"there is no argument {keyword!r}.{takes}")
    return matches[0]


def _bound(
    signature: inspect.Signature, positional: list[Value], keywords: dict[str, Value]
) -> inspect.BoundArguments:
    """As in R, keywords are matched first, and the other arguments fill the places left."""
    places = [n for n, p in signature.parameters.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    for i, name in enumerate(places):
        if name in keywords and i < len(positional):
            positional.insert(i, keywords.pop(name))
    return signature.bind(*positional, **keywords)


def _blamed(error: Exception, node: Node, values: list[Value]) -> str:
    """The message, with the name of the text column that it is about."""
    text = [c.text for c, value in zip(node.children, values, strict=True) if is_categorical(value)]
    message = str(error)
    for stand_in in ("its argument", "an operand") if text else ():
        message = message.replace(stand_in, text[0])
    return message
