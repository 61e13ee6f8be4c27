"""A formula with its dot filled in and its terms in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Any

from linreg.errors import LinregError, warn
from linreg.formula.algebra import RightSide, Term, expanded, is_offset, refuse_arithmetic
from linreg.formula.dialect import PLAIN, Dialect, FormulaPart
from linreg.formula.parser import MAX_TERMS, parse_expression, parse_sides
from linreg.formula.syntax import (
    DOT,
    NULL,
    PRECEDENCE,
    Chain,
    Group,
    Name,
    Node,
    Unary,
    chained,
    fold,
    has_bar,
    names_in,
    quoted,
)
from linreg.kind_table import refusal_of

# pandas and Dask write an index with no name to Parquet as a column.
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_LOGICAL_OR = " For a logical or, write I(a | b)."


@dataclass(frozen=True, eq=False)
class Formula(RightSide):
    """Its terms are the ordinary ones. Its variables include those of its parts."""

    written: str  # as the user gave it, in R's spelling
    response: Node | None
    right_side: Node  # up to the first top-level bar
    tail: tuple[Node, ...]  # the sides after that
    offsets: tuple[Node, ...]
    stray_offsets: tuple[Node, ...]  # those that are subtracted or only in interactions
    swept: frozenset[str]  # the columns that the dot brought in
    repeats_response: bool
    dialect: Dialect
    specials: tuple[Node, ...]  # the terms that the dialect reads, such as (1 | g)
    parts: tuple[FormulaPart, ...]  # what it makes of them, and of the tail
    parts_to_predict: tuple[FormulaPart, ...] = ()  # those that are read from new rows too

    @cached_property
    def text(self) -> str:
        return _joined(self.response, self.right_side.text, self.tail)

    @cached_property
    def all_variables(self) -> dict[str, Node]:
        """With the response and the offsets."""
        nodes = [self.response, *self.variables.values(), *self.offsets]
        return {node.text: node for node in nodes if node is not None}

    @cached_property
    def all_predictors(self) -> list[str]:
        """The labels of the variables that have model columns, here or in a part."""
        sides = (self, *(part.model for part in self.parts))
        return list(dict.fromkeys(label for side in sides for label in side.predictors))

    @cached_property
    def modelled(self) -> list[str]:
        """The same, with the response."""
        return [*self.all_predictors, *([self.response.text] if self.response else [])]

    @cached_property
    def groupings(self) -> dict[str, Term]:
        return {label: term for part in self.parts for label, term in part.groupings.items()}

    @cached_property
    def grouping_variables(self) -> list[str]:
        return list(dict.fromkeys(label for term in self.groupings.values() for label in term))

    @property
    def spanned(self) -> tuple[Term, ...]:
        """The special terms that are also in an interaction, as strata(g) is in strata(g) * x."""
        return tuple((node.text,) for node in self.specials if node.text in self.predictors)

    @cached_property
    def predicting(self) -> "Formula":
        """With only what new rows must have: no response, and no variable that was removed."""
        variables = self.predictors | _variables_of(self.parts_to_predict)
        return replace(self, response=None, variables=variables, parts=self.parts_to_predict)

    @cached_property
    def swept_predictors(self) -> list[str]:
        """The columns that the dot brought in and that were not then removed."""
        names = (node.key for node in self.predictors.values() if isinstance(node, Name))
        return [name for name in names if name in self.swept]

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        """Other ordinary terms, written out one by one. All else stays."""
        joined = [set(term) for part in self.parts if part.joins_model for term in part.model.terms]
        terms = (term for term in terms if set(term) not in joined)
        labels = [*map(":".join, terms), *(node.text for node in (*self.offsets, *self.specials))]
        labels = [f"({label})" if "|" in label else label for label in labels]  # as R does
        right_side = " + ".join(labels or ["1"]) + ("" if self.intercept else " - 1")
        return parse_formula(_joined(self.response, right_side, self.tail), dialect=self.dialect)

    def updated(self, change: str) -> "Formula":
        """R's `update`: a dot on any side stands for what was there before."""
        response, right_side, tail = _checked_sides(change, self.dialect)
        if response is not None and self.response is not None:
            response = _with_dot(response, self.response)
        right_side, tail = _with_dot(right_side, self.right_side), _updated_tail(tail, self.tail)
        merged = _expand(change, response or self.response, right_side, tail, self.dialect)
        _warn_of_stray_offsets(merged)
        return merged.with_terms(merged.terms)


def parse_formula(
    text: str, columns: Sequence[str] | None = None, dialect: Dialect = PLAIN
) -> Formula:
    """The formula in `text`, where a dot stands for the `columns` outside the response."""
    text = formula_text(text)
    swept = tuple(columns) if columns is not None and _has_dot(text) else None
    formula = _parse(text, swept, dialect)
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
def _parse(text: str, columns: tuple[str, ...] | None, dialect: Dialect) -> Formula:
    response, right_side, tail = _checked_sides(text, dialect)
    formula = _expand(_joined(response, right_side.text, tail), response, right_side, tail, dialect)
    if not _has_dot(text):
        return formula
    swept = _swept_by_dot(formula, columns) if DOT.key in names_in(right_side) else []
    right_side = _with_dot(right_side, chained([Name(column) for column in swept], "+"))
    # After a bar, a dot stands for the first side, as in AER's y ~ x + w | . - x + z.
    tail = tuple(_with_dot(side, right_side) for side in tail)
    formula = _expand(formula.written, response, right_side, tail, dialect)
    return replace(formula, swept=frozenset(swept))


