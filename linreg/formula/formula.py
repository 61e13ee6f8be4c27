"""A formula with its dot filled in and its terms in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from linreg.errors import LinregError, warn
from linreg.formula.algebra import Expansion, refuse_arithmetic
from linreg.formula.parser import MAX_OPERANDS, MAX_TERMS, parse_expression, parse_sides
from linreg.formula.syntax import (
    DOT,
    NULL,
    PRECEDENCE,
    Call,
    Chain,
    Group,
    Name,
    Node,
    Unary,
    fold,
    names_in,
    quoted,
    walk,
)

Term = tuple[str, ...]  # the labels of its variables


@dataclass(frozen=True, eq=False)
class Formula:
    written: str  # as the user gave it, in R's spelling
    response: Node | None
    right_side: Node
    variables: dict[str, Node]  # also those that were removed: R drops their missing rows too
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]
    intercept: bool
    swept: frozenset[str]  # the columns that the dot brought in
    repeats_response: bool
    stray_offsets: tuple[Node, ...] = ()  # those that are subtracted or only in interactions
    error: "Formula | None" = None  # the terms within Error(), which divide the rows into strata

    @cached_property
    def text(self) -> str:
        return _joined(self.response, self.right_side.text)

    @cached_property
    def predictors(self) -> dict[str, Node]:
        """The variables that some term uses."""
        used = {label for term in self.terms for label in term}
        return {label: node for label, node in self.variables.items() if label in used}

    @cached_property
    def all_variables(self) -> dict[str, Node]:
        """With the response and the offsets."""
        nodes = [self.response, *self.variables.values(), *self.offsets]
        return {node.text: node for node in nodes if node is not None}

    @cached_property
    def modelled(self) -> list[str]:
        """The labels of the predictors and the response."""
        return [*self.predictors, *([self.response.text] if self.response else [])]

    @cached_property
    def predicting(self) -> "Formula":
        """With only what new rows must have: no response, and no variable that was removed."""
        return replace(self, response=None, variables=self.predictors)

    @cached_property
    def swept_predictors(self) -> list[str]:
        """The columns that the dot brought in and that were not then removed."""
        names = (node.key for node in self.predictors.values() if isinstance(node, Name))
        return [name for name in names if name in self.swept]

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        """The same response, offsets and intercept, with the terms written out one by one."""
        labels = [*map(":".join, terms), *(offset.text for offset in self.offsets)]
        labels += [f"Error({self.error.right_side.text})"] if self.error else []
        labels = [f"({label})" if "|" in label else label for label in labels]  # as R does
        right_side = " + ".join(labels or ["1"]) + ("" if self.intercept else " - 1")
        return parse_formula(_joined(self.response, right_side))

    def updated(self, change: str) -> "Formula":
        """R's `update`: a dot on either side stands for what was there before."""
        response, right_side = _checked_sides(change)
        if response is not None and self.response is not None:
            response = _with_dot(response, self.response)
        right_side = _with_dot(right_side, self.right_side)
        merged = _expand(change, response or self.response, right_side, frozenset())
        _warn_of_stray_offsets(merged)
        return merged.with_terms(merged.terms)


def parse_formula(text: str, columns: Sequence[str] | None = None) -> Formula:
    """The formula in `text`, where a dot stands for the `columns` outside the response."""
    text = formula_text(text)
    formula = _parse(text, tuple(columns) if columns is not None and _has_dot(text) else None)
    _warn_of_stray_offsets(formula)
    return formula


def _warn_of_stray_offsets(formula: Formula) -> None:
    for offset in formula.stray_offsets:
        warn(
            f"{offset} is added to the model as it stands, as in R: an offset cannot be subtracted "
            "or be part of an interaction. To be rid of it, write the whole formula without it."
        )


@lru_cache(maxsize=512)
def _has_dot(text: str) -> bool:
    return DOT.key in names_in(parse_sides(text)[1])


@lru_cache(maxsize=256)
def _parse(text: str, columns: tuple[str, ...] | None) -> Formula:
    response, right_side = _checked_sides(text)
    written = _joined(response, right_side.text)
    others: list[str] = []
    if _has_dot(text):
        if columns is None:
            raise LinregError("A dot stands for the other columns of the data, so pass data=.")
        taken = {DOT.key, *(names_in(response) if response else ())}
        # The subjects or blocks that Error() begins with are no predictor.
        taken.update(*(names_in(node)[:1] for node in walk(right_side) if _is_error(node)))
        # Nor is an index with no name, which pandas and Dask write to Parquet as a column.
        taken.update(c for c in columns if c.startswith(("__index_level_", "__null_dask_index__")))
        others = [column for column in columns if column not in taken]
        if len(others) > MAX_OPERANDS:
            raise LinregError(
                f"The dot stands for {len(others):,} columns, and a model can have at most "
                f"{MAX_TERMS:,} terms. Pass fewer columns."
            )
        right_side = _with_dot(right_side, _sum_of([Name(column) for column in others]))
    return _expand(written, response, right_side, frozenset(others))


def _checked_sides(text: str) -> tuple[Node | None, Node]:
    if not isinstance(text, str):
        raise LinregError(f"A formula is text, such as '~ . + x'; got a {type(text).__name__}.")
    response, right_side = parse_sides(text)
    refuse_arithmetic(right_side)
    return response, right_side


