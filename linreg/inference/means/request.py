"""Read which means are wanted: a name, a list of names, or a formula such as pairwise ~ a | b."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from linreg.errors import LinregError
from linreg.formula.parser import parse_sides
from linreg.formula.syntax import Chain, Constant, Group, Name, Node


class Request(NamedTuple):
    specs: list[str]
    by: list[str]
    contrast: str | None = None  # the left side of a formula


def requested(specs: Any, by: Any) -> Request:
    if not (isinstance(specs, str) and "~" in specs):
        return Request(names_given("specs", specs), names_given("by", by))
    left, right = parse_sides(specs)
    main, *groups = (
        right.children if isinstance(right, Chain) and "|" in right.operators else [right]
    )
    within = [name for group in groups for name in _names(group)]
    return Request(_names(main), within + names_given("by", by), left.text if left else None)


def names_given(argument: str, value: Any) -> list[str]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    names = [] if value is None else list(value) if several else [value]
    if not all(isinstance(name, str) for name in names):
        raise LinregError(f"{argument} must be a predictor's name, or a list of names.")
    return names


def _names(node: Node) -> list[str]:
    if isinstance(node, Group) or (isinstance(node, Chain) and {*node.operators} <= {*"+*:/"}):
        return [name for child in node.children for name in _names(child)]
    return [] if isinstance(node, Constant) else [node.key if isinstance(node, Name) else node.text]
