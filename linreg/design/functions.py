"""The functions that a formula can call. One that learns from the data takes `learn` first."""

from collections.abc import Callable
from functools import partial, reduce
from operator import attrgetter
from typing import Any

import numpy as np

from linreg.design import factors
from linreg.design.operators import sequence
from linreg.design.polynomials import poly
from linreg.design.splines import bs, ns
from linreg.design.summaries import Distribution, Learn, Moments
from linreg.design.values import (
    Value,
    aligned,
    coded,
    constants,
    is_categorical,
    is_column,
    missing_in,
    numbers,
    positions_in,
    shaped_like,
    vector,
)
from linreg.errors import LinregError, whole_number
from linreg.labels import level_label
from linreg.report.numbers import rounded
from linreg.sources.columns import Coded, Matrix, logical

Function = Callable[..., Value]

_AS_IN_NUMPY = "log2 log10 log1p exp expm1 sqrt abs sign floor trunc sin cos tan tanh"


def elementwise(ufunc: np.ufunc) -> Function:
    def apply(*arguments: Value) -> Value:
        if len(arguments) != ufunc.nin:  # one more would be written to
            raise LinregError(f"it takes {ufunc.nin} argument(s).")
        return shaped_like(ufunc(*aligned(*arguments)), arguments)

    return apply


def identity(x: Value) -> Value:
    return x


def log(x: Value, base: Value = None) -> Value:
    values = np.log(numbers(x))
    return shaped_like(values if base is None else values / np.log(numbers(base)), [x])


def round_(x: Value, digits: Value = 0) -> Value:
    values, digits = numbers(x), whole_number("digits", digits, least=-308)
    result = np.array(np.round(values, digits) if digits < 300 else values)
    near_tie = np.abs(np.abs(values) * np.float64(10) ** digits % 1 - 0.5) < 1e-3  # R's own rule
    ties, place = np.unique(values[near_tie], return_inverse=True)
    result[near_tie] = np.array([rounded(tie, digits) for tie in ties])[place]
    return shaped_like(result, [x])


def parallel(strict: np.ufunc, lenient: np.ufunc, *values: Value, na_rm: bool = False) -> Value:
    return shaped_like(reduce(lenient if na_rm else strict, aligned(*values)), values)


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    if any(isinstance(side, str) or is_categorical(side) for side in (yes, no)):
        sides = [coded(side) if is_column(side) else side for side in (yes, no)]
        own = [side.levels if isinstance(side, Coded) else (side,) for side in sides]
        levels = tuple({level_label(v): None for v in (*own[0], *own[1]) if v == v})
        codes = [positions_in(levels, [level_label(v) for v in some]) for some in own]
        yes, no = (
            s.spread(c, -1) if is_column(s) else c[0] for s, c in zip(sides, codes, strict=True)
        )
        chosen = np.nan_to_num(vector(ifelse(test, yes, no)), nan=-1)
        return Coded(chosen.astype(np.intp), levels, "factor")
    condition, *choices = aligned(test, yes, no)
    chosen = np.where(np.isnan(condition), np.nan, np.where(condition != 0, *choices))
    if chosen.ndim == 1 and all(isinstance(side, bool | Coded) for side in (yes, no)):
        return logical(chosen == 1, np.isnan(chosen))
    return shaped_like(chosen, (test, yes, no))


def combine(*values: Value) -> Value:
    if any(map(is_column, values)):
        raise LinregError("c() joins constants. To put columns side by side, use cbind().")
    return tuple(item for value in values for item in constants(value))


def cbind(names: list[str], *values: Value) -> Matrix:
    if not any(map(is_column, values)):
        raise LinregError("it needs a column.")
    parts = [np.atleast_1d(part) for part in aligned(*values)]
    n_rows = next(len(value) for value in values if is_column(value))
    matrix = np.column_stack([np.broadcast_to(p, (n_rows, *p.shape[1:])) for p in parts])
    pieces = zip(names, values, strict=True)
    suffixes = [s for name, v in pieces for s in (v.suffixes if isinstance(v, Matrix) else [name])]
    return Matrix(matrix, tuple(suffixes)) if any(suffixes) else Matrix.numbered(matrix)


def column_of(matrix: Value, which: Value) -> Value:
    if not isinstance(matrix, Matrix):
        raise LinregError("only a matrix has columns to pick.")
    named = {suffix: j for j, suffix in enumerate(matrix.suffixes)}
    picks = [named.get(j, -1) if isinstance(j, str) else int(j) - 1 for j in constants(which)]
    if not all(0 <= j < len(matrix.suffixes) for j in picks):
        raise LinregError(f"the matrix has columns 1 to {len(matrix.suffixes)}.")
    return Matrix(matrix.values[:, picks], tuple(matrix.suffixes[j] for j in picks))


