"""Write one of formulaic's `Formula` objects as text, which is then read like any other.

Formula("y ~ a*b + {x**2} - 1")    becomes    y ~ a + b + I(x^2) + a:b - 1
"""

from typing import Any

from linreg.errors import LinregError
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Unary, quoted


def formula_text(formula: Any) -> str:
    if isinstance(formula, str):
        return formula
    if not type(formula).__module__.startswith("formulaic.formula"):
        raise LinregError(
            f"The formula comes first and is text, as in lm('y ~ x', data); "
            f"got a {type(formula).__name__}."
        )
    responses, terms = _terms(getattr(formula, "lhs", [])), _terms(getattr(formula, "rhs", formula))
    if len(responses) > 1:
        raise LinregError(
            "The formula has several responses. Fit them one at a time, or write "
            "cbind(successes, failures)."
        )
    right_side = " + ".join([term for term in terms if term != "1"] or ["1"])
    return f"{''.join(responses)} ~ {right_side}{'' if '1' in terms else ' - 1'}"


def _terms(side: Any) -> list[str]:
    if not all(hasattr(term, "factors") for term in side):
        raise LinregError("The formula has several parts, as in y ~ a | b. Join its terms with +.")
    return [":".join(map(_variable, term.factors)) for term in side]


def _variable(factor: Any) -> str:
    if factor.eval_method.value == "lookup":
        return quoted(factor.expr)
    node = parse_expression(factor.expr)
    return f"I({node})" if isinstance(node, Chain | Unary) else node.text
