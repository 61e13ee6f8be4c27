"""Marginal means and trends: averages over the reference grid, with what to say about them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.typical import Typical
from linreg.errors import LinregError, fraction, listed, one_of
from linreg.fitting.fitted import Fitted
from linreg.formula.syntax import Name
from linreg.inference.means.estimated import KeyedEstimates, combined
from linreg.inference.means.grid import OFFSET, Averages, Cells, Grid
from linreg.inference.means.predictors import Predictor
from linreg.inference.means.request import Request
from linreg.inference.means.scales import Scale, response_scale
from linreg.inference.means.weighting import WEIGHTS, Weighting
from linreg.labels import level_label


@dataclass(frozen=True, eq=False)
class MarginalMeans:
    fit: Fitted
    averages: Averages
    cells: Cells  # one for each mean
    keys: pd.DataFrame
    by: tuple[str, ...]
    level: float
    type: str  # "link" or "response"; "slope" for trends
    quantity: str  # on the scale of the linear predictor
    notes: tuple[str, ...]

    @property
    def scale(self) -> Scale | None:
        return response_scale(self.fit)

    @cached_property
    def groups(self) -> list[Integers]:
        """The positions of the means that are compared with each other."""
        if not self.by:
            return [np.arange(len(self.keys))]
        numbers = self.keys.groupby(list(self.by), sort=False, observed=True).ngroup().to_numpy()
        return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])

    def rows(self, chosen: Any) -> Floats:
        """Of [L, offset]."""
        return self.averages.rows(self.cells[chosen])

    def linear(self) -> KeyedEstimates:
        """On the scale of the linear predictor."""
        return KeyedEstimates.of(
            self.fit,
            self.keys,
            *combined(self.fit, self.rows, len(self.keys)),
            quantity=self.quantity,
            level=self.level,
            null=0.0 if self.type == "slope" else None,
            by=self.by,
            notes=self.notes,
        )

    def as_asked(self, linear: KeyedEstimates) -> KeyedEstimates:
        scale, response = self.scale, self.fit.spec.formula.response
        if scale is None:
            stays = self.type == "response" and not isinstance(response, Name)
            return linear.noting(f"Results are means of {response}.") if stays else linear
        if self.type != "response":
            return linear.noting(f"Results are given on the {scale.name} (not the response) scale.")
        result = replace(linear.on_scale(scale), quantity=scale.response)
        return result.noting(f"Intervals are back-transformed from the {scale.name} scale")


def marginal_means(
    fit: Fitted,
    request: Request,
    *,
    at: Any = None,
    type: str = "link",
    weights: str = "equal",
    level: float = 0.95,
    slope_in: str | None = None,
) -> MarginalMeans:
    type, weights = one_of("type", type, ("link", "response")), one_of("weights", weights, WEIGHTS)
    level = fraction("level", level)
    grid = Grid.of(fit, at, [*request.specs, *request.by])
    grid, moving = (grid, None) if slope_in is None else _moving(grid, slope_in)
    weighting = Weighting(grid)
    by = list(dict.fromkeys(map(grid.key, request.by)))
    specs = list(map(grid.key, request.specs))
    specs += [outer for key in specs + by for outer in weighting.nests.get(key, ())]
    keys = [*dict.fromkeys(key for key in specs if key not in by), *by]

    cells = weighting.existing(keys)
    averages = grid.averaged(keys, weighting.parts(keys, weights), moving)
    table = grid.table(cells, keys) if keys else pd.DataFrame({"1": ["overall"]})
    notes = (*_held(grid, keys, weights, moving), *_cautions(weighting, keys, moving))
    quantity = _predicted(fit) if slope_in is None else f"Slope of {_predicted(fit)} in {slope_in}"
    names = tuple(grid.predictors[key].name for key in by)
    type = type if slope_in is None else "slope"
    return MarginalMeans(fit, averages, cells, table, names, level, type, quantity, notes)


def _moving(grid: Grid, name: str) -> tuple[Grid, str]:
    """The predictor to differentiate by. It may be a whole variable, such as log(x)."""
    design = grid.fit.design
    variable = design.variables.get(name)
    if name not in grid.predictors and getattr(variable, "suffixes", ()) == ("",):
        whole = Predictor(name, Typical(mean=0.0, least=-1.0, most=1.0))
        return replace(grid, predictors=grid.predictors | {name: whole}), name
    key = grid.key(name)
    factors = [label for label in design.factors if key in grid.reads[label]]
    only_steps = len(factors) == sum(key in keys for keys in grid.reads.values())
    if only_steps or grid.is_factor(key):
        raise LinregError(
            f"{name} is a factor in this model, and has no slope. "
            f"Compare its levels with emmeans({name!r}).pairs()."
        )
    if isinstance(grid.predictors[key].typical.mean, tuple):
        raise LinregError(f"{name} has several columns. For a slope, fit them as separate terms.")
    return grid, key


def _predicted(fit: Fitted) -> str:
    response, link = str(fit.spec.formula.response), fit.family.link.name
    return response if link == "identity" else f"{link}({response})"


def _held(grid: Grid, keys: list[str], weights: str, moving: str | None) -> list[str]:
    """What became of the other predictors."""
    whole = moving if moving and not isinstance(grid.nodes.get(moving), Name | None) else None
    others = [grid.predictors[key] for key in grid.used if key not in (*keys, OFFSET, whole)]
    notes = []
    if averaged := [other.name for other in others if len(other) > 1]:
        how = "" if weights == "equal" else f" ({weights} weights)"
        notes.append(f"Results are averaged over the levels of: {listed(averaged)}{how}")
    if fixed := [o for o in others if len(o) == 1]:
        notes.append(f"Held at: {listed(f'{o.name} = {_value(o)}' for o in fixed)}")
    for label in grid.offsets:
        if label == OFFSET and OFFSET in grid.predictors:
            notes.append(f"The offset is held at its mean, {_value(grid.predictors[OFFSET])}.")
        else:
            names = listed(grid.predictors[key].name for key in grid.reads[label])
            notes.append(f"The offset is included, at the grid's {names}; set that with at=.")
    return notes


def _value(predictor: Predictor) -> str:
    value = predictor.values[0]
    if isinstance(value, tuple):
        return "its means"
    return f"{value:.5g}" if isinstance(value, float) else level_label(value)


def _cautions(weighting: Weighting, keys: list[str], moving: str | None) -> list[str]:
    grid, design = weighting.grid, weighting.grid.fit.design
    notes = [
        f"NOTE: {inner} is nested in {listed(outers)}." for inner, outers in weighting.nests.items()
    ]
    hidden: dict[str, set[str]] = {}
    for label, term in zip(design.labels, design.plain_terms, strict=True):
        inside = set(grid.keys_of(term))
        others = inside - {*keys, moving, *weighting.nests}
        matters = others and not inside.isdisjoint(keys) and (moving is None or moving in inside)
        if matters and not any(inside >= lower for lower in hidden.values()):
            hidden[label] = inside
    if hidden:
        notes.append(
            f"NOTE: Results may be misleading due to involvement in interactions: {listed(hidden)}"
        )
    return notes
