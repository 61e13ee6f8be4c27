"""A model's data with one more term, which is computed from the model's own columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.variables import Numeric
from linreg.sources.source import Chunk

Values = Callable[[ModelMatrix], Floats]


@dataclass(frozen=True, eq=False)
class Widened(ModelData):
    narrow: ModelData
    widen: Callable[[ModelMatrix], ModelMatrix]

    @classmethod
    def of(cls, data: ModelData, variable: Numeric, values: Values) -> "Widened":
        label, old = variable.label, data.design
        terms = (*old.terms, ((label, False),))
        design = replace(old, variables=old.variables | {label: variable}, terms=terms)
        widen = partial(_widened, design, label, values)
        held = None if data.held is None else data.reduce(widen).frame
        return replace(cls(**vars(data), narrow=data, widen=widen), design=design, held=held)

    def reader(self) -> Callable[[Chunk], ModelMatrix]:
        if self.held is not None:
            return super().reader()
        read, widen = self.narrow.reader(), self.widen
        return lambda chunk: widen(read(chunk))


def _widened(design: Design, label: str, values: Values, matrix: ModelMatrix) -> ModelMatrix:
    frame = matrix.frame
    return ModelMatrix(design, replace(frame, values=frame.values | {label: values(matrix)}))
