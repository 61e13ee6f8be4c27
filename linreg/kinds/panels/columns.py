"""The columns of both stages side by side, [1, X, Z, y], and their triangle.

Z has only the instruments that are not in X. With absorbed factors, all are net of those.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linreg.arrays import Floats, Integers, norms
from linreg.design.design import CodedTerm, Design
from linreg.design.matrix import BLOCK_VALUES, MIN_BLOCK_ROWS, ModelMatrix
from linreg.design.variables import Numeric
from linreg.fitting.linear import require_numeric
from linreg.kinds.panels.absorbing import Absorbed, Absorber
from linreg.kinds.panels.terms import PanelDesign
from linreg.solve.least_squares import ARITHMETIC_NOISE, column_noise
from linreg.solve.triangle import Triangle, triangle_of
from linreg.threads import one_thread

TARGET = "(target)"
ITERATION_NOISE = 1e-7  # what is left of a column that the effects absorb, at most


@dataclass(frozen=True, eq=False)
class JointColumns:
    model: Design

    @cached_property
    def instruments(self) -> Design:
        """The first stage's columns, with the exogenous predictors ahead of the others."""
        model, parts = self.model, {part.role: part for part in self.model.parts}
        if "instruments" in parts:
            own = model.part(parts["instruments"])
            # R names a:b and b:a apart, but they are the same columns.
            shared = {frozenset(term): term for term in model.terms}
            terms = [shared.get(frozenset(term), term) for term in own.terms]
            return replace(own, terms=tuple(sorted(terms, key=lambda t: t not in model.terms)))
        if "excluded" not in parts:
            return model
        endogenous = set(map(frozenset, parts["endogenous"].model.terms))
        kept = [i for i, term in enumerate(model.plain_terms) if frozenset(term) not in endogenous]
        own = model.only([-1, *kept])
        excluded = model.part(parts["excluded"])
        own = replace(own, variables=excluded.variables | own.variables)
        coded = own.with_terms([*own.plain_terms, *excluded.plain_terms]).terms
        return replace(own, terms=own.terms + coded[len(own.terms) :])

    @cached_property
    def excluded(self) -> list[CodedTerm]:
        return [term for term in self.instruments.terms if term not in self.model.terms]

    @cached_property
    def design(self) -> Design:
        variables = self.instruments.variables | self.model.variables
        return PanelDesign(variables, (*self.model.terms, *self.excluded), True, None)

    def places(self, side: Design) -> Integers:
        """Of the model's columns, or the first stage's. Absorbed effects leave no intercept."""
        ones = [0] * (side.intercept and not self.model.groups)
        return np.array([*ones, *self.design.places_of(side.terms)], int)

    def rows(self, matrix: ModelMatrix) -> Floats:
        """With each column as a row of the array."""
        design, frame = self.design, matrix.frame
        variables = design.variables | {TARGET: Numeric(TARGET)}
        design = replace(design, variables=variables, terms=(*design.terms, ((TARGET, False),)))
        frame = replace(frame, values=frame.values | {TARGET: frame.target})
        return ModelMatrix(design, frame).whole().T

    def noise(self, factor: Floats, absorbed: Absorbed | None, total_weight: float) -> Floats:
        """How far rounding may have moved each column, which goes by its size before absorbing."""
        precision = self.design.precision
        if absorbed is None:
            return column_noise(factor, precision)
        lengths = norms(np.array([absorbed.spreads, absorbed.means * total_weight**0.5]), axis=0)
        noise = ARITHMETIC_NOISE * absorbed.spreads + 8 * precision[1:] * lengths
        return np.r_[0.0, noise + ITERATION_NOISE * absorbed.within * (len(absorbed.effects) > 1)]


def joint_triangle(matrix: ModelMatrix) -> Triangle | None:
    """None with absorbed factors, which need all the rows first."""
    require_numeric(matrix.design.response, "Write it as 0 and 1, as in I(y == 'yes').")
    if matrix.design.groups:
        return None
    joint = ModelMatrix(JointColumns(matrix.design).design, frame := matrix.frame)
    return joint.triangle(frame.target, weights=frame.weights)


def absorber_of(matrix: ModelMatrix, places: list[int] | None = None) -> Absorber:
    """Of the absorbed factors, or some of them."""
    frame, every = matrix.frame, list(matrix.design.groups.items())
    groups = dict(every if places is None else map(every.__getitem__, places))
    factors = [frame.codes(label).astype(np.intp, copy=False) for label in groups]
    return Absorber(factors, list(map(len, groups.values())), frame.weights)


def triangle_of_rows(rows: Floats, weights: Floats | None) -> Triangle:
    width, n_rows = rows.shape
    step = max(BLOCK_VALUES // width, MIN_BLOCK_ROWS)

    def blocks() -> Iterator[tuple[slice, Floats]]:
        for first in range(0, n_rows, step):
            yield (part := slice(first, first + step)), rows[:, part].copy().T

    with one_thread(n_rows, width):
        return triangle_of(blocks, width, weights, n_rows)
