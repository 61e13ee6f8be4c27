"""Regressions on a fit's own columns and a few more.

Breusch and Pagan regress the squared residuals on X, and RESET adds powers of the fitted values.
One pass over the rows gives the triangle of [1, X, extra columns], which answers either:

    auxiliary = AuxiliaryRegression.of(fit, lambda matrix: [squared_residuals(matrix)])
    auxiliary.regress_last_on(auxiliary.own).rss

A sandwich needs the rows themselves, so for it `WidenedData` makes the extra columns a real term.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial, reduce

import numpy as np

from linreg.arrays import Floats, Integers, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.variables import Numeric
from linreg.fitting.fit import Fit
from linreg.solve.least_squares import Solution, column_noise, least_squares
from linreg.solve.triangle import Triangle, triangular
from linreg.sources.source import Chunk, merged

Values = Callable[[ModelMatrix], Floats]


@dataclass(frozen=True, eq=False)
class AuxiliaryRegression:
    """The triangle of [1, X, extra columns]."""

    factor: Floats
    noise: Floats  # for each column, how much of it may be rounding error
    own: Integers  # where the fit's columns stand, without those that are aliased
    extra: Integers

    @classmethod
    def of(
        cls, fit: Fit, columns: Callable[[ModelMatrix], Sequence[Floats]], weighted: bool = True
    ) -> "AuxiliaryRegression":
        weights = fit.working_weights()

        def of_piece(piece: ModelMatrix) -> Triangle | None:
            return piece.triangle(*columns(piece), weights=weights(piece) if weighted else None)

        def of_chunk(matrix: ModelMatrix) -> Triangle | None:
            return reduce(merged, map(of_piece, matrix.counted().pieces()), None)

        design, factor = fit.design, fit.data.triangle(of_chunk)
        extra = np.arange(design.width - 1, len(factor))
        precision = np.pad(design.precision, (0, len(extra) - 1), "edge")
        return cls(factor, column_noise(factor, precision), design.first + fit.solution.kept, extra)

    def regress_last_on(self, columns: Sequence[int] | Integers) -> Solution:
        return least_squares(self.factor[:, [*columns, -1]], self.noise[columns])

    def residualized(self) -> "AuxiliaryRegression":
        """What the fit's columns leave of the extra ones."""
        rank = len(self.own)
        factor = triangular(self.factor[:, [*self.own, *self.extra]])[rank:, rank:]
        # A column that the fit explains leaves the rounding of all the columns that explain it.
        noise = 1e-7 * norms(self.factor[:, self.extra], axis=0)
        return AuxiliaryRegression(factor, noise, self.own[:0], np.arange(len(factor)))


@dataclass(frozen=True, eq=False)
class WidenedData(ModelData):
    """A model's data with one more term, which is computed from the model's own columns."""

    narrow: ModelData
    widen: Callable[[ModelMatrix], ModelMatrix]

    @classmethod
    def of(cls, data: ModelData, variable: Numeric, values: Values) -> "WidenedData":
        label, old = variable.label, data.design
        terms = (*old.terms, ((label, False),))
        design = replace(old, variables=old.variables | {label: variable}, terms=terms)
        widen = partial(_widened, design, label, values)
        held = None if data.held is None else data.reduce(widen).frame
        same = {field.name: getattr(data, field.name) for field in fields(ModelData)}
        return replace(cls(**same, narrow=data, widen=widen), design=design, held=held)

    def reader(self) -> Callable[[Chunk], ModelMatrix]:
        if self.held is not None:
            return super().reader()
        read, widen = self.narrow.reader(), self.widen
        return lambda chunk: widen(read(chunk))


def _widened(design: Design, label: str, values: Values, matrix: ModelMatrix) -> ModelMatrix:
    frame = matrix.frame
    return ModelMatrix(design, replace(frame, values=frame.values | {label: values(matrix)}))
