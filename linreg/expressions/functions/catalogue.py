"""The names that a formula can call. A function that learns from the data takes `learn` first."""

from functools import partial
from operator import attrgetter

import numpy as np
from scipy import special

from linreg.errors import LinregError, suggestion
from linreg.expressions import contrasts
from linreg.expressions.functions import dates, factors, rowwise, shapes, statistics
from linreg.expressions.functions.intervals import cut
from linreg.expressions.functions.operators import sequence
from linreg.expressions.functions.polynomials import poly
from linreg.expressions.functions.rowwise import elementwise
from linreg.expressions.functions.splines import bs, cubic_spline, ns
from linreg.expressions.functions.statistics import aggregate
from linreg.expressions.learning import Moments
from linreg.expressions.values import Function, as_text
from linreg.kind_table import SYNTAX, refusal_of

_IN_TIME = {"lead": "shift(-1)", "diff": "diff()"}
_IN_TIME |= dict.fromkeys(("lag", "shift", "L", "l"), "shift(1)")
_AS_IN_NUMPY = "log2 log10 log1p exp expm1 sqrt abs sign floor trunc sin cos tan sinh cosh tanh"
_INVERTED = "sin cos tan tan2 sinh cosh tanh"

_UFUNCS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERTED.split()},
    "ceiling": np.ceil,
    "pow": np.power,
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "lgamma": special.gammaln,
}

FUNCTIONS: dict[str, Function] = {
    # Of each row
    **{name: elementwise(ufunc) for name, ufunc in _UFUNCS.items()},
    "I": rowwise.identity,
    "offset": rowwise.identity,
    "log": rowwise.log,
    "round": rowwise.round_,
    "signif": rowwise.signif,
    "pmin": partial(rowwise.parallel, np.minimum, np.fmin),
    "pmax": partial(rowwise.parallel, np.maximum, np.fmax),
    "ifelse": rowwise.ifelse,
    "xor": rowwise.xor,
    "is.na": rowwise.is_missing,
    # Vectors and matrices
    "c": shapes.combine,
    "seq": sequence,
    "cbind": shapes.cbind,
    "[": shapes.columns_of,
    # Of the training rows
    "mean": aggregate(attrgetter("mean"), is_location=True),
    "sum": aggregate(lambda moments: moments.n * moments.mean),
    "var": aggregate(Moments.variance),
    "sd": aggregate(lambda moments: np.sqrt(moments.variance())),
    "min": aggregate(attrgetter("least"), is_location=True),
    "max": aggregate(attrgetter("most"), is_location=True),
    "range": aggregate(attrgetter("least", "most"), is_location=True),
    "median": statistics.median,
    "quantile": statistics.quantile,
    "scale": statistics.scale,
    "poly": poly,
    "polym": poly,
    "bs": bs,
    "ns": ns,
    "cut": cut,
    # Factors
    "factor": factors.factor,
    "as.factor": factors.factor,
    "droplevels": factors.drop_levels,
    "ordered": factors.ordered,
    "as.ordered": factors.ordered,
    "relevel": factors.relevel,
    "lump": factors.lump,
    "interaction": factors.interaction,
    "paste": factors.paste,
    "paste0": partial(factors.paste, sep=""),
    "(by level)": factors.by_level,
    "C": factors.with_contrast,
    "contr.treatment": contrasts.treatment,
    **{f"contr.{name}": contrasts.by_scheme(name) for name in ("sum", "helmert", "poly", "SAS")},
    # Conversions
    "as.numeric": shapes.as_numeric,
    "as.double": shapes.as_numeric,
    "unclass": shapes.unclass,
    "as.integer": shapes.as_integer,
    "as.logical": shapes.as_logical,
    "as.character": lambda x: as_text(x),
    "as.Date": dates.as_date,
    "difftime": dates.difftime,
    "as.vector": rowwise.identity,
    "as.matrix": rowwise.identity,
    # patsy's
    "Treatment": factors.treatment_by_level,
    **{name: contrasts.by_scheme(name.lower()) for name in ("Sum", "Helmert", "Poly", "Diff")},
    "cr": partial(cubic_spline, False),
    "cc": partial(cubic_spline, True),
    "center": statistics.center,
    "standardize": statistics.standardize,
    # NumPy's, other than its ufuncs
    "np.where": rowwise.ifelse,
    "np.round": rowwise.round_,
    "np.clip": rowwise.clip,
    "np.var": statistics.numpy_variance,
    "np.std": statistics.numpy_deviation,
    "np.percentile": statistics.percentile,
}
FUNCTIONS |= {f"np.{f}": FUNCTIONS[f] for f in ("mean", "median", "quantile", "min", "max", "sum")}

