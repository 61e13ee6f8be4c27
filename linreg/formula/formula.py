"""A formula with its dot filled in and its terms in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from linreg.errors import LinregError
from linreg.formula.algebra import Expansion, refuse_arithmetic
from linreg.formula.parser import parse_sides
from linreg.formula.syntax import DOT, Call, Chain, Constant, Group, Name, Node, fold, names_in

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

    @cached_property
    def text(self) -> str:
        return _joined(self.response, self.right_side.text)

    @cached_property
    def predictors(self) -> dict[str, Node]:
        """The variables that some term uses."""
        used = {label for term in self.terms for label in term}
        return {label: node for label, node in self.variables.items() if label in used}

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        """The same response, offsets and intercept, with the terms written out one by one."""
        labels = [*map(":".join, terms), *(offset.text for offset in self.offsets)]
        right_side = " + ".join(labels or ["1"]) + ("" if self.intercept else " - 1")
        return parse_formula(_joined(self.response, right_side))

    def updated(self, change: str) -> "Formula":
        """R's `update`: a dot on either side stands for what was there before."""
        response, right_side = _checked_sides(change)
        if response is not None and self.response is not None:
            response = _with_dot(response, self.response)
        right_side = _with_dot(right_side, self.right_side)
        merged = _expand(change, response or self.response, right_side, frozenset())
        return merged.with_terms(merged.terms)


def parse_formula(text: str, columns: Sequence[str] | None = None) -> Formula:
    """The formula in `text`, where a dot stands for the `columns` outside the response."""
    if not isinstance(text, str):
        raise LinregError(
            f"The formula comes first and is text, as in lm('y ~ x', data); "
            f"got a {type(text).__name__}."
        )
    return _parse(text, tuple(columns) if columns is not None and _has_dot(text) else None)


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
        others = [column for column in columns if column not in taken]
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
    terms, offsets = [], []
    for labels in sorted(expansion.terms, key=len):  # main effects first, else as written
        term = tuple(sorted(labels, key=place.__getitem__))
        if any(_is_offset(variables[label]) for label in term):
            if len(term) > 1:
                raise LinregError(f"An offset cannot be in an interaction, as in {':'.join(term)}.")
            offsets.append(variables[term[0]])
        elif term != (response_label,):
            terms.append(term)
    return Formula(
        written=written,
        response=response,
        right_side=right_side,
        variables={label: node for label, node in variables.items() if not _is_offset(node)},
        terms=tuple(terms),
        offsets=tuple(offsets),
        intercept=expansion.intercept,
        swept=swept,
        repeats_response={response_label} in expansion.terms,
    )


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("offset", "stats::offset")


def _sum_of(nodes: Sequence[Node]) -> Node:
    if len(nodes) > 1:
        return Chain(nodes, "+" * (len(nodes) - 1))
    return nodes[0] if nodes else Constant(1.0)


def _with_dot(root: Node, meaning: Node) -> Node:
    """`root` with `meaning` for each dot, in parentheses where an operator could split it."""
    enclosed = meaning if isinstance(meaning, Name | Call | Group) else Group(meaning)
    is_sum = isinstance(meaning, Chain) and set(meaning.operators) == {"+"}

    def substitute(node: Node, children: list[Node]) -> Node:
        for i, child in enumerate(node.children):
            if child == DOT:
                added = isinstance(node, Chain) and is_sum and node.operators[max(i - 1, 0)] == "+"
                children[i] = meaning if added or isinstance(node, Call | Group) else enclosed
        return node.with_children(children)

    return meaning if root == DOT else fold(root, substitute)


def _joined(response: Node | None, right_side: str) -> str:
    return f"~{right_side}" if response is None else f"{response.text} ~ {right_side}"
