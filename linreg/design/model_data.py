"""A design together with its rows, wherever they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array
from linreg.design.caller import Caller
from linreg.design.chunk_reading import Reading, checked_weights, predicting_variables
from linreg.design.design import Design
from linreg.design.evaluate import Evaluator, Learned
from linreg.design.frame import Frame, Tally
from linreg.design.matrix import ModelMatrix
from linreg.design.misread import unknown_name
from linreg.design.scope import is_vector
from linreg.design.specification import Specification
from linreg.design.values import missing_in
from linreg.errors import LinregError
from linreg.sources import as_source
from linreg.sources.columns import Column, from_vector
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Result, Source

Work = Callable[[ModelMatrix], Result]
Layout = str | Sequence[str] | None  # a Series' name, or a DataFrame's columns


@dataclass(frozen=True, eq=False)
class ModelData:
    spec: Specification
    design: Design
    learned: Learned
    tally: Tally
    held: Frame | None  # the one frame of a table in memory

    def with_design(self, design: Design) -> "ModelData":
        return replace(self, design=design)

    def in_memory(self, purpose: str) -> ModelMatrix:
        if self.held is None:
            raise LinregError(
                f"{purpose} needs all the rows at once, and these data come in chunks. "
                "Fit the model to a sample that fits in memory."
            )
        return ModelMatrix(self.design, self.held)

    def reduce(self, work: Work[Result]) -> Result:
        """`work` done on each chunk, and the results merged."""
        if self.held is not None:
            return work(ModelMatrix(self.design, self.held))
        read = self.reader()
        return self.spec.source.reduce(self.spec.columns, lambda chunk: work(read(chunk)))

    def reduce_with(
        self, argument: str, value: Any, work: Callable[[ModelMatrix, Column], Result]
    ) -> Result:
        """The same, given one more column: an expression, or a value for each row."""
        source, columns, read = self.reader_with(argument, value)
        return source.reduce(columns, lambda chunk: work(*read(chunk)))

    def reader_with(
        self, argument: str, value: Any
    ) -> tuple[Source, list[str], Callable[[Chunk], tuple[ModelMatrix, Column]]]:
        """What to read, and a function from a chunk to its matrix and that one more column."""
        read, held = self.reader(), self.held
        if held is not None and _is_by_fitted_row(value, held):
            both = (
                ModelMatrix(self.design, held),
                _complete(from_vector(value, argument), held, argument),
            )
            return self.spec.source, [], lambda chunk: both
        spec, node = self.spec.expression(argument, value, Caller())
        scope = spec.scope

        def read_both(chunk: Chunk) -> tuple[ModelMatrix, Column]:
            matrix, column = read(chunk), Evaluator(chunk, scope, {}, held is not None).column(node)
            if column is None:
                raise LinregError(f"With data in chunks, {argument} must depend on each row alone.")
            return matrix, _complete(matrix.frame.rows.of(column), matrix.frame, argument)

        needed = (*spec.expressions, node) if held is None else (node,)
        return spec.source, scope.columns_of(needed), read_both

    def reduce_beside(
        self, other: "ModelData", work: Callable[[ModelMatrix, ModelMatrix], Result]
    ) -> Result:
        """The same, given another model's matrix for the same chunk."""
        if self.held is not None and other.held is not None:
            return self.reduce(lambda mine: other.reduce(lambda theirs: work(mine, theirs)))
        columns = list(dict.fromkeys(self.spec.columns + other.spec.columns))
        mine, theirs = replace(self, held=None).reader(), replace(other, held=None).reader()
        source = (
            other.spec.source if set(columns) <= set(other.spec.source.names) else self.spec.source
        )
        return source.reduce(columns, lambda chunk: work(mine(chunk), theirs(chunk)))

    def per_row(self, work: Work[Array], layout: Layout = None, **options: Any) -> Any:
        """A labelled value or row of values for each fitted row; see `labelled` for the options."""
        padded = self.spec.na_action == "exclude"
        return self.gather(lambda m: labelled(work(m), m.frame, layout, padded, **options), layout)

    def gather(self, work: Work[Any], layout: Layout, dtype: type = float) -> Any:
        """The Series or DataFrames that `work` gives, end to end."""
        if self.held is not None:
            return self.reduce(work)
        read = self.reader()
        return self.spec.source.gather(
            self.spec.columns, lambda c: work(read(c)), _like(layout, dtype)
        )

    def per_new_row(
        self, newdata: Any, work: Callable[..., Array], layout: Layout, weights: Any = None
    ) -> Any:
        """`work(matrix)` for each row of `newdata`; NaN where a predictor is missing."""
        source: Source = (
            Memory(newdata, private=False)
            if isinstance(newdata, pd.DataFrame | dict)
            else as_source(newdata)
        )
        spec, node = replace(self.spec, source=source), None
        columns = spec.scope.columns_of(tuple(predicting_variables(spec).values()))
        for name in columns:
            if name not in source.names:
                raise _absent(name, source)
        if weights is not None:
            spec, node = spec.expression("weights", weights, Caller())
            columns = list(dict.fromkeys(columns + spec.scope.columns_of((node,))))
        design, learned, scope, bare = self.design, self.learned, spec.scope, _bare(spec)

        def visit(chunk: Chunk) -> Any:
            evaluator = Evaluator(chunk, scope, learned)
            frame = Reading(bare, evaluator, new=True).frame(design)
            if node is not None:
                frame = replace(
                    frame,
                    weights=checked_weights(
                        frame.rows.of(evaluator.column(node)), frame.rows.index
                    ),
                )
            return labelled(work(ModelMatrix(design, frame)), frame, layout, padded=True)

        like = None if isinstance(source, Memory) else _like(layout, float)
        return spec.source.gather(columns, visit, like)

    def reader(self) -> Callable[[Chunk], ModelMatrix]:
        """It may be sent to Dask's workers, so it does not refer to the source."""
        spec, design, learned, held = _bare(self.spec), self.design, self.learned, self.held

        def read(chunk: Chunk) -> ModelMatrix:
            if held is not None:
                return ModelMatrix(design, held)
            return ModelMatrix(
                design, Reading(spec, Evaluator(chunk, spec.scope, learned)).frame(design)
            )

        return read


