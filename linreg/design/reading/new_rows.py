"""Read new rows, to predict from, through what was learned in training."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.reading.one_chunk import Reading, checked_weights, predicting_variables
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.expressions.caller import Caller
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.sources import as_source
from linreg.sources.memory import Memory
from linreg.sources.misread import hint_for_absent
from linreg.sources.source import Chunk, Source, readable


def new_rows(
    spec: Specification, design: Design, learned: Learned, newdata: Any, weights: Any
) -> tuple[Source, list[str], Callable[[Chunk], Frame]]:
    """What to read, and a function from a chunk of it to its frame."""
    in_pandas = isinstance(newdata, pd.DataFrame | dict)  # which need no copy, as none is kept
    source = Memory(newdata, private=False) if in_pandas else as_source(newdata)
    spec, weighting = replace(spec, source=source), None
    needed = tuple(predicting_variables(spec).values())
    for name in spec.scope.columns_of(needed):
        if name not in readable(source):
            raise _absent(name, source)
    if weights is not None:
        spec, weighting = spec.expression("weights", weights, Caller())
        needed = (*needed, weighting)
    bare = spec.without_source()

    def read(chunk: Chunk) -> Frame:
        evaluator = Evaluator(chunk, bare.scope, learned)
        frame = Reading(bare, evaluator, new=True).frame(design)
        if weighting is None:
            return frame
        column = frame.rows.of(evaluator.column(weighting))
        return replace(frame, weights=checked_weights(column, frame.rows.index))

    return spec.source, spec.scope.columns_of(needed), read


def _absent(name: str, source: Source) -> LinregError:
    if name == "(offset)":
        return LinregError(
            "The offset was given as numbers, so new rows have none. "
            "Give it as text instead, as in offset='log(hours)'."
        )
    hint = hint_for_absent(name, source)
    if "$" in name:
        hint = " To predict, fit with data= and plain column names."
    return LinregError(f"newdata has no column {name!r}, which the model uses.{hint}")
