"""Read and check what a user gives `glm`: the family, the starting values and the response."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.variables import Factor, Variable
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import Family, family_name, family_of
from linreg.fitting.generalized.iterations import Step, step_at
from linreg.fitting.linear import require_numeric
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Constant, Node

_ARGUMENTS = {"quasi": ["link", "variance"], "negative.binomial": ["theta", "link"]}
_BINOMIAL_LINKS = {"logistic": "logit", "logit": "logit", "probit": "probit"}


def family_as_typed(family: str, link: str | None) -> Family:
    """As R's users type it, such as `quasi(link = log, variance = "mu")`."""
    if meant := _BINOMIAL_LINKS.get(str(family).casefold()):
        raise LinregError(f"{family!r} is not a family. Use family='binomial', link={meant!r}.")
    if (call := _call_in(family)) is None:
        return family_of(family, link)
    name = family_name(call.function.split("::")[-1])
    given = _arguments(call, _ARGUMENTS.get(name, ["link"]))
    if link is not None and "link" in given:
        raise LinregError(f"The link is given twice. Use family={name!r} with link=.")
    return family_of(name, **{"link": link} | given)


def _call_in(family: Any) -> Call | None:
    if isinstance(family, str) and "(" in family:
        with suppress(LinregError):  # the list of families says more than the parser would
            if isinstance(node := parse_expression(family), Call):
                return node
    return None


def _arguments(call: Call, names: list[str]) -> dict[str, Any]:
    """As in R, those without a keyword fill the places that are left."""
    unnamed = (name for name in names if name not in call.keywords)
    keywords = [keyword or next(unnamed, "") for keyword in call.keywords]
    given = dict(zip(keywords, map(_value, call.children), strict=True))
    if len(given) < len(keywords) or given.keys() - set(names):
        raise LinregError(f"{call.function}() takes {listed(names)}; got {call.text}.")
    return given


def _value(node: Node) -> Any:
    """R takes the name of a link or a variance with or without quotes."""
    return node.value if isinstance(node, Constant) else node.text


# The coefficients that are given as `start=`.


def checked_start(data: ModelData, family: Family, start: Any) -> tuple[Floats, Step]:
    """The coefficients, and the first step from them."""
    coefficients = _in_order(start, data.design.names.tolist())
    first = data.reduce(partial(step_at, family, coefficients))
    if not first[0] < np.inf:
        raise LinregError(
            f"start gives some rows a mean that the {family.name} family with the "
            f"{family.link.name} link does not allow. Give other values, or leave start= out."
        )
    return coefficients, first


def _in_order(start: Any, names: list[str]) -> Floats:
    """Named values go by name. Any that are left out or NaN, as aliased ones are, start at 0."""
    if isinstance(start, Mapping) or (
        isinstance(start, pd.Series) and start.index.inferred_type == "string"
    ):
        if strangers := [name for name in dict(start) if name not in names]:
            raise LinregError(
                f"start names {listed(strangers)}, but the coefficients are {listed(names)}."
            )
        start = [start.get(name, 0.0) for name in names]
    try:
        values = np.atleast_1d(np.asarray(start, dtype=float))
    except (TypeError, ValueError):
        raise LinregError(f"start must be numbers, one for each of {listed(names)}.") from None
    if values.shape != (len(names),):
        raise LinregError(
            f"start has {values.size} value(s), but needs a list of {len(names)}: one for each of "
            f"{listed(names)}."
        )
    return np.where(np.isnan(values), 0.0, values)


# The responses that a family accepts.


def check_response(family: Family, matrix: ModelMatrix) -> None:
    response, frame = matrix.design.response, matrix.frame
    assert response is not None
    if family.is_binomial:
        _require_two_outcomes(response, frame)
    else:
        require_numeric(
            response, "For two classes, use family='binomial'. For more, use multinom() or polr()."
        )
    outside, wanted = _outside_range(family, frame.y)
    if outside.any():
        row = outside.argmax()
        may_be_classes = family.is_binomial and not (frame.y % 1).any()
        hint = " For three classes or more, use multinom() or polr()." if may_be_classes else ""
        raise LinregError(
            f"For the {family.name} family with the {family.link.name} link, {response.label} must "
            f"be {wanted}, but row {frame.rows.index[row]} has {frame.y[row]:g}. Recode it, or "
            f"choose another family.{hint}"
        )


def require_positive_somewhere(family: Family, data: ModelData) -> None:
    if family.least_mean == 0 and not data.reduce(lambda m: int((m.counted().frame.y > 0).sum())):
        raise LinregError(
            f"The {family.link.name} link gives positive means, but no value of "
            f"{data.spec.formula.response} is positive. Change its sign, or choose another link."
        )


def fractional_counts(family: Family, frame: Frame) -> int:
    """The number of rows whose count is not whole, where the family needs it to be."""
    if family.loglik is None or not family.reaches_bounds:
        return 0
    trials = frame.weights if family.is_binomial else None
    counts = frame.y if trials is None else frame.y * trials
    fractions = counts[counts != np.rint(counts)]
    return int(np.count_nonzero(np.abs(fractions - np.rint(fractions)) > 1e-3))


def _require_two_outcomes(response: Variable, frame: Frame) -> None:
    if isinstance(response, Factor) and len(response.levels) != 2:
        raise LinregError(
            f"A binomial response needs two levels, but {response.label} has "
            f"{len(response.levels)}: {listed(map(repr, response.levels))}. Name the event, as in "
            f"I({response.label} == {response.levels[-1]!r}) ~ ... To model all the classes, use "
            "multinom(), or polr() if they have an order."
        )
    if frame.y.ndim > 1:
        raise LinregError(
            f"{response.label} must have two columns, the successes and the failures."
        )


def _outside_range(family: Family, y: Floats) -> tuple[Mask, str]:
    """The rows that are out of range, and the range in words."""
    if family.is_binomial:
        return (y < 0) | (y > 1), "between 0 and 1"
    if family.reaches_bounds:
        return y < 0, "zero or more"
    if family.bounds[0] < 0:  # its link limits the means, not the responses
        return np.zeros(0, bool), "a number"
    return y <= 0, "positive"
