"""Marginal means and trends: averages over the reference grid (Searle, Speed and Milliken 1980).

Everything comes from the fit's `column_estimates`. So for an option such as `ddf=`, a kind asks for
the means of a copy of its record that has the other covariance and degrees of freedom.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.typical import Typical
from linreg.errors import LinregError, fraction, listed, one_of
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_sides
from linreg.formula.syntax import Chain, Constant, Group, Name, Node
from linreg.inference.coefficients import footer
from linreg.inference.means.estimated import KeyedEstimates, combined
from linreg.inference.means.grid import OFFSET, GridPredictor, ReferenceGrid
from linreg.inference.means.scales import Scale, response_scale
from linreg.inference.means.weighting import WEIGHTS, Weighting
from linreg.kind_table import from_kind
from linreg.labels import level_label


class Request(NamedTuple):
    """Which means are wanted: by a name, a list of names, or a formula like pairwise ~ a | b."""

    specs: list[str]
    by: list[str]
    contrast: str | None = None  # the left side of a formula


def requested(specs: Any, by: Any) -> Request:
    if not (isinstance(specs, str) and "~" in specs):
        return Request(names_given("specs", specs), names_given("by", by))
    left, right = parse_sides(specs)
    main, *groups = (
        right.children if isinstance(right, Chain) and "|" in right.operators else [right]
    )
    within = [name for group in groups for name in _names(group)]
    return Request(_names(main), within + names_given("by", by), left.text if left else None)


def names_given(argument: str, value: Any) -> list[str]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    names = [] if value is None else list(value) if several else [value]
    if not all(isinstance(name, str) for name in names):
        raise LinregError(f"{argument} must be a predictor's name, or a list of names.")
    return names


def _names(node: Node) -> list[str]:
    if isinstance(node, Group) or (isinstance(node, Chain) and {*node.operators} <= {*"+*:/"}):
        return [name for child in node.children for name in _names(child)]
    return [] if isinstance(node, Constant) else [node.key if isinstance(node, Name) else node.text]


@dataclass(frozen=True, eq=False)
class Origin:
    """The grid that some means came from, for a plot of its fit's rows. A pickle leaves it out."""

    grid: ReferenceGrid | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, ()