def _expand(
    written: str, response: Node | None, right_side: Node, swept: frozenset[str]
) -> Formula:
    expansion = Expansion(right_side)
    variables = expansion.variables
    response_label = response.text if response else ""
    place = {label: i for i, label in enumerate(variables)} | {response_label: -1}
    # R takes an offset wherever it is mentioned, and drops every term that holds one.
    offsets = {label: node for label, node in variables.items() if _is_offset(node)}
    errors = {label: node for label, node in variables.items() if _is_error(node)}
    error, special = _error_of(errors, expansion) if errors else None, offsets | errors
    variables = {label: node for label, node in variables.items() if label not in special}
    terms = []
    for labels in sorted(expansion.terms, key=len):  # main effects first, else as written
        term = tuple(sorted(labels, key=place.__getitem__))
        if labels.isdisjoint(special) and term != (response_label,):
            terms.append(term)
    return Formula(
        written=written,
        response=response,
        right_side=right_side,
        variables=variables | error.variables if error else variables,
        terms=tuple(terms),
        offsets=tuple(offsets.values()),
        intercept=expansion.intercept,
        swept=swept,
        repeats_response={response_label} in expansion.terms,
        stray_offsets=tuple(
            node for node in offsets.values() if {node.text} not in expansion.terms
        ),
        error=error,
    )


def _is_error(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "Error"


def _error_of(errors: dict[str, Node], expansion: Expansion) -> Formula | None:
    """None if it was subtracted, as by `update`."""
    terms = [term for term in expansion.terms if not term.isdisjoint(errors)]
    if not terms:
        return None
    call = next(errors[label] for label in terms[0] if label in errors)
    if len(terms) > 1 or len(terms[0]) > 1 or len(call.children) != 1:
        raise LinregError(
            "A formula takes one Error() term, by itself and with one argument: "
            "y ~ a * b + Error(subject / a), or Error(rows + columns) for groups that cross."
        )
    return parse_formula(f"~ {call.children[0].text}")


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("offset", "stats::offset")


def _sum_of(nodes: Sequence[Node]) -> Node:
    if len(nodes) > 1:
        return Chain(nodes, "+" * (len(nodes) - 1))
    return nodes[0] if nodes else NULL


def _with_dot(root: Node, meaning: Node) -> Node:
    """`root` with `meaning` for each dot, in parentheses where an operator could split it."""

    def substitute(node: Node, children: list[Node]) -> Node:
        for i, child in enumerate(node.children):
            if child == DOT:
                children[i] = Group(meaning) if _needs_parentheses(meaning, node, i) else meaning
        return node.with_children(children)

    return meaning if root == DOT else fold(root, substitute)


def _needs_parentheses(operand: Node, parent: Node, position: int) -> bool:
    if not isinstance(operand, Chain | Unary) or not isinstance(parent, Chain | Unary):
        return False
    if isinstance(operand, Unary):
        return not (isinstance(parent, Chain) and position == 0 and parent.operators[0] == "+")
    if isinstance(parent, Chain) and position == 0 and _rank(operand) == _rank(parent):
        # R writes `. + x` as a + b + x, but `. - x` as (a + b) - x.
        return parent.operators[0] not in ("+", "*", "/")
    return _rank(operand) <= _rank(parent)


def _rank(node: Chain | Unary) -> int:
    if isinstance(node, Chain):
        return PRECEDENCE[node.operators[0]]
    return PRECEDENCE["not" if node.operator == "!" else "sign"]


def _joined(response: Node | None, right_side: str) -> str:
    return f"~{right_side}" if response is None else f"{response.text} ~ {right_side}"


def formula_text(formula: Any) -> str:
    """Text as it stands. formulaic's `Formula("y ~ {x**2} - 1")` becomes "y ~ I(x^2) - 1"."""
    if isinstance(formula, str):
        return formula
    if not type(formula).__module__.startswith("formulaic.formula"):
        raise LinregError(
            f"The formula comes first and is text, as in lm('y ~ x', data); "
            f"got a {type(formula).__name__}."
        )
    responses, terms = (
        _written_terms(getattr(formula, "lhs", [])),
        _written_terms(getattr(formula, "rhs", formula)),
    )
    if len(responses) > 1:
        raise LinregError(
            "The formula has several responses. Write it as text, as in 'cbind(a, b) ~ x'."
        )
    right_side = " + ".join([term for term in terms if term != "1"] or ["1"])
    return f"{''.join(responses)} ~ {right_side}{'' if '1' in terms else ' - 1'}"


def _written_terms(side: Any) -> list[str]:
    if not all(hasattr(term, "factors") for term in side):
        raise LinregError(
            "The formula has several parts, as in y ~ a | b for instruments or absorbed factors. "
            "linreg does not fit such models."
        )
    return [":".join(map(_written_variable, term.factors)) for term in side]


def _written_variable(factor: Any) -> str:
    if factor.eval_method.value == "lookup":
        return quoted(factor.expr)
    node = parse_expression(factor.expr)
    return f"I({node})" if isinstance(node, Chain | Unary) else node.text
