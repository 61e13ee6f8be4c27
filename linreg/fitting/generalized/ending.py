"""What is done once R's rule has stopped the steps: find separation, or else finish the fit.

That rule looks at the whole deviance, so it can stop while a few rows are still on their way:
those of a rare level, or one whose predictor is extreme.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import (
    STILL,
    Control,
    Iterated,
    descend,
    is_clearly_lower,
    moves_less_than,
    restarted,
)
from linreg.fitting.generalized.separation import may_be_separated, separating_direction
from linreg.fitting.sample import MAX_UNSAMPLED_ROWS

# R's standard errors come from the weights of the step before the last. They are kept unless that
# puts one off by more than this share.
MAX_LAG = 0.01


def concluded(
    data: ModelData, family: Family, control: Control, result: Iterated
) -> tuple[Iterated, Floats | None]:
    """The final result, and the direction of separation if there is one."""
    is_moving = may_be_separated(data, family, result)
    direction = separating_direction(data, family, result) if is_moving else None
    if direction is not None or control.cuts_short:
        return result, direction
    if not result.converged:
        return restarted(data, family, control, result), None
    is_large = data.tally.weighted > MAX_UNSAMPLED_ROWS
    if is_large and not (is_moving or family.is_linear):
        is_moving = not moves_less_than(STILL, data, family, result)
    if is_moving and not result.halved:
        with suppress(LinregError):  # no further step stays in range
            further = descend(data, family, control, result.coefficients)
            if further.converged and (is_large or _differ(result, further)):
                return replace(further, iterations=result.iterations + further.iterations), None
    return result, None


def _differ(result: Iterated, further: Iterated) -> bool:
    errors, better = (norms(each.solution.padded_inverse, axis=1) for each in (result, further))
    lags = not np.allclose(errors, better, rtol=MAX_LAG, atol=0)
    return lags or is_clearly_lower(further.deviance, result.deviance)
