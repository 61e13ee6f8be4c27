"""The delta method (Oehlert 1992): a function of the coefficients has its tangent plane's error."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, central_difference
from linreg.errors import LinregError, fraction, suggestion
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.functions.catalogue import FUNCTIONS, built_in
from linreg.expressions.scope import Scope, usage_in
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_expression
from linreg.inference.coefficients import footer, unknown_coefficient
from linreg.inference.combinations import Combined, combine
from linreg.inference.hypothesis import with_stand_ins
from linreg.inference.means.estimated import KeyedEstimates
from linreg.sources.source import Chunk

GRADIENT_ERROR = 1e-5  # relative; it bounds that of a finite difference


def delta_method(fit: Fitted, expressions: Any, level: float) -> KeyedEstimates:
    level = fraction("level", level)
    texts = list(expressions) if isinstance(expressions, list | tuple) else [expressions]
    names = texts
    if isinstance(expressions, Mapping):
        names, texts = list(expressions), list(expressions.values())
    if not texts or not all(isinstance(text, str) for text in texts):
        raise LinregError(
            "delta_method takes an expression in the coefficients' names, such as 'a / b', or a "
            f"list or dict of them; got {expressions!r}."
        )
    values, gradients = map(np.array, zip(*(_tangent(fit, text) for text in texts), strict=True))
    found, keys = with_errors(fit.estimates, values, gradients), pd.DataFrame({"term": names})
    return KeyedEstimates.of(keys, found, quantity="Estimate", level=level, notes=[footer(fit)])


def with_errors(estimates: Estimates, values: Floats, gradients: Floats) -> Combined:
    """NaN where a value would change with the choice of the aliased columns."""
    known = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
    rows = gradients[known]
    if (null := estimates.null_space) is not None:
        # A gradient that breaks a relation by no more than its own error is made to obey it.
        departures = rows @ null.relations
        slight = np.abs(departures) <= GRADIENT_ERROR * (np.abs(rows) @ np.abs(null.relations))
        rows[:, null.aliased] -= slight * departures
    linear, errors, df = np.full((3, len(values)), np.nan)
    linear[known], errors[known], df[known] = combine(estimates, rows)
    return Combined(np.where(np.isnan(linear), np.nan, values), errors, df)


def _tangent(fit: Fitted, text: str) -> tuple[float, Floats]:
    """An expression's value, and its gradient by central differences."""
    names, coefficients = fit.names.tolist(), fit.estimates.coefficients
    places = {f"#{j}": j for j in range(len(names))}
    if "(Intercept)" in names and "Intercept" not in names:  # car's spelling
        places[f"#{len(names)}"] = names.index("(Intercept)")
    written = with_stand_ins(text, [*names, "Intercept"][: len(places)])
    try:
        node = parse_expression(written)
    except LinregError:
        parse_expression(text)  # its message points into the user's own text
        raise
    usage = usage_in((node,))
    for name in usage.names:
        if name not in places:
            raise unknown_coefficient(name, names)
    for name in usage.functions:
        if built_in(name) is None:
            raise LinregError(f"There is no function {name}().{suggestion(name, FUNCTIONS)}")

    def at(point: Floats) -> float:
        scope = Scope({name: float(point[places[name]]) for name in usage.names})
        try:
            value = Evaluator(Chunk({}, pd.RangeIndex(1)), scope, {}, whole=True).value(node)
        except LinregError:
            value = None
        if not isinstance(value, float) or not usage.names:
            raise LinregError(
                f"{text!r} is not one number computed from the coefficients. Use arithmetic, and "
                "functions of a number such as exp(), log() and plogis()."
            )
        return value

    def along(j: int, coefficient: float) -> float:
        return at(np.r_[coefficients[:j], coefficient, coefficients[j + 1 :]])

    value, used = at(coefficients), {places[name] for name in usage.names}
    if not np.isfinite(value) and used.isdisjoint(fit.aliased):
        raise LinregError(f"{text!r} is {value} at the estimates, so it has no standard error.")
    gradient, steps = np.zeros(len(names)), _steps(fit.estimates)
    for j in used:
        gradient[j] = central_difference(partial(along, j), coefficients[j], steps[j])
    # An aliased coefficient is held at zero, where the gradient of its square would hide it.
    hidden = any(j in used and not gradient[j] for j in fit.aliased)
    return np.nan if hidden else value, gradient


def _steps(estimates: Estimates) -> Floats:
    """Small beside each coefficient and its standard error, but well above its rounding."""
    sizes, errors = np.abs(estimates.coefficients), np.nan_to_num(estimates.errors())
    steps = np.maximum(1e-4 * np.clip(sizes, 1e-3 * errors, errors), 1e-8 * sizes)
    return np.where(steps > 0, steps, 1e-6)
