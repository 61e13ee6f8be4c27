"""The coefficients that a user gives as `start=`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.iterations import Step, step_at


def checked_start(data: ModelData, family: Family, start: Any) -> tuple[Floats, Step]:
    """The coefficients, and the first step from them."""
    coefficients = _in_order(start, data.design.names.tolist())
    first = data.reduce(partial(step_at, family, coefficients))
    if not first[0] < np.inf:
        raise LinregError(
            f"start gives some rows a mean that the {family.name} family with the "
            f"{family.link.name} link does not allow. Give other values, or leave start= out."
        )
    return coefficients, first


def _in_order(start: Any, names: list[str]) -> Floats:
    """Named values go by name. Any that are left out or NaN, as aliased ones are, start at 0."""
    if isinstance(start, Mapping) or (
        isinstance(start, pd.Series) and start.index.inferred_type == "string"
    ):
        if strangers := [name for name in dict(start) if name not in names]:
            raise LinregError(
                f"start names {listed(strangers)}, but the coefficients are {listed(names)}."
            )
        start = [start.get(name, 0.0) for name in names]
    try:
        values = np.atleast_1d(np.asarray(start, dtype=float))
    except (TypeError, ValueError):
        raise LinregError(f"start must be numbers, one for each of {listed(names)}.") from None
    if values.shape != (len(names),):
        raise LinregError(
            f"start has {values.size} value(s), but needs a list of {len(names)}: one for each of "
            f"{listed(names)}."
        )
    return np.where(np.isnan(values), 0.0, values)
