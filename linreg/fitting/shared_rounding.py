"""Keep the rounding of one stored column from aliasing its own powers and products.

The rank rule adds up the columns' roundings as if each had its own. But `x`, `I(x^2)` and `x:z`
share that of `x`, and it cancels along with them: a cubic in a stored value is exact, however the
value was rounded. So the rounding of `x` is scaled down until it leaves that family alone. What
remains still shows a relation to other stored columns.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.variables import Numeric
from linreg.solve.least_squares import column_noise, least_squares

MOST_SHARE = 0.25  # of what is new in a column, that its own family's rounding may account for


def with_shared_rounding(data: ModelData, triangle: Floats) -> ModelData:
    """`triangle` is that of [1, X, y], under any weights."""
    design = data.design
    lowered: dict[str, Numeric] = {}
    for family in _families(data):
        if (excess := _share(design, set(family), triangle) / MOST_SHARE) > 1:
            lowered |= {k: replace(v, rounding=v.rounding / excess) for k, v in family.items()}
    if not lowered:
        return data
    return data.with_design(replace(design, variables=design.variables | lowered))


def _families(data: ModelData) -> list[dict[str, Numeric]]:
    """For each coarse column of the data, the variables that are made from it."""
    families: dict[str, dict[str, Numeric]] = defaultdict(dict)
    for label, variable in data.design.variables.items():
        if isinstance(variable, Numeric) and variable.rounding:
            for name in data.spec.scope.columns_of((data.spec.variables[label],)):
                families[name][label] = variable
    return list(families.values())


def _share(design: Design, family: set[str], triangle: Floats) -> float:
    """The most that rounding accounts for, among the family's terms and their margins."""
    own = [i for i, term in enumerate(design.plain_terms) if not family.isdisjoint(term)]
    if len(design.columns_of(own)) < 2:
        return 0.0
    margins = {frozenset(design.plain_terms[i]) - family for i in own}
    others = [i for i, term in enumerate(design.plain_terms) if frozenset(term) in margins]
    places = design.first + design.columns_of([-1, *own, *others])
    columns = triangle[:, places]
    exact = least_squares(triangle[:, [*places, -1]], column_noise(columns))
    noise = column_noise(columns, design.precision[places])[exact.kept]
    return float((noise @ np.abs(exact.inverse)).max(initial=0))
