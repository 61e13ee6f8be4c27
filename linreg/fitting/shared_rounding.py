"""Keep the rounding of one stored column from aliasing its own powers and products.

The rank rule adds up the columns' roundings as if each had its own. But `x`, `I(x^2)` and `x:z`
share that of `x`, and it cancels along with them: a cubic in a stored value is exact, however the
value was rounded. So the rounding of `x` is scaled down until it aliases nothing among the
variables made from it. What remains still shows a relation to other stored columns.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.rounding import Rounding, decimals_over_spread, derived_rounding, origins_of
from linreg.design.specification import Specification
from linreg.design.variables import Numeric
from linreg.solve.least_squares import STORAGE_NOISE, column_noise, least_squares
from linreg.sources.columns import Matrix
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
        if (excess := _share(design, related, triangle) / MAX_SHARE) > 1:
            for label, is_related in related.items():
                variable = design.variables[label]
                assert isinstance(variable, Numeric)
                earlier = lowered.get(label, variable).rounding
                rounding = np.where(is_related, np.divide(variable.rounding, excess), earlier)
                lowered[label] = replace(variable, rounding=tuple(rounding.tolist()))
    if not lowered:
        return data
    return data.with_design(replace(design, variables=design.variables | lowered))


def _nearly_dependent(triangle: Floats, design: Design) -> bool:
    """Would R alias a column that is more than the rounding of doubles away from the others?"""
    columns = triangle[:, : min(design.width - 1, len(triangle))]
    new = list(map(abs, columns.diagonal().tolist()))
    if min(new) > R_TOLERANCE * np.einsum("ij,ij", columns, columns) ** 0.5:  # none is longer
        return False
    pairs = zip(new, norms(columns, axis=0).tolist(), strict=True)
    return any(STORAGE_NOISE * length < part < R_TOLERANCE * length for part, length in pairs)


def _with_written_rounding(data: ModelData) -> ModelData:
    """Shares that sum to 1 do so only up to a file's decimals. Those are counted only if needed."""
    design, spec = data.design, data.spec
    numeric = {
        label: variable
        for label, variable in design.variables.items()
        if isinstance(variable, Numeric) and label in spec.variables  # a test may add others
    }
    work = partial(_written_roundings, data.reader(), spec.without_source(), list(numeric))
    coarser = {}
    for label, written in spec.source.first(spec.columns, work).items():
        if max(written, default=0.0) > STORAGE_NOISE:
            rounding = np.maximum(written, numeric[label].rounding or 0.0)
            coarser[label] = replace(numeric[label], rounding=tuple(rounding.tolist()))
    return data.with_design(replace(design, variables=design.variables | coarser))


def _written_roundings(
    read: Callable[[Chunk], ModelMatrix], spec: Specification, labels: list[str], chunk: Chunk
) -> dict[str, Rounding]:
    values, found = read(chunk).frame.values, {}
    for label in labels:
        node, x = spec.variables[label], values[label]
        inputs = {name: chunk.columns[name] for name in spec.scope.columns_of((node,))}
        column = Matrix.numbered(x) if x.ndim == 2 else x
        found[label] = derived_rounding(node, column, spec.scope, inputs, decimals_over_spread)
    return found


def _by_stored_column(data: ModelData) -> Iterator[dict[str, list[bool]]]:
    """For each coarse column that is used twice, the columns of each variable that it makes."""
    spec, design = data.spec, data.design
    places: dict[tuple[str, int], dict[str, set[int]]] = {}
    for label, variable in design.variables.items():
        if not (isinstance(variable, Numeric) and variable.rounding):
            continue
        node, width = spec.variables[label], len(variable.rounding)
        origins = origins_of(node, width, spec.scope, lambda name: data.learned.get((name.text, 0)))
        for j, own in enumerate(origins):
            for origin in sorted(own):
                places.setdefault(origin, {}).setdefault(label, set()).add(j)
    if not places:
        return
    in_products = {label for term in design.plain_terms if len(term) > 1 for label in term}
    for made in places.values():
        if sum(map(len, made.values())) > 1 or not in_products.isdisjoint(made):
            widths = {label: len(design.suffixes(label, True)) for label in made}
            yield {label: [j in made[label] for j in range(widths[label])] for label in made}


def _share(design: Design, related: dict[str, list[bool]], triangle: Floats) -> float:
    """The most that rounding accounts for, among the related columns and their terms' margins."""
    own = np.flatnonzero(design.greatest_in_columns(related))
    if len(own) < 2:
        return 0.0
    terms = [frozenset(term) for term in design.plain_terms]
    margins = {term.difference(related) for term in terms if not term.isdisjoint(related)}
    others = design.columns_of([-1, *(i for i, term in enumerate(terms) if term in margins)])
    places = np.union1d(own, design.first + others)
    columns = triangle[:, places]
    exact = least_squares(triangle[:, [*places, -1]], column_noise(columns))
    noise = column_noise(columns, design.precision[places])[exact.kept]
    return float((noise @ np.abs(exact.inverse)).max(initial=0))