# These names always mean the function above. The others give way to the caller's own.
_RESERVED = (
    "I offset log log2 log10 log1p exp sqrt abs sin cos round floor ceiling pmin pmax ifelse c "
    "cbind mean sd median min max factor as.factor as.numeric relevel cut scale poly bs ns C"
)
RESERVED = frozenset(_RESERVED.split())

_ACROSS_ROWS = ("rank", "cumsum", "cumprod", "cummax", "cummin", "ntile", "qcut")
# The nearest spelling would mislead: logit is not log, and fixest's i is not I.
_INSTEAD = {
    "logit": "Write qlogis(p).",
    "probit": "Write qnorm(p).",
    "ln": "Write log(x).",
    "std": "Write sd(x), or scale(x) to standardize.",
    "zscore": "Write scale(x).",
    "rcs": "A natural cubic spline is ns(x, knots=, Boundary.knots=).",
    "cluster": "Leave it out, and use fit.robust(cluster=).",
    "i": "It belongs in feols(). For one variable, write factor(x).",
    **dict.fromkeys(("as.category", "Categorical"), "Write factor(x)."),
    **dict.fromkeys(("expit", "invlogit", "inv.logit", "ilogit"), "Write plogis(x)."),
    **dict.fromkeys(("logistic", "sigmoid"), "Write plogis(x)."),
    **dict.fromkeys(("square", "sq"), "Write I(x^2)."),
    **dict.fromkeys(("weight", "weights"), "Leave it out, and pass weights=."),
}


def built_in(name: str) -> Function | None:
    package, _, bare = name.rpartition("::")
    if package not in ("", "base", "stats", "splines"):
        return None
    module, _, attribute = bare.partition(".")
    if module not in ("np", "numpy"):
        return FUNCTIONS.get(bare)
    ufunc = vars(np).get(attribute)
    if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and ufunc.signature is None:
        return elementwise(ufunc)
    return FUNCTIONS.get(f"np.{attribute}")


def unknown_function(name: str, remark: str) -> LinregError:
    """Advice is given only where following it fits the model that was meant."""
    qualified = name.rpartition("::")[2]
    owner, _, bare = qualified.rpartition(".")
    if qualified in SYNTAX:
        return refusal_of(qualified, f"{name}()", remark)
    if qualified == "Pair":
        return LinregError("For a paired t-test, write t_test('I(a - b) ~ 1', data).")
    if method := _IN_TIME.get(bare if bare in ("shift", "diff") else qualified):
        return LinregError(
            f"{name}() is for lags and differences in time, and a formula does not know the order "
            "of the rows or their units. Make the column with pandas: "
            f"d['x1'] = d.sort_values('year').groupby('firm')['x'].{method}. "
            f"That needs a row for every period; for one series, leave out groupby.{remark}"
        )
    if bare in _ACROSS_ROWS:
        advice = " Its value depends on the other rows."
    elif qualified in _INSTEAD:
        advice = f" {_INSTEAD[qualified]}"
    elif owner in ("", "as", "is", "contr"):
        advice = suggestion(qualified, FUNCTIONS)
    elif bare in FUNCTIONS:
        advice = f" Methods and modules are out of its reach: write {bare}(...)."
    else:
        advice = " Methods and modules are out of its reach: import it by name, or wrap it."
    return LinregError(
        f"A formula cannot call {name}(): it is not built in, a NumPy ufunc such as np.log, or "
        f"a function of your own.{remark or advice}"
    )
