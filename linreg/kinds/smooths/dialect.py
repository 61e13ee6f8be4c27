"""The terms of `gam`'s formulas. `s(x)` chooses its smoothness, and `s(x, 4)` is given it."""

from linreg.design.specification import Specification
from linreg.errors import LinregError, one_of, whole_number
from linreg.expressions.learning import Learn
from linreg.expressions.values import Value, is_categorical, is_column
from linreg.formula.dialect import Dialect
from linreg.formula.syntax import Call, walk
from linreg.kinds.smooths.automatic.smooths import MIN_K, SmoothArguments, SmoothBasis
from linreg.kinds.smooths.fixed.terms import fixed_spline, lo
from linreg.sources.columns import Coded

SMOOTHERS = ("s", "lo")


def s(
    learn: Learn,
    x: Value,
    df: Value = None,
    *others: Value,
    k: float = -1,
    bs: str = "tp",
    by: Value = None,
    fx: bool = False,
) -> Value:
    if is_column(df) or any(map(is_column, others)):
        raise LinregError(
            "linreg has no smooth of two variables by s(). Write s(x) + s(z), s(x, by = z), or "
            "lo(x, z) for a surface. A random slope is s(g, by = x, bs = 're')."
        )
    if df is not None:
        if (k, bs, fx) != (-1, "tp", False) or by is not None or others:
            raise LinregError("a term that is given its df takes nothing else. Leave out the df.")
        return fixed_spline(learn, x, df)
    known = learn(lambda: _checked(x, by, k, bs, fx), lambda arguments: arguments)
    if isinstance(known, SmoothArguments):
        return known.placeholder()
    return SmoothBasis.of(known, learn(tuple, tuple)).columns(x, by)


def _checked(x: Value, by: Value, k: float, bs: str, fx: bool) -> SmoothArguments:
    bs = one_of("bs", bs, [*MIN_K, "re"])
    if not is_column(x) or not (by is None or is_column(by)):
        raise LinregError("its variable, and by, must be columns of the data.")
    if bs != "re" and is_categorical(x):
        raise LinregError(
            "a factor cannot be smoothed, and its argument is one. Enter it with no s(), or with "
            "bs = 're' as a random effect. For a curve in each level, write g + s(x, by = g)."
        )
    if bs == "re" and not isinstance(x, Coded):
        raise LinregError(
            "a random effect needs a factor, and its argument is a number. If the numbers name "
            "groups, write factor() around them."
        )
    size = 10 if k == -1 else whole_number("k", k, least=MIN_K.get(bs, 1))
    return SmoothArguments(x, by, size, bs, bool(fx))


def tensor_product(*variables: Value, **options: Value) -> Value:
    raise LinregError(
        "linreg has no tensor products. Write s(x) + s(z), s(x, by = z), or lo(x, z) for a surface."
    )


GAM = Dialect(functions={"s": s, "lo": lo, **dict.fromkeys(("te", "ti", "t2"), tensor_product)})


def smoother_calls(spec: Specification) -> list[Call]:
    """Each must be a term by itself."""
    formula, found = spec.formula, []
    for label, root in formula.all_variables.items():
        for node in walk(root):
            if isinstance(node, Call) and node.function.rpartition("::")[2] in SMOOTHERS:
                terms = [term for term in formula.terms if label in term]
                if node is not root or root == formula.response or any(t[1:] for t in terms):
                    raise LinregError(
                        f"{node} must be a term by itself. For a curve in each level of a "
                        "factor, write g + s(x, by = g)."
                    )
                found += [node] if terms else []
    return found


def has_fixed_smoothness(call: Call, spec: Specification) -> bool:
    """As `lo(x)`, `s(x, 4)` and `s(x, df = 4)` have, but not `s(x, z)`."""
    pairs = list(zip(call.keywords, call.children, strict=True))
    unnamed = [node for keyword, node in pairs if keyword is None]
    named = [node for keyword, node in pairs if keyword in ("df", "d")]
    df = (*named, *(unnamed if "x" in call.keywords else unnamed[1:]))
    return call.function.endswith("lo") or (bool(df) and not spec.scope.columns_of(df))
