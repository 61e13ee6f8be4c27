"""How coarsely a variable was stored. In float32, `total = a + b` holds to only seven digits.

The rank rule needs this to tell an exact dependency among columns from a real, small difference.
A rounding is a relative error, and zero stands for that of any double.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import blas

from linreg.arrays import Array, Floats, last_digit
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.scope import Scope
from linreg.expressions.values import numbers
from linreg.formula.syntax import Call, Name, Node, fold
from linreg.solve.least_squares import ARITHMETIC_NOISE, STORAGE_NOISE
from linreg.sources.columns import Coded, Column, Matrix
from linreg.sources.source import Chunk

# Half precision has no digits to spare for a margin.
NOISE_BY_TYPE = {"e": 2.0**-11, "f": 2.0**-22}
SAMPLE_ROWS = 1000
MAX_WRITTEN_ROUNDING = 2e-6  # over a column's spread; R sees no dependency through more

Rounding = tuple[float, ...]  # of each column of a variable; empty if all are zero
Origins = frozenset[tuple[str, int]]  # stored columns, each by its name and its place in a matrix


def stored_rounding(column: Column) -> Rounding:
    """Of a variable that is a column of the data, or a matrix of the user's."""
    if isinstance(column, Matrix):
        found = NOISE_BY_TYPE["f"] * _were_float32(column.values)
        return tuple(found.tolist()) if found.any() else ()
    if not (isinstance(column, np.ndarray) and (noise := NOISE_BY_TYPE.get(column.dtype.char))):
        return ()
    return () if _is_exact(_sample(column)) and _is_exact(column) else (noise,)


def derived_rounding(
    node: Node,
    result: Column,
    scope: Scope,
    inputs: Mapping[str, Column],
    over_spread: Callable[[Column], Floats],
) -> Rounding:
    """A transform roughly keeps the ratio of rounding to spread that its `inputs` have.

    So centring a column with a large mean makes its rounding large beside what is left. Of
    several sources the finest counts, since one that is almost constant may add no spread at all.
    """
    ratios = {name: over_spread(column).tolist() for name, column in inputs.items()}
    if not any(map(any, ratios.values())):
        return ()
    spreads = _relative_spreads(_sampled_columns(result))
    origins = origins_of(node, len(spreads), scope, lambda name: inputs.get(name.key))
    finest = np.array([min((ratios[name][j] for name, j in own), default=0.0) for own in origins])
    found = finest * (spreads.max() if len(set(origins)) == 1 else spreads)  # as in a spline
    return tuple(found.tolist()) if found.any() else ()


def origins_of(
    root: Node, width: int, scope: Scope, stored: Callable[[Name], Column | None]
) -> list[Origins]:
    """For each of a variable's columns, the stored columns that it is made from.

    `cbind` puts columns side by side, and `X[, 2:4]` picks some. Any other call is taken to work
    column by column, as `scale(X)` does, if the widths allow. If not, each is made from all.
    """
    return _columnwise([fold(root, partial(_origins, scope, stored))], width)


def _origins(
    scope: Scope, stored: Callable[[Name], Column | None], node: Node, parts: list[list[Origins]]
) -> list[Origins]:
    if isinstance(node, Name) and node.key in scope.derived:
        return fold(scope.derived[node.key], partial(_origins, scope, stored))
    if isinstance(node, Name) and node.key not in scope.constants:
        width = len(getattr(stored(node), "suffixes", [""]))
        return [frozenset([(node.key, j)]) for j in range(width)]
    if isinstance(node, Call) and scope.reads_a_fit(node):
        return [frozenset([(node.text, 0)])]
    if isinstance(node, Call) and node.function == "cbind":
        return [own for part in parts for own in part]
    if isinstance(node, Call) and node.function == "[":
        matrix = stored(name) if isinstance(name := node.children[0], Name) else None
        if not (isinstance(name, Name) and isinstance(matrix, Matrix)) or any(parts[1]):
            return _columnwise(parts, 1)
        # The subscript itself says which it picks, if it is given each column's place as a row.
        places = Matrix(np.arange(len(parts[0]), dtype=float)[None], matrix.suffixes)
        row = Chunk({name.key: places}, pd.RangeIndex(1))
        picked = Evaluator(row, scope, {}, whole=True).value(node)
        return [parts[0][int(j)] for j in picked.values[0]]
    return _columnwise(parts, max(map(len, parts), default=1))


def _columnwise(parts: list[list[Origins]], width: int) -> list[Origins]:
    shared: Origins = frozenset().union(*(o for part in parts if len(part) != width for o in part))
    return [shared.union(*(p[j] for p in parts if len(p) == width)) for j in range(width)]


def storage_over_spread(source: Column) -> Floats:
    """For each column, the rounding of its type over its spread. Whole numbers have none."""
    if isinstance(source, Coded):
        return np.zeros(1)
    sample = _sampled_columns(source)
    noise = np.maximum(stored_rounding(source) or 0.0, STORAGE_NOISE * ~_is_exact(sample))
    spreads = _relative_spreads(sample)
    ratios = noise / np.where(spreads > 0, spreads, 1.0)
    return ratios * (ratios > ARITHMETIC_NOISE)


def decimals_over_spread(source: Column) -> Floats:
    """The same for the number of decimals with which each column was written."""
    if not isinstance(source, np.ndarray | Matrix):
        return np.zeros(1)
    return np.array([_last_digit_over_spread(column) for column in _sampled_columns(source).T])


def _were_float32(matrix: Array) -> Array:
    """For each column. A matrix is held in doubles, so only its values can show this."""
    for sample in (matrix[:1], _sample(matrix)):  # the first row clears nearly any doubles
        with np.errstate(over="ignore"):
            narrow = sample.astype(np.float32)
        if not (would_fit := ((narrow == sample) | np.isnan(sample)).all(axis=0)).any():
            return would_fit
    # Halves and quarters are exact in any precision, so only values that use the last bits tell.
    is_rounded = (np.floor(narrow) < narrow) | (np.abs(narrow) > 2**24)
    uses_last_bits = narrow.view(np.uint32) & 7 > 0
    return would_fit & (is_rounded & uses_last_bits).any(axis=0)


def _last_digit_over_spread(sample: Floats) -> float:
    """Whole numbers are exact, and so are short decimals, such as the year 2011.25."""
    sample = sample[np.isfinite(sample)]
    if _is_exact(sample) or not (spread := blas.dnrm2(sample - sample.mean())):
        return 0.0
    ratio = last_digit(sample) / 2 / (spread / len(sample) ** 0.5)
    return ratio if ratio < MAX_WRITTEN_ROUNDING else 0.0


def _sampled_columns(column: Column) -> Floats:
    sample = numbers(_sample(column))
    return sample if sample.ndim == 2 else sample[:, None]


def _sample(column: Any) -> Any:
    return column[:: len(column) // SAMPLE_ROWS + 1]


def _is_exact(values: Array) -> Any:
    """For each column. Whole numbers are stored exactly, as far as the type can count."""
    too_large = np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return ~(too_large | (np.floor(values) < values)).any(axis=0)


@np.errstate(all="ignore")
def _relative_spreads(sample: Floats) -> Floats:
    """Of each column's finite values; zero if they are all zero."""
    is_finite = np.isfinite(sample)
    values = np.where(is_finite, sample, 0.0)
    values /= np.abs(values).max(axis=0, initial=0.0)  # so that no square overflows
    centred = (values - values.sum(axis=0) / is_finite.sum(axis=0)) * is_finite
    return np.fmax(np.sqrt((centred**2).sum(axis=0) / (values**2).sum(axis=0)), 0.0)
