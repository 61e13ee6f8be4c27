"""Read a family as R's users type it, such as `quasi(link = log, variance = "mu")`."""

from contextlib import suppress
from typing import Any

from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import Family, family_name, family_of
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Constant, Node

_ARGUMENTS = {"quasi": ["link", "variance"], "negative.binomial": ["theta", "link"]}
_BINOMIAL_LINKS = {"logistic": "logit", "logit": "logit", "probit": "probit"}


def family_as_typed(family: str, link: str | None) -> Family:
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
