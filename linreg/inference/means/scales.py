"""The way back from the linear predictor to the response: a link, or a transform such as log(y)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.design.variables import Numeric
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.values import is_column
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.families import GAUSSIAN, Family
from linreg.fitting.predictive import Predictive
from linreg.formula.syntax import Call, Chain, Constant, Group, Name, Node, Unary, quoted
from linreg.sources.source import Chunk

Function = Callable[[Floats], Floats]
Step = tuple[Function, Function]  # a monotone function's inverse, and the slope of that


@dataclass(frozen=True, eq=False)
class Scale:
    """The link is undone first, and then each of the steps."""

    name: str  # as in "the log scale"
    steps: tuple[Step, ...] = ()
    family: Family = GAUSSIAN  # for its link
    ratios: "Scale | None" = None  # what turns a difference into a ratio, if anything does
    response: str = ""  # the name of what it leads back to

    def inverse(self, value: Floats) -> Floats:
        return self._after_link(self.family.link.inverse(value))

    def slope(self, value: Floats) -> Floats:
        """Of the inverse, by the chain rule."""
        mean = self.family.link.inverse(value)
        value, total = mean, self.family.link.slope(value, mean)
        for inverse, slope in self.steps:
            value, total = inverse(value), total * slope(value)
        return total

    def band(self, value: Floats, margin: Floats) -> tuple[Floats, Floats]:
        ends = list(map(self._after_link, self.family.link.band(value, margin)))
        return np.minimum(*ends), np.maximum(*ends)

    def _after_link(self, value: Floats) -> Floats:
        for inverse, _ in self.steps:
            value = inverse(value)
        return value


def response_scale(fit: Fitted) -> Scale | None:
    """None if the predictor is the response's own mean, or if its transform cannot be undone."""
    link, transform = fit.family.link, transform_scale(fit)
    if link.name == "identity":
        return transform
    # A shift, as in I(y + 0.1), is left alone: a log link then still gives ratios.
    if transform is None or growth_rate(transform.slope) == 0:
        name = {"log": "ratio", "logit": "odds ratio"}.get(link.name)
        ratios = Scale(name, (_EXPONENTIAL,)) if name else None
        response = fit.ratio_name or str(fit.spec.formula.response)
        return Scale(link.name, (), fit.family, ratios, response)
    both = replace(transform, name=f"{link.name}({transform.name})", family=fit.family)
    return replace(both, ratios=_ratios(both))


def transform_scale(fit: Predictive) -> Scale | None:
    """From the formula's response back to its column, or from log(a / b) back to a / b."""
    response, scope, learned = fit.spec.formula.response, fit.spec.scope, fit.data.learned
    if response is None or isinstance(response, Name) or fit.family.is_binomial:
        return None
    if not isinstance(fit.design.response, Numeric):
        return None
    names = scope.columns_of((response,))
    is_single = len(names) == 1
    if is_single and not isinstance(learned.get((quoted(names[0]), 0), np.empty(0)), np.ndarray):
        return None  # a function of text or of times
    steps, inner = _undoing(response, fit)
    scale = Scale(response.text, tuple(steps))
    if not steps or (is_single and not isinstance(inner, Name)):
        return None
    if not is_single and growth_rate(scale.slope) == 0:
        return None  # (a + b) / 2 is a quantity of its own, and no transform of a + b
    ratios = _ratios(scale) if _EXPONENTIAL in steps else None
    return replace(scale, ratios=ratios, response=names[0] if is_single else inner.text)


def logarithm_rate(fit: Fitted) -> float | None:
    """The log of the base, for a response that is a logarithm of anything, as log10(y + 1) is."""
    response = fit.spec.formula.response
    if response is None or not isinstance(fit.design.response, Numeric):
        return None
    steps, _ = _undoing(response, fit, to_logarithm=True)
    return growth_rate(Scale("", tuple(steps)).slope) or None


def _ratios(scale: Scale) -> Scale | None:
    rate = growth_rate(scale.inverse)
    return Scale("ratio", (_affine(0, 1 / rate), _EXPONENTIAL)) if rate else None


