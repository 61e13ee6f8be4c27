"""`Error(subject / time)`, the special term of `aov` and `manova`."""

from dataclasses import dataclass

from linreg.errors import LinregError
from linreg.formula.algebra import RightSide, right_side_of
from linreg.formula.dialect import Dialect, FormulaPart
from linreg.formula.formula import Formula
from linreg.formula.syntax import NULL, Call, Node, names_in

_ONE_TERM = (
    "A formula takes one Error() term, with one argument: y ~ a * b + Error(subject / a), "
    "or Error(rows + columns) for groups that cross."
)


@dataclass(frozen=True)
class ErrorPart(FormulaPart):
    """It names no groupings: the data tell which variables are groups, and which are slopes."""

    strata: Node = NULL

    @property
    def variables(self) -> dict[str, Node]:
        return right_side_of(self.strata).variables

    @property
    def outside_dot(self) -> list[str]:
        """The subjects or blocks that it begins with are no predictor."""
        return names_in(self.strata)[:1]


def _read_error(call: Call) -> list[FormulaPart]:
    if len(call.children) != 1:
        raise LinregError(_ONE_TERM)
    return [ErrorPart("Error", strata=call.children[0])]


AOV = Dialect(specials={"Error": _read_error})


def error_terms(formula: Formula) -> RightSide:
    """The terms within `Error()`, which divide the rows into strata."""
    if len(formula.specials) > 1:
        raise LinregError(_ONE_TERM)
    return right_side_of(formula.specials[0].children[0])
