"""The absorbed effects of a fit, and predictions that use them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.specification import Specification
from linreg.errors import LinregError, UnseenLevelError, listed, warn
from linreg.kinds.panels.terms import effect_name
from linreg.labels import level_label
from linreg.report.table import Vector

DEPARTURE = 1e-4  # from a relation of the fitted rows, whose terms are about 1


@dataclass(frozen=True, eq=False)
class AbsorbedEffects:
    """A row's prediction is X b plus its levels' effects, if it obeys the fitted rows' relations.

    Those are written in the same way, and vanish on the fitted rows. One holds among the effects
    alone, and fails for a worker and a firm that no movers connect. Each aliased column has one.
    """

    slopes: Floats  # a row for the prediction, and one for each relation
    by_level: list[Floats]  # the same rows for each factor; NaN for a level with no fitted row
    rank: int
    means: Floats  # of the predictors, and last of the response

    def predictions(self, matrix: ModelMatrix) -> Floats:
        """NaN where there is none."""
        frame, design = matrix.frame, matrix.design
        values = matrix.times(np.pad(self.slopes.T, ((1, 0), (0, 0)))).T
        for label, effects in zip(design.groups, self.by_level, strict=True):
            values += effects.take(frame.codes(label), axis=1)
        means = np.where((np.abs(values[1:]) <= DEPARTURE).all(axis=0), values[0], np.nan)
        return means if frame.offset is None else means + frame.offset

    def tables(self, design: Design) -> dict[str, Vector]:
        found = {}
        for grouping, effects in zip(design.groups.values(), self.by_level, strict=True):
            name, levels = effect_name(grouping.variables), grouping.levels
            used = ~np.isnan(effects[0])
            if len(grouping.variables) > 1:
                levels = tuple("_".join(map(level_label, cell)) for cell in levels)
            found[name] = Vector.of(effects[0, used], pd.Index(levels, name=name)[used])
        return found


@dataclass(frozen=True, eq=False)
class CheckedPredictions:
    """For the user's new rows, which are refused if they have a level that the data did not."""

    effects: AbsorbedEffects
    layout = None

    def __call__(self, matrix: ModelMatrix) -> Floats:
        for label, grouping in matrix.design.groups.items():
            if (unseen := matrix.frame.codes(label) < 0).any():
                name = effect_name(grouping.variables)
                message = f"{name} has a level that the fitted rows did not have, so no effect."
                error = UnseenLevelError.at(unseen, message, "fixef() lists the levels.")
                raise matrix.frame.rows.placed(error)
        means = self.effects.predictions(matrix)
        if lost := np.isnan(means).sum():
            warn(
                f"{lost:,} prediction(s) are NaN: a level was dropped as a singleton, no rows "
                "connect the levels, or an aliased predictor has a value that they did not have."
            )
        return means


def free_variables(spec: Specification, given: Any, every: bool) -> Any:
    """The variables to change in each row. One that is absorbed would change the effects too."""
    formula, columns_of = spec.formula, spec.scope.columns_of
    absorbed = {*columns_of(tuple(formula.variables[k] for k in formula.grouping_variables))}
    if given is None and every:
        names = columns_of(tuple(formula.predictors.values()))
        return [name for name in names if name not in absorbed] or None
    if fixed := absorbed.intersection([given] if isinstance(given, str) else given or ()):
        raise LinregError(f"{listed(sorted(fixed))} is absorbed, so it cannot be set. Use by=.")
    return given
