"""car's `linearHypothesis`, with restrictions written as equations in the coefficients' names."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, listed, suggestion
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Constant, Group, Name, Node, Unary, fold
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.estimable import Estimable
from linreg.inference.tables import f_test, formula_text, table_of_tests, wald_test
from linreg.inference.wald import require_testable, wald
from linreg.labels import number_label
from linreg.report.table import Table


def hypothesis_table(fit: Fit, hypothesis: Any, rhs: Any = None) -> Table:
    fit.require_residual_df("A test", int(fit.estimates_dispersion))
    names = fit.design.names.tolist()
    rows, targets = _restrictions(hypothesis, rhs, names)
    written = [_equation(row, target, names) for row, target in zip(rows, targets, strict=True)]
    if len(fit.aliased) and not (estimable := Estimable.of(fit).combinations(rows)).all():
        raise LinregError(
            f"{written[estimable.argmin()]} cannot be tested, because it is not estimable: "
            f"{listed(fit.design.names[fit.aliased])} is aliased. Drop that term and refit."
        )
    rows = rows[:, fit.solution.kept]
    departures = rows @ fit.estimates - targets
    rise = wald(rows @ fit.solution.inverse, departures)
    if np.isnan(rise):
        raise LinregError("The restrictions repeat or contradict each other. Leave one out.")
    df = np.array([np.nan, len(rows)])
    columns: dict[str, Any] = {"Res.Df": [fit.df_residual + len(rows), fit.df_residual]}
    statistics = np.array([np.nan, require_testable(wald(rows @ fit.root, departures), fit)])
    if isinstance(fit, GeneralizedFit):
        columns |= {"Df": df, "Chisq": statistics, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
    elif fit.sandwich is not None:
        columns |= {"Df": df} | wald_test(fit, statistics, df)
    else:
        columns |= {
            "RSS": [fit.deviance + rise, fit.deviance],
            "Df": df,
            "Sum of Sq": [np.nan, rise],
        }
        columns |= f_test([np.nan, rise], df, fit.dispersion, fit.df_residual)
    lines = ["Linear hypothesis test:", *written, "", "Model 1: restricted model"]
    return table_of_tests(
        fit, columns, [1, 2], "\n".join([*lines, f"Model 2: {formula_text(fit)}", ""])
    )


def _restrictions(hypothesis: Any, rhs: Any, names: list[str]) -> tuple[Floats, Floats]:
    equations = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    try:
        if len(equations) and all(isinstance(equation, str) for equation in equations):
            forms = np.array([_linear_form(equation, names) for equation in equations])
        else:
            forms = np.insert(np.atleast_2d(np.array(hypothesis, float)), len(names), 0.0, axis=1)
        targets = np.broadcast_to(0.0 if rhs is None else rhs, len(forms)) - forms[:, -1]
        if forms.shape[1] == len(names) + 1 and np.isfinite([*forms.flat, *targets]).all():
            return forms[:, :-1], targets
    except LinregError:
        raise
    except (TypeError, ValueError, IndexError):
        pass
    raise LinregError(
        "A hypothesis is a list of equations, such as ['a = 0', 'b = 2*c'], or a matrix with "
        f"{len(names)} columns and one rhs= value for each row."
    )


def _linear_form(equation: str, names: Sequence[str]) -> Floats:
    """The left side minus the right: a multiplier for each coefficient, and then the constant."""
    place = {"".join(name.split()): j for j, name in enumerate(names)}
    longest_first = sorted(place, key=len, reverse=True)
    spaced = (r"\s*".join(map(re.escape, name)) for name in longest_first)
    pattern = rf"(?<![\w.])(\d[\d.]*\s*)?({'|'.join(spaced)})(?![\w.])"

    def stand_in(match: re.Match[str]) -> str:  # car also allows "2 a" for "2*a"
        return f"{match[1] + '*' if match[1] else ''}`#{place[''.join(match[2].split())]}`"

    def combine(node: Node, parts: list[Floats]) -> Floats:
        match node:
            case Name(name=name) if name.removeprefix("#").isdigit():
                return np.eye(1, len(names) + 1, int(name[1:]))[0]
            case Name(name=name):
                hint = suggestion(name, names) or f" They are {listed(names)}."
                raise LinregError(f"There is no coefficient named {name!r}.{hint}")
            case Constant(value=float(number)):
                return np.append(np.zeros(len(names)), number)
            case Group() | Unary(operator="+"):
                return parts[0]
            case Unary(operator="-"):
                return -parts[0]
            case Chain(operators=operators):
                steps = zip(operators, parts[1:], strict=True)
                return reduce(lambda left, step: _applied(left, *step, equation), steps, parts[0])
        raise _not_linear(equation)

    sides = re.split("==?", re.sub(pattern, stand_in, equation.replace("**", "^")))
    if len(sides) > 2:
        raise LinregError(f"{equation!r} has more than one =. Give the equations in a list.")
    left, *right = (fold(parse_expression(side), combine) for side in sides)
    return left - sum(right)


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


def _equation(row: Floats, target: float, names: Sequence[str]) -> str:
    left = ""
    for j in np.flatnonzero(row):
        size = "" if abs(row[j]) == 1 else f"{number_label(abs(row[j]))} "
        left += f" {'-' if row[j] < 0 else '+'} {size}{names[j]}"
    return f"{left.strip().removeprefix('+ ') or 0} = {number_label(target)}"