def growth_rate(function: Function) -> float | None:
    """The r of a function that is a multiple of exp(r x), and None for any other."""
    with np.errstate(all="ignore"):
        first, second = np.diff(np.log(np.abs(function(np.arange(3.0)))))
    is_steady = np.isfinite(first) and np.isclose(first, second, rtol=1e-9, atol=0)
    return float(first) if is_steady else None


def _undoing(node: Node, fit: Predictive, to_logarithm: bool = False) -> tuple[list[Step], Node]:
    """The steps that peel the expression as far as they can, outermost first, and what is left."""
    scope = fit.spec.scope
    probe = Chunk({name: np.ones(1) for name in scope.columns_of((node,))}, pd.RangeIndex(1))
    evaluator = Evaluator(probe, scope, fit.data.learned)
    steps: list[Step] = []
    while not isinstance(node, Name) and not (to_logarithm and _EXPONENTIAL in steps):
        # Here the columns may be times or text, for which the probe's numbers cannot stand.
        opaque = to_logarithm or len(scope.columns_of((node,))) > 1
        values = [
            np.ones(1) if opaque and scope.columns_of((child,)) else evaluator.value(child)
            for child in node.children
        ]
        varying = [i for i, value in enumerate(values) if is_column(value)]
        peeled = _peeled(node, varying[0], values, evaluator) if len(varying) == 1 else None
        if peeled is None:
            break
        steps, node = steps + peeled, node.children[varying[0]]
    return steps, node


def _peeled(node: Node, place: int, values: list[Any], evaluator: Evaluator) -> list[Step] | None:
    """The steps that undo one operation, whose operand at `place` varies."""

    def at(number: float) -> Any:
        children = [*node.children[:place], Constant(number), *node.children[place + 1 :]]
        return evaluator.value(node.with_children(children))

    function = node.function.removeprefix("np.") if isinstance(node, Call) else ""
    operators = set(node.operators) if isinstance(node, Chain) else set()
    if isinstance(node, Group) or function == "I":
        return []
    if function in ("log", "log2", "log10"):
        return None if place else [_affine(0, at(np.e)), _EXPONENTIAL]
    if function == "scale":
        centre, divisor = map(np.squeeze, evaluator.learned[node.text, 0])
        return [_affine(-centre / divisor, 1 / divisor)]
    if isinstance(node, Chain) and place and node.operators[place - 1] == "/":
        return [_affine(0, at(1.0)), _power(-1)]
    if operators & {"+", "-", "*", "/"} or (isinstance(node, Unary) and node.operator in "+-"):
        return [_affine(at(0.0), at(1.0) - at(0.0))]
    if operators == {"^"} and not place:  # a whole power would hide the sign of the response
        return [_power(values[1])] if values[1] % 1 or values[1] == -1 else None
    return _FUNCTIONS.get(function)


# The steps are named functions, so that a table of means can be pickled.


def _affine(shift: float, factor: float) -> Step:
    return partial(_unscaled, shift, factor), partial(np.full_like, fill_value=1 / factor)


def _unscaled(shift: float, factor: float, value: Floats) -> Floats:
    return (value - shift) / factor


def _power(power: float) -> Step:
    return partial(_monomial, 1, 1 / power), partial(_monomial, 1 / power, 1 / power - 1)


def _monomial(factor: float, power: float, value: Floats) -> Floats:
    """An interval that passes zero ends at the edge of the response's range."""
    return factor * np.maximum(value, 0) ** power


def _sine(value: Floats) -> Floats:
    return np.sin(value.clip(-np.pi / 2, np.pi / 2))


def _logistic_density(value: Floats) -> Floats:
    return special.expit(value) * special.expit(-value)


_EXPONENTIAL: Step = (np.exp, np.exp)
_SINE: Step = (_sine, np.cos)
_FUNCTIONS: dict[str, list[Step]] = {
    "sqrt": [_power(0.5)],
    "log1p": [(np.expm1, np.exp)],
    "asin": [_SINE],
    "arcsin": [_SINE],
    "asinh": [(np.sinh, np.cosh)],
    "arcsinh": [(np.sinh, np.cosh)],
    "qlogis": [(special.expit, _logistic_density)],
}
