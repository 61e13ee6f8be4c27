"""The weights and labels of each family of contrasts, as emmeans has them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from linreg.arrays import Floats, Integers, norms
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
    note: str = ""

    @property
    def sum_to_zero(self) -> bool:
        return bool((abs(self.weights.sum(axis=1)) <= 1e-8 * abs(self.weights).sum(axis=1)).all())


@dataclass(frozen=True, eq=False)
class MeanLabels:
    """The names by which the means of one group are shown and asked for."""

    keys: pd.DataFrame  # a row for each mean

    @cached_property
    def levels(self) -> list[str]:
        return list(map(_spelt, self.keys.itertuples(index=False))) or ["overall"]

    @cached_property
    def shown(self) -> list[str]:
        """As in emmeans, levels that are all numbers have the predictor's name in front."""
        columns = []
        for name, key in self.keys.items():
            labels = list(map(level_label, key))
            prefix = "" if _as_numbers(labels) is None else name
            columns.append([f"{prefix}{label}" for label in labels])
        return list(map(" ".join, zip(*columns, strict=True))) or ["overall"]

    @cached_property
    def numbers(self) -> Floats | None:
        """The levels' values, if they are all finite numbers."""
        values = _as_numbers(self.levels)
        return values if values is not None and np.isfinite(values).all() else None

    def position(self, name: Any) -> int | None:
        """Of a level, a tuple of levels or a label as it is shown. The number 2 is also "02"."""
        return self._positions.get(_spelt(name))

    @cached_property
    def _positions(self) -> dict[str, int]:
        numbers = [] if self.numbers is None else list(map(level_label, self.numbers))
        spellings = (numbers, self.shown, self.levels)
        return {name: i for names in spellings for i, name in enumerate(names)}

    def aligned(self, given: Any, what: str, default: float) -> Floats:
        """A number for each mean. A dict or Series goes by label, and `default` fills its gaps."""
        count, values = len(self.levels), given
        if isinstance(given, Mapping | pd.Series):
            names = list(given.keys())
            places = list(map(self.position, names))
            if None not in places and len(set(places)) == len(places):
                found = dict(zip(places, (value for _, value in given.items()), strict=True))
                values = [found.get(i, default) for i in range(count)]
            elif isinstance(given, Mapping) or names != list(range(count)):
                raise LinregError(
                    f"{what} is labelled {listed(map(_spelt, names))}, but the means are "
                    f"{listed(self.levels, 20)}. Use each of those at most once, or give a list."
                )
        row = _as_numbers(values)
        if row is None or row.shape != (count,) or not np.isfinite(row).all():
            raise LinregError(
                f"{what} needs {count} numbers, one for each of {listed(self.shown)}; "
                f"got {given!r}."
            )
        return row


def _spelt(name: Any) -> str:
    return " ".join(map(level_label, name if isinstance(name, tuple) else [name]))


def _as_numbers(values: Any) -> Floats | None:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        return None


def contrast_method(method: Any) -> str | Mapping[Any, Any]:
    if isinstance(method, pd.DataFrame):  # as in R, a column is a contrast
        method = dict(method.items())
    if isinstance(method, Mapping) and method:
        return method
    if not isinstance(method, str):
        raise LinregError(
            f"method must be one of {listed(map(repr, USUAL_ADJUSTMENT))}, or a dict of weights "
            "such as {'first - last': [1, 0, -1]}."
        )
    return one_of("method", method, USUAL_ADJUSTMENT)


def contrasts_of(
    method: Any, means: MeanLabels, control: int | None = None, sign: str = "-", scores: Any = None
) -> Contrasts:
    """`sign` stands between two labels, and is "/" for ratios."""
    count = len(means.shown)
    if isinstance(method, Mapping):
        rows = [means.aligned(row, f"The contrast {name!r}", 0.0) for name, row in method.items()]
        return Contrasts(list(map(level_label, method)), sparse.csr_array(np.array(rows)))
    if method == "poly":
        return _trends(means, scores)
    names = [f"({mean})" if re.search(r"[-+*/]", mean) else mean for mean in means.shown]
    if method == "eff":
        weights = np.eye(count) - 1 / count
        return Contrasts([f"{name} effect" for name in names], sparse.csr_array(weights))
    first, second = _pairs(method, count, control)
    labels = [f"{names[i]} {sign} {names[j]}" for i, j in zip(first, second, strict=True)]
    return Contrasts(labels, differences(first, second, count))


def differences(first: Integers, second: Integers, count: int) -> Any:
    """A sparse row of weights for each of the `first` means less its `second`."""
    signs, starts = np.tile([1.0, -1.0], len(first)), 2 * np.arange(len(first) + 1)
    return sparse.csr_array((signs, np.c_[first, second].ravel(), starts), (len(first), count))


def _pairs(method: str, count: int, control: int | None) -> tuple[Integers, ...]:
    if method == "pairwise":
        return np.triu_indices(count, 1)
    if method == "revpairwise":
        return np.tril_indices(count, -1)
    each = np.arange(count)
    if method == "consec":
        return each[1:], each[:-1]
    if control is None:
        control = count - 1 if method == "trt.vs.ctrlk" else 0
    return np.delete(each, control), np.full(count - 1, control)


def _trends(means: MeanLabels, scores: Any) -> Contrasts:
    """Polynomials in the user's scores, or the levels' values, or else their positions."""
    values = means.numbers if scores is None else means.aligned(scores, "scores", np.nan)
    if values is None or len(values) < 2:
        values = np.arange(len(means.shown), dtype=float)
        note = (
            f"Trends take even steps in the order {listed(means.shown, 20)}. "
            "For another order or spacing, give scores=."
        )
    else:
        note = f"Trends are spaced by the values {listed(map(level_label, values), 20)}."
    if len(values) > 1 and not np.ptp(values):
        raise LinregError("The scores are all equal, so there is no trend. Give different ones.")
    weights = orthogonal_polynomials(values)
    return Contrasts(list(DEGREES[: len(weights)]), sparse.csr_array(weights), note)


def orthogonal_polynomials(scores: Floats) -> Floats:
    """A row for each degree, by the three-term recurrence in Python's exact integers.

    On even steps they are the smallest whole numbers, as in emmeans' "poly". On others they have
    length 1, as in its "opoly".
    """
    distinct, ranks = np.unique(scores, return_inverse=True)
    steps = np.diff(distinct)
    is_even = np.allclose(steps, steps[:1], rtol=1e-9, atol=0)
    whole = ranks if is_even else np.rint((scores - distinct[0]) / steps.sum() * 2.0**60)
    x = np.array(list(map(int, whole)), dtype=object)
    rows = [0 * x + 1]
    while len(rows) < min(len(distinct), len(DEGREES) + 1):
        row = x * rows[-1]
        for lower in rows[-2:]:
            row = row * (lower @ lower) - lower * (lower @ row)
        rows.append(row // gcd(*row))
    if is_even:
        return np.array(rows[1:], dtype=float).reshape(-1, len(x))
    weights = np.array([row / abs(row).max() for row in rows[1:]], dtype=float)
    return weights / norms(weights, axis=1)[:, None]