def labelled(
    values: Array,
    frame: Frame,
    layout: Layout,
    padded: bool,
    fill: float = np.nan,
    skip_unweighted: bool = False,
) -> pd.Series | pd.DataFrame:
    """With `padded`, a row that was dropped gets `fill`."""
    rows, index = frame.rows, frame.rows.index
    shown = None
    if skip_unweighted and frame.weights is not None and not frame.weights.all():
        shown = frame.weights > 0
    if padded and rows.complete is not None:
        values, index = _padded(values, rows.complete, fill), rows.labels
        shown = None if shown is None else _padded(shown, rows.complete, True)
    if shown is not None:
        values, index = values[shown], index[shown]
    if values.ndim == 1:
        return pd.Series(values, index.view(), name=layout, copy=False)
    return pd.DataFrame(values, index.view(), layout, copy=False)


def _is_by_fitted_row(value: Any, frame: Frame) -> bool:
    if isinstance(value, pd.Series):
        return value.index.equals(frame.rows.index)
    return is_vector(value) and len(value) == len(frame)


def _complete(column: Column, frame: Frame, argument: str) -> Column:
    if (absent := missing_in(column)).any():
        row = frame.rows.index[absent.argmax()]
        raise LinregError(f"{argument} is missing in row {row}. Leave out such rows with subset=.")
    return column


def _padded(values: Array, where: Array, fill: Any) -> Array:
    whole = np.full((len(where), *values.shape[1:]), fill)
    whole[where] = values
    return whole


def _like(layout: Layout, dtype: type) -> pd.Series | pd.DataFrame:
    if layout is None or isinstance(layout, str):
        return pd.Series(name=layout, dtype=dtype)
    return pd.DataFrame(columns=layout, dtype=dtype)


def _bare(spec: Specification) -> Specification:
    return spec if isinstance(spec.source, Memory) else replace(spec, source=Memory({}))


def _absent(name: str, source: Source) -> LinregError:
    if name == "(offset)":
        return LinregError(
            "The offset was given as numbers, so new rows have none. "
            "Give it as text instead, as in offset='log(hours)'."
        )
    hint = str(unknown_name(name, source)).partition(f"{name!r}.")[2]
    if "$" in name:
        hint = " To predict, fit with data= and plain column names."
    return LinregError(f"newdata has no column {name!r}, which the model uses.{hint}")
