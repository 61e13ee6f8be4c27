"""What it takes to turn any rows into a model matrix.

For `y ~ poly(x, 2) + g + I(z / k)`, a schema holds the polynomials that `poly` learned, the levels
and contrasts of `g`, and the value that the caller's `k` had:

    schema.matrix({"x": [1, 2], "g": ["a", "b"], "z": [0, 5]}).whole()

It holds no rows, but for a few with which a function of the user's is checked on new ones.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from linreg.arrays import Array
from linreg.design.design import Design
from linreg.design.frame import Layout, empty_result, labelled
from linreg.design.matrix import ModelMatrix
from linreg.design.reading.one_chunk import EvaluatedChunk, checked_weights
from linreg.design.specification import Specification
from linreg.design.unseen import Tolerated, for_each_row
from linreg.errors import LinregError
from linreg.expressions.caller import Caller
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.scope import OF_A_FIT, Scope
from linreg.formula.formula import Formula
from linreg.formula.syntax import Node
from linreg.sources import as_source
from linreg.sources.memory import Memory
from linreg.sources.misread.headers import hint_for_absent
from linreg.sources.source import Chunk, Source, unreadable


@dataclass(frozen=True, eq=False)
class Schema:
    formula: Formula
    offset: Node | None  # the offset= argument; the formula holds its own offset() terms
    scope: Scope  # the caller's constants and functions
    learned: Learned  # by the transforms, and the types of the columns that they read
    design: Design  # the columns, with their levels and contrasts

    def matrix(self, rows: Any) -> ModelMatrix:
        """Of a table in memory, without the rows in which a predictor is missing."""
        spec, read = self._reader(rows, None)
        return spec.source.first(spec.columns, read)

    def per_row(
        self, rows: Any, work: Callable[[ModelMatrix], Array], layout: Layout, weights: Any = None
    ) -> Any:
        """`work(matrix)` for each row of any source; NaN where a predictor is missing."""
        is_tolerant = isinstance(rows, Tolerated)
        spec, read = self._reader(rows.rows if is_tolerant else rows, weights)

        def of_rows(chunk: Chunk) -> Any:
            matrix = read(chunk)
            return labelled(work(matrix), matrix.frame, layout, padded=True)

        visit = partial(for_each_row, of_rows, is_tolerant=is_tolerant)
        like = None if isinstance(spec.source, Memory) else empty_result(layout)
        return spec.source.gather(spec.columns, visit, like)

    def specification(self, source: Source) -> Specification:
        """What to read of new rows: the predictors and the offsets."""
        options = {} if self.offset is None else {"offset": self.offset}
        return Specification(self.formula.predicting, source, self.scope, options)

    def for_new_rows(self, rows: Any) -> Specification:
        """The same for the user's `newdata`, which must have those columns."""
        in_pandas = isinstance(rows, pd.DataFrame | dict)  # which need no copy, as none is kept
        source = Memory(rows, private=False) if in_pandas else as_source(rows)
        spec = self.specification(source)
        if absent := unreadable(spec.columns, source):
            raise _absent(absent[0], source)
        return spec

    def _reader(
        self, rows: Any, weights: Any
    ) -> tuple[Specification, Callable[[Chunk], ModelMatrix]]:
        """What to read, and a function from a chunk of it to its matrix."""
        spec, weighting = self.for_new_rows(rows), None
        if weights is not None:
            spec, weighting = spec.expression("weights", weights, Caller())
        bare, design, learned = spec.without_source(), self.design, self.learned

        def read(chunk: Chunk) -> ModelMatrix:
            evaluator = Evaluator(chunk, bare.scope, learned)
            frame = EvaluatedChunk(bare, evaluator).frame(design)
            if weighting is not None:  # a missing weight costs a new row only its interval
                column = frame.rows.of(evaluator.column(weighting))
                frame = replace(frame, weights=checked_weights(column, frame.rows.index))
            return ModelMatrix(design, frame)

        if weighting is not None:
            spec = replace(spec, options=spec.options | {"weights": weighting})
        return spec, read


def _absent(name: str, source: Source) -> LinregError:
    if name == "(offset)":
        return LinregError(
            "The offset was given as numbers, so new rows have none. "
            "Give it as text instead, as in offset='log(hours)'."
        )
    hint = hint_for_absent(name, source)
    if "$" in name:
        hint = " To predict, fit with data= and plain column names."
    elif name.partition("(")[0] in OF_A_FIT:
        hint = " Add a column of that name, with the other fit's values for the new rows."
    return LinregError(f"newdata has no column {name!r}, which the model uses.{hint}")