@dataclass(frozen=True, eq=False)
class MarginalMeans:
    """A pickle of it holds no fit, and so no rows."""

    estimates: Estimates
    averages: Any  # `AveragedRows`, or anything else that has the `rows` of some of the `cells`
    cells: Any  # one for each mean
    keys: pd.DataFrame
    by: tuple[str, ...]
    level: float
    type: str  # "link" or "response"; "slope" for trends
    quantity: str  # on the scale of the linear predictor
    scale: Scale | None
    notes: tuple[str, ...]
    averaging: str  # the one of those notes that names the factors averaged over, if any
    unscaled: str  # the note for a transformed response that was to be undone and cannot be
    origin: Origin | None  # None for slopes and contrasts, which no row shows

    @cached_property
    def groups(self) -> list[Integers]:
        """The positions of the means that are compared with each other."""
        if not self.by:
            return [np.arange(len(self.keys))]
        numbers = self.keys.groupby(list(self.by), sort=False, observed=True).ngroup().to_numpy()
        return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])

    def __getitem__(self, rows: Integers) -> "MarginalMeans":
        keys = self.keys.iloc[rows].reset_index(drop=True)
        return replace(self, cells=self.cells[rows], keys=keys)

    def grouped_by(self, by: Any) -> "MarginalMeans":
        given = dict.fromkeys(names_given("by", by))
        names = [one_of("by", name, list(self.keys)) for name in given]
        if not (others := [key for key in self.keys if key not in names]):
            raise LinregError("by names every key, which leaves nothing to compare in a group.")
        return replace(self, keys=self.keys[[*others, *names]], by=tuple(names))

    def rows(self, chosen: Any) -> Floats:
        """Of [L, offset]."""
        return self.averages.rows(self.cells[chosen])

    def linear(self) -> KeyedEstimates:
        """On the scale of the linear predictor."""
        return KeyedEstimates.of(
            self.keys,
            combined(self.estimates, self.rows, len(self.keys)),
            quantity=self.quantity,
            level=self.level,
            null=0.0 if self.type == "slope" else None,
            by=self.by,
            notes=self.notes,
        )

    def as_asked(self, linear: KeyedEstimates) -> KeyedEstimates:
        if (scale := self.scale) is None:
            return linear.noting(self.unscaled) if self.unscaled else linear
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
    classes = None if fit.class_link is None else fit.class_link.label
    if classes and slope_in:
        raise LinregError(
            f"For the slope of each class's probability, use avg_slopes({slope_in!r})."
        )
    named, within = ([name for name in names if name != classes] for names in request[:2])
    grid = ReferenceGrid.of(fit, at, [*named, *within])
    grid, moving = (grid, None) if slope_in is None else _moving(grid, slope_in)
    weighting = Weighting(grid)
    by = list(dict.fromkeys(map(grid.key, within)))
    specs = list(map(grid.key, named))
    specs += [outer for key in specs + by for outer in weighting.nests.get(key, ())]
    keys = [*dict.fromkeys(key for key in specs if key not in by), *by]

    cells, parts = weighting.existing(keys), weighting.parts(keys, weights)
    averaging = _averaged_over(grid, keys, weights)
    notes = footer(fit), averaging, *_held(grid, keys, moving), *_cautions(weighting, keys, moving)
    if classes:
        grid, averages = from_kind("mean_probabilities")(grid, keys, parts, classes)
        if classes in request.specs:
            cells, keys = grid.crossed([grid.even(classes), cells]), [classes, *keys]
        else:
            cells = grid.crossed([cells, grid.even(classes)])
            keys, by = [*keys, classes], [*by, classes]
    else:
        averages = grid.averaged(keys, parts, moving)
    response, predicted = fit.spec.formula.response, _predicted(fit)
    is_transformed = type == "response" and not (classes or isinstance(response, Name))
    return MarginalMeans(
        fit.column_estimates,
        averages,
        cells,
        keys=grid.table(cells, keys) if keys else pd.DataFrame({"1": ["overall"]}),
        by=tuple(grid.predictors[key].name for key in by),
        level=level,
        type=type if slope_in is None else "slope",
        quantity=predicted if slope_in is None else f"Slope of {predicted} in {slope_in}",
        scale=None if classes else response_scale(fit),
        notes=notes,
        averaging=averaging,
        unscaled=f"Results are means of {response}." if is_transformed else "",
        origin=None if classes or slope_in else Origin(grid),
    )


def _moving(grid: ReferenceGrid, name: str) -> tuple[ReferenceGrid, str]:
    """The predictor to differentiate by. It may be a whole variable, such as log(x)."""
    design = grid.fit.design
    variable = design.variables.get(name)
    if name not in grid.predictors and getattr(variable, "suffixes", ()) == ("",):
        whole = GridPredictor(name, Typical(mean=0.0, least=-1.0, most=1.0))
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
    response, link = fit.ratio_name or str(fit.spec.formula.response), fit.family.link.name
    if fit.class_link is not None:
        return f"P({fit.class_link.label})"
    return response if link == "identity" else f"{link}({response})"


def _averaged_over(grid: ReferenceGrid, keys: list[str], weights: str) -> str:
    others = [grid.predictors[key] for key in grid.used if key not in keys]
    if not (averaged := [other.name for other in others if len(other) > 1]):
        return ""
    how = "" if weights == "equal" else f" ({weights} weights)"
    return f"Results are averaged over the levels of: {listed(averaged)}{how}"


def _held(grid: ReferenceGrid, keys: list[str], moving: str | None) -> list[str]:
    """The values at which the other predictors and the offsets are held."""
    whole = moving if moving and not isinstance(grid.nodes.get(moving), Name | None) else None
    others = [grid.predictors[key] for key in grid.used if key not in (*keys, OFFSET, whole)]
    notes = []
    if fixed := [o for o in others if len(o) == 1]:
        notes.append(f"Held at: {listed(f'{o.name} = {_value(o)}' for o in fixed)}")
    for label in grid.offsets:
        if label == OFFSET and OFFSET in grid.predictors:
            notes.append(f"The offset is held at its mean, {_value(grid.predictors[OFFSET])}.")
        else:
            names = listed(grid.predictors[key].name for key in grid.reads[label])
            notes.append(f"The offset is included, at the grid's {names}; set that with at=.")
    return notes


def _value(predictor: GridPredictor) -> str:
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
