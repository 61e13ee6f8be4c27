"""car's `linearHypothesis`: restrictions on the coefficients, read from equations and tested.

With the coefficients (Intercept), a and b, "a = 2*b + 1" is the row [0, 1, -2] with the target 1.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from linreg.arrays import Floats
from linreg.errors import LinregError, listed
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Constant, Group, Name, Node, Unary, fold
from linreg.inference.anova.tables import Columns, f_test, formula_text, table_of_tests, wald_test
from linreg.inference.anova.wald_tests import wald_columns
from linreg.inference.coefficients import unknown_coefficient
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.wald import require_testable, wald
from linreg.labels import number_label
from linreg.report.table import Table

REDUNDANT = "The restrictions repeat or contradict each other. Leave one out."


def hypothesis_table(fit: Fitted, hypothesis: Any, rhs: Any = None) -> Table:
    if not fit.rank:
        raise LinregError("The model has no coefficients to test. Add a term or the intercept.")
    names = fit.names.tolist()
    rows, targets = _restrictions(hypothesis, rhs, names)
    written = [_equation_text(row, value, names) for row, value in zip(rows, targets, strict=True)]
    if not (estimable := fit.estimates.estimable(rows)).all():
        raise LinregError(
            f"{written[estimable.argmin()]} cannot be tested, because it is not estimable: "
            f"{listed(fit.names[fit.aliased])} is aliased. Drop that term and refit."
        )
    if isinstance(fit, Fit):
        columns = _regression_columns(fit, rows, targets)
    else:
        columns = _wald_columns(fit, rows, targets)
    models = ["Model 1: restricted model", f"Model 2: {formula_text(fit)}"]
    heading = "\n".join(["Linear hypothesis test:", *written, "", *models, ""])
    return table_of_tests(fit, columns, [1, 2], heading)


def _wald_columns(fit: Fitted, rows: Floats, targets: Floats) -> Columns:
    """The first row is the restricted model, and the second the fit with the test."""
    if np.isnan(require_testable(wald(fit.estimates, rows, targets), fit)) and not fit.sandwich:
        raise LinregError(REDUNDANT)
    test = wald_columns(fit.estimates, [rows], targets)
    return {name: np.append(np.nan, column) for name, column in test.items()}


def _regression_columns(fit: Fit, rows: Floats, targets: Floats) -> Columns:
    """The same with the residual df and, for least squares, the sums of squares."""
    fit.require_residual_df("A test", int(fit.estimates_dispersion))
    if np.isnan(rise := wald(fit.unscaled_estimates, rows, targets)):
        raise LinregError(REDUNDANT)
    n_restrictions, statistic = len(rows), require_testable(wald(fit.estimates, rows, targets), fit)
    df, rises, statistics = np.array([[np.nan] * 3, [n_restrictions, rise, statistic]]).T
    columns: Columns = {"Res.Df": [fit.df_residual + n_restrictions, fit.df_residual]}
    if fit.conventions.usual_test == "Chisq":
        p_values = chi_squared_tail(statistics, df)
        return columns | {"Df": df, "Chisq": statistics, "Pr(>Chisq)": p_values}
    if fit.sandwich is not None:
        return columns | {"Df": df} | wald_test(fit, statistics, df)
    columns |= {"RSS": [fit.deviance + rise, fit.deviance], "Df": df, "Sum of Sq": rises}
    return columns | f_test(rises, df, fit.dispersion, fit.df_residual)


@np.errstate(all="ignore")
def _restrictions(hypothesis: Any, rhs: Any, names: list[str]) -> tuple[Floats, Floats]:
    """A matrix, and the values that its product with the coefficients should have."""
    hypothesis = _as_frame(hypothesis)
    equations = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    constants: Floats | float = 0.0
    if isinstance(hypothesis, pd.DataFrame):
        rows, rhs = _by_name(hypothesis, names), _by_label(rhs, hypothesis.index)
    elif _are_texts(equations):
        forms = np.array([_linear_form(equation, names) for equation in equations])
        rows, constants = forms[:, :-1], forms[:, -1]
        rhs = _by_label(rhs, pd.Index(equations), getattr(equations, "index", None))
    else:
        rows = np.atleast_2d(_numbers(hypothesis))
    values = _numbers(0.0 if rhs is None else rhs)
    if rows.shape[1:] == (len(names),) and values.shape in ((), (1,), (len(rows),)):
        targets = np.broadcast_to(values, len(rows)) - constants
        if np.isfinite([*rows.flat, *targets]).all():
            return rows, targets
    raise LinregError(
        "A hypothesis is a list of equations, such as ['a = 0', 'b = 2*c'], or a matrix with "
        f"{len(names)} columns and one rhs= value for each row. Every number must be finite."
    )


def _are_texts(given: Any) -> bool:
    if isinstance(given, Mapping):  # whose keys alone would be read
        return False
    is_list = is_list_like(given) and isinstance(given, Sized) and len(given) > 0
    return is_list and all(isinstance(each, str) for each in given)


def _numbers(given: Any) -> Floats:
    """NaN for what is no array of numbers."""
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        return np.array(np.nan)


def _equation_text(row: Floats, target: float, names: Sequence[str]) -> str:
    left = ""
    for j in np.flatnonzero(row).tolist():
        size = "" if abs(row[j]) == 1 else f"{number_label(abs(row[j]))} "
        left += f"{' -' if row[j] < 0 else '  +'} {size}{names[j]}"  # spaced as car prints it
    return f"{left.strip().removeprefix('+ ') or 0} = {number_label(target)}"


def _as_frame(hypothesis: Any) -> Any:
    """Multipliers that carry the names of coefficients become a DataFrame. All else is left."""
    if isinstance(hypothesis, pd.DataFrame):
        return hypothesis
    if (table := nw.from_native(hypothesis, eager_only=True, pass_through=True)) is not hypothesis:
        return pd.DataFrame(table.to_dict(as_series=False))
    rows = hypothesis if isinstance(hypothesis, list | tuple) else [hypothesis]
    if not rows or not all(isinstance(row, pd.Series | Mapping) for row in rows):
        return hypothesis
    series = [pd.Series(row) for row in rows]
    if infer_dtype(series[0]) == "string":  # equations
        return hypothesis
    if twice := [label for row in series for label in row.index[row.index.duplicated()]]:
        raise LinregError(f"The hypothesis names {twice[0]!r} twice. Keep one.")
    labels = [i if row.name is None else row.name for i, row in enumerate(series)]
    columns = pd.Index(list(dict.fromkeys(label for row in series for label in row.index)))
    return pd.DataFrame([row.reindex(columns, fill_value=0) for row in series], labels)


def _by_name(matrix: pd.DataFrame, names: list[str]) -> Floats:
    """A coefficient that has no column gets zeros. Columns numbered from 0 are not labelled."""
    if _is_unlabelled(matrix.columns):
        return _numbers(matrix)
    if strangers := [str(label) for label in matrix.columns if label not in names]:
        raise unknown_coefficient(strangers[0], names)
    if not matrix.columns.is_unique:
        twice = matrix.columns[matrix.columns.duplicated()][0]
        raise LinregError(f"The hypothesis has two columns named {twice!r}. Keep one.")
    return _numbers(matrix.reindex(columns=names, fill_value=0))


def _by_label(rhs: Any, *row_labels: Any) -> Any:
    """The values of a labelled rhs, in the order of the first set of labels that it has."""
    if isinstance(rhs, pd.DataFrame) and rhs.shape[1] == 1:
        rhs = rhs.iloc[:, 0]
    if not isinstance(rhs, pd.Series | Mapping):
        return rhs
    rhs, known = pd.Series(rhs), [labels for labels in row_labels if isinstance(labels, pd.Index)]
    for labels in known:
        if rhs.index.is_unique and set(labels) == set(rhs.index):
            return rhs.reindex(labels)
    if _is_unlabelled(rhs.index) or rhs.index.equals(known[0]) or _is_unlabelled(known[0]):
        return rhs
    raise LinregError(
        f"rhs is labelled {listed(rhs.index)}, but the restrictions are {listed(known[0])}. "
        "Give them the same labels, or give rhs as a list."
    )


def _is_unlabelled(labels: pd.Index) -> bool:
    return labels.equals(pd.RangeIndex(len(labels)))


def _linear_form(equation: str, names: Sequence[str]) -> Floats:
    """The left side minus the right: a multiplier for each coefficient, and then the constant."""

    def combine(node: Node, parts: list[Floats]) -> Floats:
        match node:
            case Name(name=name) if re.fullmatch(r"#\d+", name) and int(name[1:]) < len(names):
                return np.eye(1, len(names) + 1, int(name[1:]))[0]
            case Name(name=name):
                raise unknown_coefficient(name, names)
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

    sides = re.split("==?", with_stand_ins(equation, names).replace("**", "^"))
    if len(sides) > 2:
        raise LinregError(f"{equation!r} has more than one =. Give the equations in a list.")
    left, *right = (fold(parse_expression(side), combine) for side in sides)
    return left - sum(right)


def with_stand_ins(equation: str, names: Sequence[str]) -> str:
    """Write coefficient j as `#j`, since a name such as poly(x, 2)1 or gB- is no expression.

    A name ends where an operator follows. Its exact spelling comes before one with other spaces,
    so `gB - gB-` is the difference of two names.
    """
    exact = {name: j for j, name in enumerate(names)}
    squeezed = {_squeezed(name): j for j, name in enumerate(names)}
    present = [name for name in squeezed if name in _squeezed(equation)]
    spelt = _longest(map(re.escape, (name for name in exact if name in equation)))
    spaced = _longest(r"\s*".join(map(re.escape, name)) for name in present)
    spaced = spaced.replace(r"\^", r"(?:\^|\*\*)")
    whole = rf"(?:{spelt}|{spaced})(?=`?\s*(?:[-+*/^=)]|$))|(?:{spelt})(?![\w.])"
    pattern = rf"(?<![\w.])(?P<times>\d[\d.]*\s*)?(?P<quote>`?)(?P<name>{whole})(?P=quote)"

    def stand_in(match: re.Match[str]) -> str:
        times = f"{match['times']}*" if match["times"] else ""  # car allows "2 a" for "2*a"
        name = match["name"]
        return f"{times}`#{exact[name] if name in exact else squeezed[_squeezed(name)]}`"

    return re.sub(pattern, stand_in, equation)


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace("**", "^")


def _longest(patterns: Iterable[str]) -> str:
    """A pattern for the longest of these that matches."""
    return "|".join(sorted(patterns, key=len, reverse=True)) or "(?!)"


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
