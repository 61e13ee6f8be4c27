"""R's algebra of terms (Wilkinson and Rogers 1973; Chambers and Hastie 1992, chapter 2).

The right side of a formula stands for an ordered set of terms, each a set of variables:

    a + b      a, b             a:b         every term of a with every term of b
    a - b      a without b      a * b       a + b + a:b
    a %in% b   a:(all of b)     a / b       a + b %in% a
    (a + b)^n  (a + b):(a + b), n times

`0` and `1` are not terms: they switch the intercept off and on, and the last switch wins.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby

from linreg.errors import LinregError
from linreg.formula.parser import MAX_TERMS, TOO_DEEP
from linreg.formula.syntax import DOT, Call, Chain, Constant, Group, Node, Unary, has_bar

MAX_INTERACTIONS = 10_000  # the terms from one product, which a short text can make many of
MAX_ORDER = 200  # the variables in one term; a/b/c/... takes time with the cube of their number

Term = tuple[str, ...]  # the labels of its variables
Terms = list[frozenset[str]]

_TOO_MANY = "The formula expands to more than {:,} terms. Use fewer, or a lower power."
_TOO_HIGH = f"The formula has a term of more than {MAX_ORDER} variables. Use fewer in one term."


def _distinct(terms: Iterable[frozenset[str]], most: int) -> Terms:
    seen: dict[frozenset[str], None] = {}
    for term in terms:
        seen[term] = None
        if len(seen) > most:
            raise LinregError(_TOO_MANY.format(most))
        if len(term) > MAX_ORDER:
            raise LinregError(_TOO_HIGH)
    return list(seen)


def _add(*sides: Terms) -> Terms:
    return _distinct(chain(*sides), MAX_TERMS)


def _remove(left: Terms, right: Terms) -> Terms:
    removed = set(right)
    return [term for term in left if term not in removed]


def _interact(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > 10 * MAX_INTERACTIONS:
        raise LinregError(_TOO_MANY.format(MAX_INTERACTIONS))
    return _distinct((first | second for first in left for second in right), MAX_INTERACTIONS)


def _cross(left: Terms, right: Terms) -> Terms:
    return _add(left, right, _interact(left, right)) if left else left


def _within(left: Terms, right: Terms) -> Terms:
    return _interact(left, [frozenset(chain(*right))])


def _nest(left: Terms, right: Terms) -> Terms:
    return _add(left, _within(right, left)) if left else left


def _power(base: Terms, order: int) -> Terms:
    terms = base
    for _ in range(min(order, len(base) + 1) - 1):
        terms = _interact(base, terms)
    return terms


_RULES: dict[str, Callable[[Terms, Terms], Terms]]
_RULES = {"+": _add, "-": _remove, ":": _interact, "*": _cross, "%in%": _within, "/": _nest}


@dataclass(frozen=True, eq=False)
class RightSide:
    """What the right side of a formula stands for."""

    variables: dict[str, Node]  # also those that were removed: R drops their missing rows too
    terms: tuple[Term, ...]
    intercept: bool

    @cached_property
    def predictors(self) -> dict[str, Node]:
        """The variables that some term uses."""
        used = {label for term in self.terms for label in term}
        return {label: node for label, node in self.variables.items() if label in used}


def expanded(right_side: Node, response: str = "") -> RightSide:
    """In R's order: main effects first, and otherwise as written. The response leads a term."""
    found = _Expansion(right_side)
    place = {label: i for i, label in enumerate(found.variables)} | {response: -1}
    terms = (tuple(sorted(term, key=place.__getitem__)) for term in sorted(found.terms, key=len))
    return RightSide(found.variables, tuple(terms), found.intercept)


def right_side_of(node: Node) -> RightSide:
    """The same for a side within a special term, which can hold only ordinary terms."""
    refuse_arithmetic(node)
    side = expanded(node)
    for variable in side.variables.values():
        if has_bar(variable) or is_offset(variable):
            raise LinregError(f"{variable} cannot stand inside another term, or after a bar.")
    return side


