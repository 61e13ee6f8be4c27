"""The weights and labels of each family of contrasts, as emmeans has them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np
from scipy import sparse

from linreg.arrays import Integers
from linreg.errors import LinregError, listed, one_of
from linreg.labels import level_label

USUAL_ADJUSTMENT = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "trt.vs.ctrl": "mvt",
    "trt.vs.ctrlk": "mvt",
    "dunnett": "mvt",
    "consec": "mvt",
    "poly": "none",
    "eff": "fdr",
}
DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")


@dataclass(frozen=True, eq=False)
class Contrasts:
    labels: list[str]
    weights: Any  # a sparse row for each contrast, and a column for each mean

    @property
    def sum_to_zero(self) -> bool:
        return bool((abs(self.weights.sum(axis=1)) <= 1e-8 * abs(self.weights).sum(axis=1)).all())


def contrast_method(method: Any) -> str | Mapping[Any, Any]:
    if isinstance(method, Mapping) and method:
        return method
    if not isinstance(method, str):
        raise LinregError(
            f"method must be one of {listed(map(repr, USUAL_ADJUSTMENT))}, or a dict of weights "
            "such as {'first - last': [1, 0, -1]}."
        )
    return one_of("method", method, USUAL_ADJUSTMENT)


def contrasts_of(method: Any, means: Sequence[str], ref: Any = None, sign: str = "-") -> Contrasts:
    """`means` are labels. `sign` stands between two of them, and is "/" for ratios."""
    count = len(means)
    if isinstance(method, Mapping):
        rows = [_own_weights(name, weights, means) for name, weights in method.items()]
        return Contrasts(list(map(level_label, method)), sparse.csr_array(np.array(rows)))
    names = [f"({mean})" if re.search(r"[-+*/]", mean) else mean for mean in means]
    if method == "poly":
        weights = _polynomials(count)
        return Contrasts(list(DEGREES[: len(weights)]), sparse.csr_array(weights))
    if method == "eff":
        weights = np.eye(count) - 1 / count
        return Contrasts([f"{name} effect" for name in names], sparse.csr_array(weights))
    first, second = _pairs(method, count, ref)
    identity = sparse.eye_array(count, format="csr")
    labels = [f"{names[i]} {sign} {names[j]}" for i, j in zip(first, second, strict=True)]
    return Contrasts(labels, identity[first] - identity[second])


def _pairs(method: str, count: int, ref: int | None) -> tuple[Integers, ...]:
    if method == "pairwise":
        return np.triu_indices(count, 1)
    if method == "revpairwise":
        return np.tril_indices(count, -1)
    each = np.arange(count)
    if method == "consec":
        return each[1:], each[:-1]
    control = ref if ref is not None else count - 1 if method == "trt.vs.ctrlk" else 0
    return np.delete(each, control), np.full(count - 1, control)


def _polynomials(count: int) -> Any:
    """The orthogonal polynomials on even steps, in the smallest whole numbers.

    Each is x times the last, less its projection on the last but one. Python's integers are exact.
    """
    x = 2 * np.arange(count, dtype=object) - (count - 1)
    rows = [0 * x + 1, x // gcd(*x) if count > 1 else x]
    while len(rows) < min(count, len(DEGREES) + 1):
        before, raised = rows[-2], x * rows[-1]
        row = raised * (before @ before) - before * (before @ raised)
        rows.append(row // gcd(*row))
    return np.array(rows[1:count], dtype=float).reshape(-1, count)


def _own_weights(name: Any, weights: Any, means: Sequence[str]) -> Any:
    try:
        row = np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        row = np.empty(0)
    if row.shape != (len(means),) or not np.isfinite(row).all():
        raise LinregError(
            f"The contrast {name!r} needs {len(means)} numbers, a weight for each of "
            f"{listed(means)}; got {weights!r}."
        )
    return row
