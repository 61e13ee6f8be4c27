"""How a factor's levels become columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.polynomials import equally_spaced
from linreg.design.values import positions_in
from linreg.errors import LinregError, listed, one_of
from linreg.labels import level_label

SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS")
MAX_POLYNOMIAL_LEVELS = 95  # as in R


@dataclass(frozen=True)
class Contrast:
    """A scheme, or the user's own matrix with a row for each level."""

    scheme: str
    reference: Any = None
    rows: tuple[tuple[float, ...], ...] = ()
    row_names: tuple[Any, ...] = ()
    column_names: tuple[str, ...] = ()

    def suffixes(self, name: str, levels: tuple[Any, ...]) -> tuple[str, ...]:
        """What R adds to the factor's name for each column."""
        if self.scheme == "matrix":
            if len(self.rows) != len(levels):
                raise LinregError(
                    f"The contrast matrix of {name} has {len(self.rows)} rows. It needs one for "
                    f"each of the {len(levels)} levels {listed(map(level_label, levels))}."
                )
            return self.column_names[: len(levels) - 1]
        if self.scheme in ("treatment", "SAS"):
            baseline = self._baseline(name, levels)
            return tuple(level_label(level) for i, level in enumerate(levels) if i != baseline)
        if self.scheme != "poly":
            return tuple(map(str, range(1, len(levels))))
        if len(levels) > MAX_POLYNOMIAL_LEVELS:
            raise LinregError(
                f"{name} has {len(levels)} levels, too many for polynomial contrasts. "
                f"Pass contrasts={{{name!r}: 'treatment'}}."
            )
        return (".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels))))[: len(levels) - 1]

    def matrix(self, name: str, levels: tuple[Any, ...]) -> Floats:
        k = len(levels)
        match self.scheme:
            case "sum":
                return np.vstack([np.eye(k - 1), -np.ones(k - 1)])
            case "helmert":
                return np.diag(np.arange(1.0, k), -1)[:, :-1] - np.tri(k - 1, k).T
            case "poly":
                return equally_spaced(k)
            case "matrix":
                order = positions_in(self.row_names, levels)
                return np.array(self.rows)[order if (order >= 0).all() else slice(None), : k - 1]
        return np.delete(np.eye(k), self._baseline(name, levels), axis=1)

    def _baseline(self, name: str, levels: tuple[Any, ...]) -> int:
        if self.reference is None:
            return len(levels) - 1 if self.scheme == "SAS" else 0
        if (place := int(positions_in(levels, [self.reference])[0])) >= 0:
            return place
        if self.reference in range(-len(levels), len(levels)):  # patsy also takes a position
            return int(self.reference) % len(levels)
        raise LinregError(
            f"The reference {self.reference!r} is not a level of {name}. "
            f"Its levels are {listed(map(level_label, levels))}."
        )


def contrast_from(given: Any) -> Contrast:
    if isinstance(given, Contrast):
        return given
    if isinstance(given, str):
        return Contrast(one_of("A contrast", given.removeprefix("contr."), SCHEMES))
    try:
        table = pd.DataFrame(given).astype(float)
    except (TypeError, ValueError):
        table = pd.DataFrame()
    if table.empty or not np.isfinite(table.to_numpy()).all():
        raise LinregError(
            f"A contrast is one of {listed(map(repr, SCHEMES))}, or a numeric matrix."
        )
    numbered = isinstance(table.columns, pd.RangeIndex)
    return Contrast(
        "matrix",
        rows=tuple(map(tuple, table.to_numpy().tolist())),
        row_names=() if isinstance(table.index, pd.RangeIndex) else tuple(table.index),
        column_names=tuple(map(str, table.columns + 1 if numbered else table.columns)),
    )
