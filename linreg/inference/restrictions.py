"""Linear restrictions on the coefficients, read from equations in their names and written back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, nearest_or_all
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Constant, Group, Name, Node, Unary, fold
from linreg.labels import number_label


def restrictions(hypothesis: Any, rhs: Any, names: list[str]) -> tuple[Floats, Floats]:
    """A matrix, and the values that its product with the coefficients should have."""
    equations = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    try:
        with np.errstate(all="ignore"):
            if len(equations) and all(isinstance(equation, str) for equation in equations):
                forms = np.array([_linear_form(equation, names) for equation in equations])
                rows, constants = forms[:, :-1], forms[:, -1]
            else:
                rows, constants = np.atleast_2d(np.array(hypothesis, float)), np.zeros(1)
            targets = np.broadcast_to(0.0 if rhs is None else rhs, len(rows)) - constants
        if rows.shape[1:] == (len(names),) and np.isfinite([*rows.flat, *targets]).all():
            return rows, targets
    except LinregError:
        raise
    except (TypeError, ValueError):
        pass
    raise LinregError(
        "A hypothesis is a list of equations, such as ['a = 0', 'b = 2*c'], or a matrix with "
        f"{len(names)} columns and one rhs= value for each row. Every number must be finite."
    )


def equation_text(row: Floats, target: float, names: Sequence[str]) -> str:
    left = ""
    for j in np.flatnonzero(row).tolist():
        size = "" if abs(row[j]) == 1 else f"{number_label(abs(row[j]))} "
        left += f"{' -' if row[j] < 0 else '  +'} {size}{names[j]}"  # spaced as car prints it
    return f"{left.strip().removeprefix('+ ') or 0} = {number_label(target)}"


def _linear_form(equation: str, names: Sequence[str]) -> Floats:
    """The left side minus the right: a multiplier for each coefficient, and then the constant."""

    def combine(node: Node, parts: list[Floats]) -> Floats:
        match node:
            case Name(name=name) if re.fullmatch(r"#\d+", name) and int(name[1:]) < len(names):
                return np.eye(1, len(names) + 1, int(name[1:]))[0]
            case Name(name=name):
                hint = nearest_or_all(name, names)
                raise LinregError(f"There is no coefficient named {name!r}.{hint}")
            case Constant(value=float(number)):
                return np.append(np.zeros(len(names)), number)
            case Group() | Unary(operator="+"):
                return parts[0]
            case Unary(operator="-"):
                return -parts[0]
            case Chain(operators=operators):
                total = parts[0]
                for symbol, part in zip(operators, parts[1:], strict=True):
                    total = _applied(total, symbol, part, equation)
                return total
        raise _not_linear(equation)

    sides = re.split("==?", _with_stand_ins(equation.replace("**", "^"), names))
    if len(sides) > 2:
        raise LinregError(f"{equation!r} has more than one =. Give the equations in a list.")
    left, *right = (fold(parse_expression(side), combine) for side in sides)
    return left - sum(right)


def _with_stand_ins(equation: str, names: Sequence[str]) -> str:
    """Write coefficient j as `#j`, since a name such as poly(x, 2)1 is no expression."""
    place = {"".join(name.split()): j for j, name in enumerate(names)}
    longest_first = sorted(place, key=len, reverse=True)
    any_name = "|".join(r"\s*".join(map(re.escape, name)) for name in longest_first)
    pattern = rf"(?<![\w.])(?P<times>\d[\d.]*\s*)?(?P<quote>`?)(?P<name>{any_name})(?P=quote)"

    def stand_in(match: re.Match[str]) -> str:
        times = f"{match['times']}*" if match["times"] else ""  # car allows "2 a" for "2*a"
        return f"{times}`#{place[''.join(match['name'].split())]}`"

    return re.sub(pattern + r"(?![\w.])", stand_in, equation)


def _applied(left: Floats, symbol: str, right: Floats, equation: str) -> Floats:
    if symbol in ("+", "-"):
        return left + right if symbol == "+" else left - right
    if symbol == "*" and not left[:-1].any():
        return left[-1] * right
    if symbol in ("*", "/") and not right[:-1].any() and (right[-1] or symbol == "*"):
        return left * right[-1] if symbol == "*" else left / right[-1]
    raise _not_linear(equation)


def _not_linear(equation: str) -> LinregError:
    return LinregError(f"{equation!r} is not a linear equation in the coefficients' names.")