def _swept_by_dot(formula: Formula, columns: tuple[str, ...] | None) -> list[str]:
    if columns is None:
        raise LinregError("A dot stands for the other columns of the data, so pass data=.")
    taken = {DOT.key, *names_in(formula.response or NULL)}
    taken.update(*(part.outside_dot for part in formula.parts))
    swept = [c for c in columns if c not in taken and not c.startswith(_UNNAMED_INDEX)]
    if len(swept) > MAX_TERMS:
        raise LinregError(
            f"The dot stands for {len(swept):,} columns, and a model can have at most "
            f"{MAX_TERMS:,} terms. Pass fewer columns."
        )
    return swept


def _checked_sides(text: str, dialect: Dialect) -> tuple[Node | None, Node, tuple[Node, ...]]:
    """The response, the right side up to its first top-level bar, and the sides after that."""
    if not isinstance(text, str):
        raise LinregError(f"A formula is text, such as '~ . + x'; got a {type(text).__name__}.")
    response, whole = parse_sides(text)
    first, *tail = whole.children if has_bar(whole) else [whole]
    if isinstance(whole, Chain) and tail and (dialect.tail is None or "||" in whole.operators):
        if dialect.is_special(whole):
            raise LinregError("Put each term with a bar in parentheses, as in y ~ x + (1 | g).")
        raise refusal_of("|", f"The bar in {whole}", _LOGICAL_OR)
    refuse_arithmetic(first)
    return response, first, tuple(tail)


def _expand(
    written: str, response: Node | None, right_side: Node, tail: tuple[Node, ...], dialect: Dialect
) -> Formula:
    response_term = (response.text if response else "",)
    side = expanded(right_side, *response_term)
    specials = _specials_in(side, dialect)
    parts = dialect.parts(specials, tail)
    if joined := [part.columns for part in parts if part.joins_model]:
        side = expanded(chained([*joined, right_side], "+"), *response_term)
    # R takes an offset wherever it is mentioned, and drops every term that holds one.
    offsets = {label: node for label, node in side.variables.items() if is_offset(node)}
    left_out = {response_term, *((node.text,) for node in specials)}
    terms = [term for term in side.terms if term not in left_out and not offsets.keys() & term]
    used = {label for term in terms for label in term}
    variables = {
        label: node
        for label, node in side.variables.items()
        if label in used or not (label in offsets or dialect.is_special(node))
    }
    return Formula(
        variables=variables | _variables_of(parts),
        terms=tuple(terms),
        intercept=side.intercept,
        written=written,
        response=response,
        right_side=right_side,
        tail=tail,
        offsets=tuple(offsets.values()),
        stray_offsets=tuple(node for node in offsets.values() if (node.text,) not in side.terms),
        swept=frozenset(),
        repeats_response=response_term in side.terms,
        dialect=dialect,
        specials=tuple(node for node in specials if (node.text,) in side.terms),
        parts=parts,
    )


def _specials_in(side: RightSide, dialect: Dialect) -> list[Node]:
    """Those that were not subtracted, as by `update`."""
    for node in filter(has_bar, side.variables.values()):
        if not dialect.is_special(node):
            raise refusal_of("(|)", f"({node})", _LOGICAL_OR)
    specials = list(filter(dialect.is_special, side.predictors.values()))
    for node in specials:
        if not dialect.is_variable(node) and any(node.text in t for t in side.terms if len(t) > 1):
            raise LinregError(f"{node} cannot be part of an interaction. Write it by itself.")
    return specials


def _variables_of(parts: Iterable[FormulaPart]) -> dict[str, Node]:
    return {label: node for part in parts for label, node in part.variables.items()}


def _updated_tail(new: tuple[Node, ...], old: tuple[Node, ...]) -> tuple[Node, ...]:
    """Side by side, and `x ~ z` with its like. A side that the change leaves out stays."""
    sides: list[Node] = []
    for has_tilde in (False, True):
        alike = ([side for side in tail if _has_tilde(side) == has_tilde] for tail in (new, old))
        for change, before in zip_longest(*alike):
            if change is None or before is None:
                sides.append(change or before)
            elif has_tilde:
                sides.append(Chain(list(map(_with_dot, change.children, before.children)), "~"))
            else:
                sides.append(_with_dot(change, before))
    return tuple(sides)


def _has_tilde(side: Node) -> bool:
    return isinstance(side, Chain) and side.operators == ("~",)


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


def _joined(response: Node | None, right_side: str, tail: tuple[Node, ...]) -> str:
    sides = " | ".join([right_side, *(side.text for side in tail)])
    return f"~{sides}" if response is None else f"{response.text} ~ {sides}"


def formula_text(formula: Any) -> str:
    """Text as it stands. formulaic's `Formula("y ~ {x**2} - 1")` becomes "y ~ I(x^2) - 1"."""
    if isinstance(formula, str):
        return formula
    if not type(formula).__module__.startswith("formulaic.formula"):
        raise LinregError(
            "The formula comes first and is text, as in lm('y ~ x', data); got a "
            f"{type(formula).__name__}. In place of (x, y), "
            "write ('y ~ .', x.assign(y=y)) for a frame x, or ('y ~ x', {'x': x, 'y': y})."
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
        raise LinregError("The formula has several parts. Write it as text, as in 'y ~ x | g'.")
    return [":".join(map(_written_variable, term.factors)) for term in side]


def _written_variable(factor: Any) -> str:
    if factor.eval_method.value == "lookup":
        return quoted(factor.expr)
    node = parse_expression(factor.expr)
    return f"I({node})" if isinstance(node, Chain | Unary) else node.text
