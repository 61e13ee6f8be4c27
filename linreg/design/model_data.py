"""A design together with its rows, wherever they are.

Work on the rows is a function of one chunk's model matrix. A table in memory is a single chunk:

    data.reduce(lambda matrix: matrix.frame.y.sum())     # the chunks' results, added up
    data.per_row(lambda matrix: matrix.times(beta))      # a Series with the data's labels
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.arrays import Array, Floats
from linreg.design.design import Design
from linreg.design.frame import Frame, Layout, Tally, empty_result, labelled
from linreg.design.matrix import ModelMatrix
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.expressions.caller import Caller
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.scope import is_vector
from linreg.expressions.values import missing_in
from linreg.formula.dialect import FormulaPart
from linreg.solve.triangle import Triangle
from linreg.sources.columns import Column
from linreg.sources.converting import from_vector
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Result, Source, readable, require_rows, unreadable

if TYPE_CHECKING:
    from linreg.design.schema import Schema
    from linreg.design.typical import Description, Typical

Work = Callable[[ModelMatrix], Result]


@dataclass(frozen=True, eq=False)
class Remembered:
    """What a fit that was loaded without its rows knows of them. None is what the file lacks."""

    document: dict[str, Any]  # all that the file said, to be saved again as it is
    typical: "dict[str, Typical] | None" = None
    mean_offset: float | None = None
    column_means: Floats | None = None
    residuals: pd.Series | None = None  # as many as a summary shows
    smearing: float | None = None  # for the mean of a response that is modelled as a logarithm
    weights_vary: bool = False
    type_3: Floats | None = None  # a row of the terms' statistics, and one of their df
    nests: dict[str, list[str]] | None = None  # the factors that each is nested in
    nested_levels: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # that occur together


@dataclass(frozen=True, eq=False)
class ModelData:
    """Work may be sent to Dask's workers, so it must not refer to this object or to its fit."""

    spec: Specification
    design: Design
    learned: Learned
    tally: Tally
    held: Frame | None  # the one frame of a table in memory
    remembered: Remembered | None = field(default=None, kw_only=True)  # if loaded with no rows

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds only what the model uses."""
        from linreg.design.pickling import for_pickle

        return vars(replace(self, **for_pickle(self.spec, self.learned, self.held)))

    def __deepcopy__(self, memo: Any) -> "ModelData":
        return self  # it never changes, and a copy must keep the columns that a pickle drops

    @cached_property
    def schema(self) -> "Schema":
        from linreg.design.schema import Schema

        spec = self.spec
        scope = spec.scope.with_constant("(subset)", None)
        return Schema(spec.formula, spec.options.get("offset"), scope, self.learned, self.design)

    @cached_property
    def description(self) -> "Description":
        """It takes one pass over the rows."""
        from linreg.design.typical import Describer, Description

        if (known := self.remembered) is not None and known.typical is not None:
            return Description(known.typical, known.mean_offset, known.column_means)
        describer = Describer(self.schema.specification(Memory({})), self.design, self.learned)
        read, in_chunks = self.reader(), self.held is None

        def describe(chunk: Chunk) -> Any:
            matrix = read(chunk)
            # Few verbs need the sums, but in chunks they would cost those a pass of their own.
            sums = matrix.sums() if in_chunks else None
            return describer.summaries(chunk, matrix.frame.rows), sums

        summaries, sums = self.spec.source.reduce(self.spec.columns, describe)
        return describer.description(summaries, sums / self.tally.complete if in_chunks else None)

    @cached_property
    def column_means(self) -> Floats | None:
        """Of the model matrix, unweighted."""
        if self.held is None:
            return self.description.column_means
        return self.reduce(ModelMatrix.sums) / self.tally.complete

    def with_design(self, design: Design) -> "ModelData":
        return replace(self, design=design)

    def only(self, terms: Iterable[int]) -> "ModelData":
        """With the columns of these terms alone; -1 is the intercept."""
        return self.with_design(self.design.only(terms))

    def needing(self, parts: Iterable[FormulaPart]) -> "ModelData":
        """New rows must then have the variables of these parts of the formula too."""
        formula = replace(self.spec.formula, parts_to_predict=tuple(parts))
        return replace(self, spec=replace(self.spec, formula=formula))

    def on_new_rows(self, newdata: Any, with_response: bool = False) -> "ModelData":
        """To reduce over other rows. A response comes with its weights, if they have those."""
        spec, own = self.schema.for_new_rows(newdata), self.spec
        if with_response:
            formula = replace(spec.formula, response=own.formula.response)
            spec = replace(spec, formula=formula, response_reader=own.response_reader)
            if absent := unreadable(spec.columns, spec.source):
                raise LinregError(f"newdata needs the response too, and has no {absent[0]!r}.")
            if "weights" in own.options:
                weighted = replace(spec, options=spec.options | {"weights": own.options["weights"]})
                spec = weighted if readable(spec.source) >= {*weighted.columns} else spec
        return replace(self, spec=spec, held=None, remembered=None)

    def also_reading(
        self, argument: str, texts: Iterable[str], caller: Caller | None = None
    ) -> "ModelData":
        """With expressions outside the formula, whose columns a pickle must keep."""
        spec, caller = replace(self.spec, also_read=()), caller or Caller()
        for text in texts:
            spec, node = spec.expression(argument, text, caller)
            spec = replace(spec, also_read=(*spec.also_read, node))
        return replace(self, spec=spec)

    def in_memory(self, purpose: str) -> ModelMatrix:
        require_rows(self.spec.source)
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

    def require_one_order(self, purpose: str) -> None:
        """To be called after the passes of a result that goes by the positions of the rows."""
        if self.held is None:
            from linreg.sources.passes import require_one_order

            require_one_order(self.spec.source, purpose)

    def triangle(self, work: Work[Triangle | None]) -> Floats:
        """The square factor of the chunks' triangles, merged."""
        triangle = self.reduce(work)
        assert triangle is not None  # some row has weight
        return triangle.factor

    def reduce_with(
        self, argument: str, value: Any, work: Callable[[ModelMatrix, Column], Result]
    ) -> Result:
        """The same, given one more column: an expression, or a value for each row."""
        source, columns, read = self.reader_with(argument, value)
        return source.reduce(columns, lambda chunk: work(*read(chunk)))

    def reduce_beside(
        self, other: "ModelData", work: Callable[[ModelMatrix, ModelMatrix], Result]
    ) -> Result:
        """The same, given another model's matrix for the same chunk."""
        if self.held is not None and other.held is not None:
            return self.reduce(lambda mine: other.reduce(lambda theirs: work(mine, theirs)))
        for data in (self, other):
            require_rows(data.spec.source)
        mine, theirs = (replace(data, held=None).reader() for data in (self, other))
        from linreg.sources.passes import reduce_shared

        return reduce_shared(
            (self.spec.source, self.spec.columns),
            (other.spec.source, other.spec.columns),
            lambda chunk: work(mine(chunk), theirs(chunk)),
        )

    def gather(self, work: Work[Any], layout: Layout, dtype: type = float) -> Any:
        """The Series or DataFrames that `work` gives, end to end."""
        if self.held is not None:
            return self.reduce(work)
        read, like = self.reader(), empty_result(layout, dtype)
        return self.spec.source.gather(self.spec.columns, lambda chunk: work(read(chunk)), like)

    def per_row(self, work: Work[Array], layout: Layout = None, **options: Any) -> Any:
        """A labelled value or row of values for each fitted row; see `labelled` for the options."""
        padded = self.spec.na_action == "exclude"
        return self.gather(lambda m: labelled(work(m), m.frame, layout, padded, **options), layout)

    def predicted(
        self, newdata: Any, work: Work[Array], layout: Layout = None, weights: Any = None
    ) -> Any:
        """`work` for each row of `newdata`, or with None each fitted row. NaN where missing."""
        if newdata is None:
            return self.per_row(work, layout)
        return self.schema.per_row(newdata, work, layout, weights)

    def reader(self) -> Callable[[Chunk], ModelMatrix]:
        """A function from a chunk to its matrix."""
        design, learned, held = self.design, self.learned, self.held
        if held is not None:
            return lambda chunk: ModelMatrix(design, held)
        spec = self.spec.without_source()

        def read(chunk: Chunk) -> ModelMatrix:
            evaluated = EvaluatedChunk(spec, Evaluator(chunk, spec.scope, learned))
            return ModelMatrix(design, evaluated.frame(design))

        return read

    def reader_with(
        self, argument: str, value: Any
    ) -> tuple[Source, list[str], Callable[[Chunk], tuple[ModelMatrix, Column]]]:
        """What to read, and a function from a chunk to its matrix and one more column."""
        require_rows(self.spec.source)
        read, held = self.reader(), self.held
        if held is not None and _is_by_fitted_row(value, held):
            given = _complete(from_vector(value, argument), held, argument)
            return self.spec.source, [], lambda chunk: (read(chunk), given)
        spec, node = self.spec.expression(argument, value, Caller())
        scope, whole = spec.scope, held is not None

        def read_both(chunk: Chunk) -> tuple[ModelMatrix, Column]:
            matrix, column = read(chunk), Evaluator(chunk, scope, {}, whole).column(node)
            if column is None:
                raise LinregError(f"With data in chunks, {argument} must depend on each row alone.")
            return matrix, _complete(matrix.frame.rows.of(column), matrix.frame, argument)

        needed = (node,) if whole else (*spec.expressions, node)
        return spec.source, scope.columns_of(needed), read_both


def _is_by_fitted_row(value: Any, frame: Frame) -> bool:
    if isinstance(value, pd.Series):
        return value.index.equals(frame.rows.index)
    return is_vector(value) and len(value) == len(frame)


def _complete(column: Column, frame: Frame, argument: str) -> Column:
    if (absent := missing_in(column)).any():
        row = frame.rows.index[absent.argmax()]
        raise LinregError(f"{argument} is missing in row {row}. Leave out such rows with subset=.")
    return column
