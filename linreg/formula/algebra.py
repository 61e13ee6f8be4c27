"""R's algebra of terms, on formulaic's operators, syntax tree and `Term`.

The right side of a formula stands for an ordered set of terms, each a set of variables:

    a + b      a, b             a:b         every term of a with every term of b
    a - b      a without b      a * b       a + b + a:b
    a %in% b   a:(all of b)     a / b       a + b %in% a
    (a + b)^n  (a + b):(a + b), n times

`0` and `1` are not terms: they switch the intercept off and on, and the last switch wins.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, groupby
from typing import Any, TypeAlias

from formulaic.parser.types import (  # type: ignore[import-untyped, unused-ignore]
    ASTNode,
    Factor,
    Operator,
    OperatorResolver,
    OrderedSet,
    Term,
)

from linreg.errors import LinregError
from linreg.formula.arithmetic import joins_terms
from linreg.formula.parser import MAX_TERMS, TOO_DEEP
from linreg.formula.syntax import PRECEDENCE, Chain, Constant, Group, Node, Unary

MAX_ORDER = 200  # the variables in one term; a/b/c/... takes time with the cube of their number

Terms: TypeAlias = OrderedSet[Term]

_TOO_MANY = f"The formula expands to more than {MAX_TERMS:,} terms. Use fewer, or a lower power."
_TOO_HIGH = f"The formula has a term of more than {MAX_ORDER} variables. Use fewer in one term."


def _distinct(terms: Iterable[Term]) -> Terms:
    seen: dict[Term, None] = {}
    for term in terms:
        seen[term] = None
        if len(seen) > MAX_TERMS:
            raise LinregError(_TOO_MANY)
        if len(term.factors) > MAX_ORDER:
            raise LinregError(_TOO_HIGH)
    return OrderedSet(seen)


def _add(*sides: Terms) -> Terms:
    return _distinct(chain(*sides))


def _remove(left: Terms, right: Terms) -> Terms:
    return OrderedSet(term for term in left if term not in right)


def _interact(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > 10 * MAX_TERMS:
        raise LinregError(_TOO_MANY)
    return _distinct(first * second for first in left for second in right)


def _cross(left: Terms, right: Terms) -> Terms:
    return _add(left, right, _interact(left, right)) if left else left


def _within(left: Terms, right: Terms) -> Terms:
    everything = Term(factor for term in right for factor in term.factors)
    return _interact(left, OrderedSet([everything]))


def _nest(left: Terms, right: Terms) -> Terms:
    return _add(left, _within(right, left)) if left else left


def _power(order: int, base: Terms) -> Terms:
    terms = base
    for _ in range(min(order, len(base) + 1) - 1):
        terms = _interact(base, terms)
    return terms


def _operator(symbol: str, rule: Callable[..., Terms]) -> Operator:
    return Operator(symbol, arity=2, precedence=PRECEDENCE[symbol], to_terms=rule)


class _TermOperators(OperatorResolver):
    @property
    def operators(self) -> list[Operator]:
        rules: dict[str, Callable[..., Terms]]
        rules = {"+": _add, "-": _remove, ":": _interact, "*": _cross, "%in%": _within, "/": _nest}
        return [_operator(symbol, rule) for symbol, rule in rules.items()]


_OPERATORS = _TermOperators().operator_table
_NOTHING: ASTNode[Any] = ASTNode(_OPERATORS["+"][0], [])


class Expansion:
    """The terms, variables and intercept that a right-hand side stands for."""

    def __init__(self, right_side: Node) -> None:
        self.variables: dict[str, Node] = {}  # in order of first appearance
        self.intercept = True
        try:
            terms = self._lower(right_side, adding=True).to_terms()
        except RecursionError:  # each operator inside a pair of parentheses is a level too
            raise LinregError(TOO_DEEP) from None
        self.terms = [{factor.expr for factor in term.factors} for term in terms]

    def _lower(self, node: Node, adding: bool) -> Any:
        while isinstance(node, Group):
            node = node.children[0]
        match node:
            case Constant(value=0 | 1):
                self.intercept = adding == bool(node.value)
                return _NOTHING
            case Constant(value=None):
                return _NOTHING
            case Unary(operator="+"):
                return self._lower(node.children[0], adding)
            case Unary(operator="-"):
                self._lower(node.children[0], not adding)
                return _NOTHING
            case Chain(operators=("^",), children=(base, Constant(value=float(order)))):
                power = _operator("^", partial(_power, int(order)))
                return ASTNode(power, [self._lower(base, adding)])
            case Chain() if joins_terms(node):
                return self._lower_chain(node, adding)
        self.variables.setdefault(node.text, node)
        return Factor(node.text)

    def _lower_chain(self, node: Chain, adding: bool) -> Any:
        tree = self._lower(node.children[0], adding)
        steps = zip(node.operators, node.children[1:], strict=True)
        for symbol, run in groupby(steps, key=lambda step: step[0]):
            sides = [self._lower(side, adding != (symbol == "-")) for _, side in run]
            if symbol in "+-":  # a run of them is one step, which keeps long sums linear
                sides = [ASTNode(_OPERATORS["+"][0], sides)]
            for side in sides:
                tree = ASTNode(_OPERATORS[symbol][0], [tree, side])
        return tree
