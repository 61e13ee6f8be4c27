"""See the iterations through to the best fit.

R's plain steps are kept wherever they reach it. They can also swing for ever, or come to rest where
the deviance is flat but not least. The fit is then made again, by steps that only go downhill.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import Iterated, Pinned, Step, iterations
from linreg.fitting.generalized.starts import deviance_of, level_start, out_of_range
from linreg.progress import tracked

MAX_ITERATIONS = 25  # R's
MAX_DOWNHILL_ITERATIONS = 200
WORTH_HAVING = 1e-6  # a fall of this share of the deviance


def iterate(
    data: ModelData,
    family: Family,
    tol: float,
    *,
    start: Floats | None = None,
    first: Step | None = None,
    patient: bool = True,
) -> Iterated:
    """Unless `patient`, steps that are still on their way down are cut off where R's are."""
    steps = iterations(data, family, tol, start=start, first=first)
    try:
        result, least = _follow(steps, MAX_ITERATIONS)
    except LinregError:
        return restarted(data, family, tol, None)
    if not family.has_one_minimum and (null := _null_start(data, family, tol)) is not None:
        least = min(least, deviance_of(data, family, null))
    unfinished = result.stalled if result.converged else patient
    if unfinished or _is_lower(least, result.deviance):
        return restarted(data, family, tol, result)
    return result


def restarted(data: ModelData, family: Family, tol: float, plain: Iterated | None) -> Iterated:
    """The best of the descents from the null model, from R's start and from the `plain` result."""
    null = _null_start(data, family, tol)
    starts = [*([] if null is None else [null]), None, *([plain.coefficients] if plain else [])]
    best = plain if plain and plain.converged else None
    for start in starts:
        with suppress(LinregError):  # the means cannot be kept in range from there
            result = descend(data, family, tol, start)
            if best is None or _is_lower(result.deviance, best.deviance):
                best = result
        if best and best.converged and not best.stalled and family.has_one_minimum:
            break
    if best is None:
        raise out_of_range(family)
    return best


def descend(
    data: ModelData, family: Family, tol: float, start: Floats | None, pinned: Pinned | None = None
) -> Iterated:
    steps = iterations(data, family, tol, start=start, pinned=pinned, downhill=True)
    return _follow(steps, MAX_DOWNHILL_ITERATIONS)[0]


def _follow(steps: Iterator[Iterated], most: int) -> tuple[Iterated, float]:
    """The first step that converged, or else the last; and the least deviance on the way."""
    least = np.inf
    for result in tracked(islice(steps, most), "Iterations"):
        least = min(least, result.deviance)
        if result.converged:
            break
    return result, least


def _is_lower(deviance: float, other: float) -> bool:
    return other - deviance > WORTH_HAVING * abs(deviance) + 1e-9 * min(abs(other), 1.0)


def _null_start(data: ModelData, family: Family, tol: float) -> Floats | None:
    """The null model's coefficients, among zeros. No descent from there can end above it."""
    design, spec = data.design, data.spec
    has_offset = spec.formula.offsets or "offset" in spec.options
    if has_offset and design.intercept and design.terms:
        with suppress(LinregError):
            null = iterate(data.with_design(design.only([-1])), family, tol)
            return np.where(design.assign < 0, null.coefficients[0], 0.0)
    return level_start(data, family)