def is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("offset", "stats::offset")


class _Expansion:
    """One walk over a right side, which notes the variables and the intercept as it goes."""

    def __init__(self, right_side: Node) -> None:
        self.variables: dict[str, Node] = {}  # in order of first appearance
        self.intercept = True
        try:
            self.terms = self._terms_of(right_side, adding=True)
        except RecursionError:  # each operator inside a pair of parentheses is a level too
            raise LinregError(TOO_DEEP) from None

    def _terms_of(self, node: Node, adding: bool) -> Terms:
        while isinstance(node, Group):
            node = node.children[0]
        match node:
            case Constant(value=0 | 1):
                self.intercept = adding == bool(node.value)
                return []
            case Constant(value=None):
                return []
            case Unary(operator="+"):
                return self._terms_of(node.children[0], adding)
            case Unary(operator="-"):
                self._terms_of(node.children[0], not adding)
                return []
            case Chain(operators=("^",), children=(base, Constant(value=float(order)))):
                return _power(self._terms_of(base, adding), int(order))
            case Chain() if _joins_terms(node):
                return self._terms_of_chain(node, adding)
        self.variables.setdefault(node.text, node)
        return [frozenset([node.text])]

    def _terms_of_chain(self, node: Chain, adding: bool) -> Terms:
        terms = self._terms_of(node.children[0], adding)
        steps = zip(node.operators, node.children[1:], strict=True)
        for symbol, run in groupby(steps, key=lambda step: step[0]):
            sides = [self._terms_of(side, adding != (symbol == "-")) for _, side in run]
            if symbol in "+-":  # a run of them is one step, which keeps long sums linear
                sides = [_add(*sides)]
            for side in sides:
                terms = _RULES[symbol](terms, side)
        return terms


def _joins_terms(node: Chain) -> bool:
    return all(symbol in _RULES for symbol in node.operators)


def refuse_arithmetic(right_side: Node) -> None:
    """Refuse what was meant as arithmetic but is term algebra, such as `x^2` or `1/x`."""
    pending = [right_side]
    while pending:
        node = pending.pop()
        match node:
            case Constant(value=0 | 1 | None):
                pass
            case Constant(value=str(name)):
                raise LinregError(f"{node} is text, not a term. Write the column as `{name}`.")
            case Constant():
                raise LinregError(
                    f"{node} cannot be a term. Put arithmetic inside I(...), and write a column "
                    f"of that name as `{node}`."
                )
            case Chain(operators=("^",), children=(base, order)):
                if not (_is_order(order) and _holds_several_terms(base)):
                    raise _arithmetic_error(node, "^ crosses the terms of a sum")
                pending.append(base)
            case Chain() if _joins_terms(node):
                is_sum = node.operators[0] in "+-"
                if not is_sum and any(_is_number(side) for side in node.children):
                    raise _arithmetic_error(node, f"{node.operators[0]} combines terms")
                pending.extend(node.children)
            case Group() | Unary(operator="+" | "-"):
                pending.extend(node.children)


def _arithmetic_error(node: Node, meaning: str) -> LinregError:
    way_out = f"Write I({node})"
    if sum(not _is_number(child) for child in node.children) > 1 and len(node.children) > 2:
        way_out += " for one column. For an interaction, put only the arithmetic inside I()"
    return LinregError(f"In a formula {meaning}, so {node} is not arithmetic. {way_out}.")


def _bare(node: Node) -> Node:
    while isinstance(node, Group | Unary):
        node = node.children[0]
    return node


def _is_number(node: Node) -> bool:
    return isinstance(_bare(node), Constant)


def _is_order(node: Node) -> bool:
    value = node.value if isinstance(node, Constant) else None
    return isinstance(value, float) and value.is_integer() and value >= 1


def _holds_several_terms(node: Node) -> bool:
    node = _bare(node)
    if isinstance(node, Chain) and (_joins_terms(node) or node.operators == ("^",)):
        return node.operators == ("^",) or sum(not _is_number(c) for c in node.children) > 1
    return node == DOT
