"""Tell term algebra from what was meant as arithmetic."""

from linreg.errors import LinregError
from linreg.formula.syntax import DOT, Chain, Constant, Group, Node, Unary

TERM_OPERATORS = ("+", "-", "*", "/", ":", "%in%")


def joins_terms(node: Chain) -> bool:
    return all(symbol in TERM_OPERATORS for symbol in node.operators)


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
            case Chain(operators=("|", *_)):
                raise LinregError(
                    f"{node} looks like a random effect or an absorbed factor, which linreg does "
                    "not have. Add the factor with +, or write I(a | b) for a logical or."
                )
            case Chain(operators=("^",), children=(base, order)):
                if not (_is_order(order) and _holds_several_terms(base)):
                    raise _arithmetic_error(node, "^ crosses the terms of a sum")
                pending.append(base)
            case Chain() if joins_terms(node):
                is_sum = node.operators[0] in "+-"
                if not is_sum and any(_is_number(side) for side in node.children):
                    raise _arithmetic_error(node, f"{node.operators[0]} combines terms")
                pending.extend(node.children)
            case Group() | Unary(operator="+" | "-"):
                pending.extend(node.children)


def _arithmetic_error(node: Node, meaning: str) -> LinregError:
    return LinregError(f"In a formula {meaning}, so {node} is not arithmetic. Write I({node}).")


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
    if isinstance(node, Chain) and (joins_terms(node) or node.operators == ("^",)):
        return node.operators == ("^",) or sum(not _is_number(c) for c in node.children) > 1
    return node == DOT
