"""How a factor's levels become columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh_tridiagonal

from linreg.arrays import Floats
from linreg.errors import LinregError, listed, one_of, suggestion, whole_number
from linreg.expressions.values import Function, Value, is_column, positions_in
from linreg.formula.formula import Formula
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Name
from linreg.labels import level_label

SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS", "diff")
MAX_POLYNOMIAL_LEVELS = 95  # as in R


@dataclass(frozen=True)
class Contrast:
    """A scheme, or the user's own matrix with a row for each level."""

    scheme: str
    reference: Any = None  # the baseline, as a level
    base: int | None = None  # or as a position from 1
    numbered: bool = False  # the columns are named by position, not by level
    rows: tuple[tuple[float, ...], ...] = ()
    row_names: tuple[Any, ...] = ()
    column_names: tuple[str, ...] = ()
    how_many: int | None = None  # of its columns to keep. With this, an empty scheme is the usual
    argument: Any = None  # the first of contr.sum(...) and its kin, which the levels give a meaning

    def settled(self, name: str, levels: tuple[Any, ...], usual: str) -> "Contrast":
        """Once the levels are known, the first few columns of a scheme are a matrix."""
        whole = replace(self._with_argument(name, levels), argument=None, how_many=None)
        whole = replace(whole, scheme=self.scheme or usual)
        if self.how_many is None:
            return whole
        names = whole.suffixes(name, levels)[: self.how_many]
        rows = whole.matrix(name, levels)[:, : self.how_many].tolist()
        return Contrast("matrix", rows=tuple(map(tuple, rows)), column_names=names)

    def _with_argument(self, name: str, levels: tuple[Any, ...]) -> "Contrast":
        """R's argument is the levels or their count. formulaic's contr.treatment takes a level."""
        if (given := self.argument) is None:
            return self
        places = positions_in(levels, given if isinstance(given, tuple) else [given])
        is_treatment, is_number = self.scheme == "treatment", isinstance(given, float)
        if isinstance(given, tuple):
            if places[places >= 0].tolist() == list(range(len(levels))):
                return self
        elif is_number and (given == len(levels) or (given > len(levels) and places[0] < 0)):
            return replace(self, numbered=is_treatment)  # some levels may be out of use
        elif is_treatment and places[0] >= 0 and self.base is None and self.reference is None:
            return replace(self, reference=levels[places[0]])
        options = "or the one that is the baseline" if is_treatment else "or nothing"
        raise LinregError(
            f"In {name}: contr.{self.scheme} takes the number of levels, all of them in order, "
            f"{options}; got {given!r}. The levels are {listed(map(level_label, levels))}. To put "
            "them in another order, use factor(x, levels=c(...))."
        )

    def suffixes(self, name: str, levels: tuple[Any, ...]) -> tuple[str, ...]:
        """What R adds to the factor's name for each column."""
        if self.scheme == "matrix":
            if len(self.rows) != len(levels):
                raise LinregError(
                    f"The contrast matrix of {name} has {len(self.rows)} rows. It needs one for "
                    f"each of the {len(levels)} levels {listed(map(level_label, levels))}."
                )
            return self.column_names
        if self.scheme in ("treatment", "SAS"):
            names = list(map(level_label, range(1, len(levels) + 1) if self.numbered else levels))
            del names[self.baseline(name, levels)]
            return tuple(names)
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
            case "sum" | "helmert" | "diff":
                from formulaic.transforms.contrasts import ContrastsRegistry

                scheme = getattr(ContrastsRegistry, self.scheme)()
                return scheme.get_coding_matrix(range(k)).to_numpy()
            case "poly":
                return _equally_spaced(k)
            case "matrix":
                order = positions_in(self.row_names, levels)
                return np.array(self.rows)[order if (order >= 0).all() else slice(None)]
        return np.delete(np.eye(k), self.baseline(name, levels), axis=1)

    def baseline(self, name: str, levels: tuple[Any, ...]) -> int:
        if self.base is not None:
            if self.base > len(levels):
                raise LinregError(f"base is {self.base}, but {name} has {len(levels)} levels.")
            return self.base - 1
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


def by_scheme(scheme: str) -> Function:
    """R's `contr.sum(3)` and patsy's `Sum()`."""
    return lambda n=None: Contrast(scheme, argument=_constant(n))


def treatment(n: Value = None, base: Value = None) -> Contrast:
    """R's `contr.treatment`, where `base` is a position. As text it is a level, as in formulaic."""
    if base is None or isinstance(base, str):
        return Contrast("treatment", reference=base, argument=_constant(n))
    return Contrast("treatment", base=whole_number("base", base), argument=_constant(n))


def _constant(value: Value) -> Value:
    """The factor itself, as in contr.sum(g), says nothing new."""
    return None if is_column(value) else value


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
    if np.ndim(given) == 1:
        table = _completed(table)
    numbered = isinstance(table.columns, pd.RangeIndex)
    return Contrast(
        "matrix",
        rows=tuple(map(tuple, table.to_numpy().tolist())),
        row_names=() if isinstance(table.index, pd.RangeIndex) else tuple(table.index),
        column_names=tuple(map(str, table.columns + 1 if numbered else table.columns)),
    )


def contrasts_by_label(given: Any, formula: Formula) -> dict[str, Contrast]:
    """The `contrasts=` argument, under the labels of the formula's variables."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise LinregError(f"contrasts must be a dict, such as {{'g': 'sum'}}; got {given!r}.")
    contrasts = {}
    for name, contrast in given.items():
        label = Name(str(name)).text
        if label not in formula.variables and "(" in label:
            label = parse_expression(str(name)).text
        if label not in formula.all_predictors:
            if any(label in part.variables for part in formula.parts):
                continue  # groups are the same under any coding
            raise LinregError(
                f"contrasts names {name!r}, which is not a variable of the formula."
                + suggestion(str(name), formula.predictors)
            )
        contrasts[label] = contrast_from(contrast)
    return contrasts


def _completed(table: pd.DataFrame) -> pd.DataFrame:
    """R adds to a lone vector the contrasts that are orthogonal to it."""
    known = np.column_stack([np.ones(len(table)), table])
    others = np.linalg.qr(known, mode="complete").Q[:, 2:]
    return pd.DataFrame(np.column_stack([table, others]), table.index)


def _equally_spaced(n_points: int) -> Floats:
    """The orthonormal polynomials of degree 1 and up over 1..n, whose recurrence is known.

    formulaic's lose their digits as the levels grow: at 50 levels only three are right.
    """
    k = np.arange(1, n_points)
    scales = k / 2 * np.sqrt((n_points**2 - k**2) / (4 * k**2 - 1))
    vectors = eigh_tridiagonal(np.zeros(n_points), scales)[1]
    return (vectors[1:] * np.sign(vectors[0])).T
