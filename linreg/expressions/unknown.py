"""What to say of a function that a formula cannot find.

Advice is given only where following it fits the model that was meant.
"""

from linreg.errors import LinregError, suggestion
from linreg.kind_table import SYNTAX, refusal_of
from linreg.sources.misread.headers import needing_backticks
from linreg.sources.source import Source


def _by_function(table: dict[str, str]) -> dict[str, str]:
    return {name: text for text, names in table.items() for name in names.split()}


_ACROSS_ROWS = ("rank", "cumsum", "cumprod", "cummax", "cummin", "ntile", "qcut")
# The nearest spelling would mislead: logit is not log, and fixest's i is not I.
_INSTEAD = _by_function(
    {
        "Write qlogis(p).": "logit",
        "Write plogis(x).": "expit invlogit inv.logit ilogit logistic sigmoid",
        "Write qnorm(p).": "probit",
        "Write log(x).": "ln",
        "Write I(x^2).": "square sq",
        "Write sd(x).": "std",
        "Write scale(x).": "zscore",
        "Write factor(x).": "i as.category Categorical",
        "A natural cubic spline is ns(x, knots=, Boundary.knots=).": "rcs",
        "Leave it out, and use fit.robust(cluster=).": "cluster",
        "Leave it out, and pass weights=.": "weight weights",
        "Its value depends on the other rows.": " ".join(_ACROSS_ROWS),
    }
)


def unknown_function(name: str, source: Source) -> LinregError:
    bare, backticks = name.rpartition("::")[2], needing_backticks(name, source)
    method = bare.rpartition(".")[2]
    if (syntax := method if method in ("shift", "diff") else bare) in SYNTAX:
        return refusal_of(syntax, f"{name}()", backticks)
    return LinregError(
        f"A formula cannot call {name}(): it is not built in, a NumPy ufunc such as np.log, or "
        f"a function of your own.{backticks or _instead_of(bare)}"
    )


def _instead_of(function: str) -> str:
    from linreg.expressions.functions.catalogue import FUNCTIONS

    owner, _, bare = function.rpartition(".")
    if advice := _INSTEAD.get(function):
        return f" {advice}"
    if owner in ("", "as", "is", "contr"):
        return suggestion(function, FUNCTIONS)
    if bare in _ACROSS_ROWS:
        return f" {_INSTEAD[bare]}"
    if bare in FUNCTIONS:
        return f" Methods and modules are out of its reach: write {bare}(...)."
    return " Methods and modules are out of its reach: import it by name, or wrap it in a function."