def aggregate(statistic: Callable[[Moments], Any]) -> Function:
    """Missing values are always left out; R would make every row missing."""

    def apply(learn: Learn, x: Value, *, na_rm: bool = True) -> Value:
        if not is_column(x):
            return statistic(Moments.of(x))
        return learn(lambda: Moments.of(x), statistic)

    return apply


def quantile(
    learn: Learn, x: Value, probs: Value = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = True
) -> Value:
    wanted = numbers(constants(probs), "probs")
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise LinregError("probs must lie between 0 and 1.")
    return learn(
        lambda: Distribution.of(x), lambda d: shaped_like(d.quantiles(wanted).squeeze(), ())
    )


def median(learn: Learn, x: Value, *, na_rm: bool = True) -> Value:
    return quantile(learn, x, 0.5)


def scale(
    learn: Learn, x: Value, center: Value = True, scale: Value = True, *, ddof: int = 1
) -> Value:
    def conclude(columns: tuple[Moments, ...]) -> tuple[Any, Any]:
        means = [moments.mean for moments in columns] if center is True else numbers(center)
        means = np.broadcast_to(means, len(columns))
        spreads = np.sqrt([m.variance(mean, ddof) for m, mean in zip(columns, means, strict=True)])
        if scale is True and not spreads.all():
            raise LinregError("scale() cannot standardize a constant column. Drop the term.")
        return means, spreads if scale is True else numbers(scale or 1.0)

    values = numbers(x)
    shift, divisor = learn(lambda: tuple(map(Moments.of, np.atleast_2d(values.T))), conclude)
    return shaped_like((values - shift) / divisor, [x])


FUNCTIONS: dict[str, Function] = {
    "I": identity,
    "offset": identity,
    "[": column_of,
    "(by level)": factors.by_level,
    "c": combine,
    "cbind": cbind,
    "seq": sequence,
    "log": log,
    "round": round_,
    "ceiling": elementwise(np.ceil),
    **{name: elementwise(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{
        f"a{name}": elementwise(getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh")
    },
    "pmin": partial(parallel, np.minimum, np.fmin),
    "pmax": partial(parallel, np.maximum, np.fmax),
    "ifelse": ifelse,
    "is.na": lambda x: logical(missing_in(x)),
    "mean": aggregate(attrgetter("mean")),
    "sum": aggregate(lambda moments: moments.n * moments.mean),
    "var": aggregate(Moments.variance),
    "sd": aggregate(lambda moments: np.sqrt(moments.variance())),
    "min": aggregate(attrgetter("least")),
    "max": aggregate(attrgetter("most")),
    "range": aggregate(attrgetter("least", "most")),
    "median": median,
    "quantile": quantile,
    "scale": scale,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cut": factors.cut,
    "factor": factors.factor,
    "as.factor": factors.factor,
    "ordered": factors.ordered,
    "as.ordered": factors.ordered,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "as.numeric": factors.as_numeric,
    "as.integer": lambda learn, x: FUNCTIONS["trunc"](factors.as_numeric(learn, x)),
    "as.character": factors.as_character,
    "C": factors.with_contrast,
    "Treatment": factors.treatment,
    "Sum": lambda: "sum",
    "Helmert": lambda: "helmert",
    "Poly": lambda: "poly",
    "center": lambda learn, x: scale(learn, x, scale=False),
    "standardize": lambda learn, x, *, ddof=0: scale(learn, x, ddof=ddof),
    "np.where": ifelse,
    "np.round": round_,
    "np.clip": lambda x, a_min, a_max: shaped_like(np.clip(*aligned(x, a_min, a_max)), [x]),
    "np.std": aggregate(lambda moments: np.sqrt(moments.variance(lost=0))),
}
FUNCTIONS |= {f"np.{name}": FUNCTIONS[name] for name in ("mean", "median", "min", "max", "sum")}

# These names always mean the function above. The others give way to the caller's own.
_RESERVED = (
    "I offset log log2 log10 log1p exp sqrt abs sin cos round floor ceiling pmin pmax ifelse c "
    "cbind mean sd median min max factor as.factor as.numeric relevel cut scale poly bs ns C"
)
RESERVED = frozenset(_RESERVED.split())


def built_in(name: str) -> Function | None:
    package, _, bare = name.rpartition("::")
    if package not in ("", "base", "stats", "splines"):
        return None
    module, _, attribute = bare.partition(".")
    if module in ("np", "numpy"):
        ufunc = vars(np).get(attribute)
        if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and ufunc.signature is None:
            return elementwise(ufunc)
        return FUNCTIONS.get(f"np.{attribute}")
    return FUNCTIONS.get(bare)
