"""The syntax tree of an R expression. Each node carries the label that R gives it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from linreg.labels import number_label

Result = TypeVar("Result")

# R's precedence, loosest first. A formula is an expression, so one table serves both.
_LADDER = "~, | ||, &, not, == != < <= > >=, + -, * /, %in% %% %/%, :, sign, ^"
PRECEDENCE = {s: rank for rank, rung in enumerate(_LADDER.split(","), 1) for s in rung.split()}
_WRITTEN_TIGHT = {"/", "^", ":", "%%", "%/%"}
_UP_TO_A_JOINT = re.compile(
    r"""(?:`[^`]*`|"[^"]*"|.)*?(?:, | (?:[-+*&|<>]|[=!<>]=|%in%) |$)""", re.DOTALL
)

NAME_PATTERN = r"(?!\.\d)(?:[^\W\d]|\.)[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*"
LITERALS: dict[str, float | bool | None] = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "NA": float("nan"),
    "Inf": float("inf"),
}
LITERAL_ALIASES = {"True": "TRUE", "False": "FALSE", "None": "NULL", "NaN": "NA"}


class Node:
    """An expression. Two are the same when their labels are."""

    text: str
    children: tuple["Node", ...] = ()

    def with_children(self, children: Sequence["Node"]) -> "Node":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


class Name(Node):
    """A column or variable; with an `owner`, R's `frame$column`."""

    def __init__(self, name: str, owner: str | None = None) -> None:
        self.name, self.owner = name, owner
        self.key = name if owner is None else f"{owner}${name}"
        self.text = quoted(name) if owner is None else f"{quoted(owner)}${quoted(name)}"


class Constant(Node):
    def __init__(self, value: float | str | bool | None, text: str | None = None) -> None:
        self.value = value
        if isinstance(value, str):
            text = json.dumps(value, ensure_ascii=False)
        elif text is None and value is not None:
            short = number_label(value)
            text = short if float(short) == value else number_label(value, digits=17)
        self.text = str(text)


class Group(Node):
    def __init__(self, inner: Node) -> None:
        self.children, self.text = (inner,), f"({inner.text})"

    def with_children(self, children: Sequence[Node]) -> Node:
        return Group(*children)


class Unary(Node):
    def __init__(self, operator: str, operand: Node) -> None:
        self.operator, self.children, self.text = operator, (operand,), operator + operand.text

    def with_children(self, children: Sequence[Node]) -> Node:
        return Unary(self.operator, *children)


class Chain(Node):
    """Operands joined by operators of one precedence. A long sum is wide, not deep."""

    def __init__(self, operands: Sequence[Node], operators: Sequence[str]) -> None:
        self.children, self.operators = tuple(operands), tuple(operators)
        joints = ["", *(o if o in _WRITTEN_TIGHT else f" {o} " for o in operators)]
        self.text = "".join(joint + node.text for joint, node in zip(joints, operands, strict=True))

    def with_children(self, children: Sequence[Node]) -> Node:
        return Chain(children, self.operators)


class Call(Node):
    """A function call; `keywords` has None for each argument given by position."""

    def __init__(
        self, function: str, arguments: Sequence[Node], keywords: Sequence[str | None] = ()
    ) -> None:
        self.function, self.children = function, tuple(arguments)
        self.keywords = tuple(keywords) or (None,) * len(arguments)
        written = [
            node.text if keyword is None else f"{quoted(keyword)} = {node.text}"
            for keyword, node in zip(self.keywords, arguments, strict=True)
        ]
        if function == "[":
            self.text = f"{written[0]}[, {written[1]}]"
        else:
            self.text = f"{function}({', '.join(written)})"

    def with_children(self, children: Sequence[Node]) -> Node:
        return Call(self.function, children, self.keywords)


def quoted(name: str) -> str:
    """The name, in backticks unless it can stand bare."""
    if re.fullmatch(NAME_PATTERN, name) and name not in LITERALS and name not in LITERAL_ALIASES:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def walk(root: Node) -> Iterator[Node]:
    """Every node, left to right, children before their parent."""
    pending, backwards = [root], []
    while pending:
        backwards.append(pending.pop())
        pending.extend(backwards[-1].children)
    return reversed(backwards)


def fold(root: Node, combine: Callable[[Node, list[Result]], Result]) -> Result:
    """Combine each node with its children's results, from the leaves up, without recursion."""
    results: list[Result] = []
    for node in walk(root):
        first = len(results) - len(node.children)
        results[first:] = [combine(node, results[first:])]
    return results[0]


def names_in(*roots: Node) -> list[str]:
    """The columns and variables that the expressions read, in order of appearance."""
    nodes = (node for root in roots for node in walk(root))
    return list(dict.fromkeys(node.key for node in nodes if isinstance(node, Name)))


def wrapped(text: str) -> str:
    """Break lines as R does in a heading: after the first joint past column 60."""
    lines = [""]
    for piece in _UP_TO_A_JOINT.findall(text):
        if piece and len(lines[-1]) > 60:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(lines)


def chained(nodes: Sequence[Node], operator: str) -> Node:
    """Any number of operands, joined by one operator."""
    if len(nodes) > 1:
        return Chain(nodes, [operator] * (len(nodes) - 1))
    return nodes[0] if nodes else NULL


def has_bar(node: Node) -> bool:
    """Is it `a | b` or `a || b`?"""
    return isinstance(node, Chain) and node.operators[0] in ("|", "||")


DOT = Name(".")
NULL = Constant(None, "NULL")
