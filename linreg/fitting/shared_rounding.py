"""Keep the rounding of one stored column from aliasing its own powers and products.

The rank rule adds up the columns' roundings as if each had its own. But `x`, `I(x^2)` and `x:z`
share that of `x`, and it cancels along with them: a cubic in a stored value is exact, however the
value was rounded. So the rounding of `x` is scaled down until it aliases nothing among the
variables made from it. What remains still shows a relation to other stored columns.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.rounding import are_stored_columns, written_rounding
from linreg.design.variables import Numeric
from linreg.solve.least_squares import STORAGE_NOISE, column_noise, least_squares
from linreg.sources.source import Chunk

R_TOLERANCE = 1e-7
MAX_SHARE = 0.25  # of what is new in a column, that its own column's rounding may account for


def with_shared_rounding(data: ModelData, triangle: Floats) -> ModelData:
    """`triangle` is that of [1, X, y], under any weights."""
    if _nearly_dependent(triangle, data.design):
        data = _with_written_rounding(data)
    design = data.design
    lowered: dict[str, Numeric] = {}
    for related in _by_stored_column(data):
        if (excess := _share(design, set(related), triangle) / MAX_SHARE) > 1:
            lowered |= {k: replace(v, rounding=v.rounding / excess) for k, v in related.items()}
    if not lowered:
        return data
    return data.with_design(replace(design, variables=design.variables | lowered))


def _nearly_dependent(triangle: Floats, design: Design) -> bool:
    """Would R alias a column that is more than the rounding of doubles away from the others?"""
    columns = triangle[:, : min(design.width - 1, len(triangle))]
    new = list(map(abs, columns.diagonal().tolist()))
    if min(new) > R_TOLERANCE * blas.dnrm2(columns.ravel("K")):  # no column is longer than all
        return False
    pairs = zip(new, norms(columns, axis=0).tolist(), strict=True)
    return any(STORAGE_NOISE * length < part < R_TOLERANCE * length for part, length in pairs)


def _with_written_rounding(data: ModelData) -> ModelData:
    """Shares that sum to 1 do so only up to a file's decimals. Those are counted only if needed."""
    design, spec = data.design, data.spec
    inputs = {
        label: spec.scope.columns_of((spec.variables[label],))
        for label, variable in design.variables.items()
        if isinstance(variable, Numeric) and label in spec.variables  # a test may add others
    }
    found = spec.source.first(spec.columns, partial(_written_roundings, data.reader(), inputs))
    coarser = {
        label: replace(variable, rounding=found[label])
        for label, variable in design.variables.items()
        if isinstance(variable, Numeric)
        and found.get(label, 0) > max(variable.rounding, STORAGE_NOISE)
    }
    return data.with_design(replace(design, variables=design.variables | coarser))


def _written_roundings(
    read: Callable[[Chunk], ModelMatrix], inputs: dict[str, list[str]], chunk: Chunk
) -> dict[str, float]:
    values = read(chunk).frame.values
    return {
        label: written_rounding(values[label], (chunk.columns[name] for name in names))
        for label, names in inputs.items()
    }


def _by_stored_column(data: ModelData) -> list[dict[str, Numeric]]:
    """For each coarse column of the data, the variables that are made from it."""
    derived: dict[str, dict[str, Numeric]] = {}
    for label, variable in data.design.variables.items():
        if not (isinstance(variable, Numeric) and variable.rounding):
            continue
        if not are_stored_columns(node := data.spec.variables[label], variable):
            for name in data.spec.scope.columns_of((node,)):
                derived.setdefault(name, {})[label] = variable
    return list(derived.values())


def _share(design: Design, related: set[str], triangle: Floats) -> float:
    """The most that rounding accounts for, among the variables' terms and their margins."""
    own = [i for i, term in enumerate(design.plain_terms) if not related.isdisjoint(term)]
    if len(design.columns_of(own)) < 2:
        return 0.0
    margins = {frozenset(design.plain_terms[i]) - related for i in own}
    others = [i for i, term in enumerate(design.plain_terms) if frozenset(term) in margins]
    places = design.first + design.columns_of([-1, *own, *others])
    columns = triangle[:, places]
    exact = least_squares(triangle[:, [*places, -1]], column_noise(columns))
    noise = column_noise(columns, design.precision[places])[exact.kept]
    return float((noise @ np.abs(exact.inverse)).max(initial=0))
