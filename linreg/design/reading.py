"""Read the data: learn what the transforms need, find the levels, and do the first piece of work.

Chunks need all three done in as few passes as can be. So the design is guessed from the first
chunk, and one pass both checks the guess and works with it. A further pass is made only if a
transform had something to learn, or the guess was wrong.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from linreg.design.chunk_reading import Reading
from linreg.design.design import Design, design_of
from linreg.design.evaluate import Evaluator, Learned
from linreg.design.frame import Tally
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData, Work
from linreg.design.specification import Specification
from linreg.design.variables import Survey
from linreg.errors import LinregError, listed, warn
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, Result


def read(spec: Specification | ModelData, work: Work[Result]) -> tuple[ModelData, Result]:
    if isinstance(spec, ModelData):
        return spec, spec.reduce(work)
    if not isinstance(spec.source, Memory):
        return _read_chunks(spec, work)
    learned: Learned = {}
    reading = Reading(spec, Evaluator(spec.source.chunk(spec.columns), spec.scope, learned, True))
    tally = _checked(reading.tally, spec)
    design = design_of(spec, reading.survey)
    data = ModelData(spec, design, learned, tally, reading.frame(design))
    return data, data.reduce(work)


def _read_chunks(spec: Specification, work: Work[Result]) -> tuple[ModelData, Result]:
    bare = replace(spec, source=Memory({}))
    learned: Learned = {}
    no_rows = spec.source.first(spec.columns, lambda chunk: chunk[[]])
    survey: Survey | None = None
    guess: Design | None = None
    settled = False

    def visit(chunk: Chunk) -> tuple[Any, ...]:
        evaluator = Evaluator(chunk, bare.scope, learned)
        reading, result, failures = Reading(bare, evaluator), None, 0
        if guess is not None and not evaluator.lessons:
            try:
                result = work(ModelMatrix(guess, reading.frame(guess)))
            except LinregError:
                if settled:
                    raise
                failures = 1
        found = reading.survey if len(reading.rows.index) else None
        return evaluator.lessons, found, reading.tally, result, failures

    while True:
        if not settled:
            guess = None
            with suppress(LinregError, KeyError):
                first = Reading(bare, Evaluator(no_rows, bare.scope, learned)).survey
                guess = design_of(spec, first | (survey or {}))
        lessons, survey, tally, result, failures = spec.source.reduce(spec.columns, visit)
        if lessons and tally.complete:
            learned.update({key: it.conclude(it.summary) for key, it in lessons.items()})
            continue
        if not settled:
            tally, design = _checked(tally, spec), design_of(spec, survey or {})
        if settled or (not failures and guess is not None and _same(guess, design)):
            return ModelData(spec, design, learned, tally, None), result
        guess, settled = design, True


def _same(guess: Design, design: Design) -> bool:
    return (guess.variables, guess.response) == (design.variables, design.response)


def _checked(tally: Tally, spec: Specification) -> Tally:
    costs = listed(f"{label} ({count:,})" for label, count in tally.missing.items())
    if not tally.selected:
        raise LinregError(
            "subset leaves no rows." if "subset" in spec.options else "The data have no rows."
        )
    if tally.missing and spec.na_action == "fail":
        raise LinregError(f"Values are missing, and na_action='fail'. The counts are: {costs}.")
    if not tally.complete:
        empty = [label for label, count in tally.missing.items() if count == tally.selected]
        cause = (
            f"all values of {listed(empty)} are missing"
            if empty
            else f"values are missing in {costs}"
        )
        raise LinregError(f"There are no complete rows: {cause}. Drop a variable, or fill it in.")
    if not tally.weighted:
        raise LinregError("All the weights are zero. At least one row needs a positive weight.")
    for label, count in tally.undefined.items():
        warn(f"{label} is not defined (NaN) in {count:,} row(s), which were dropped as missing.")
    return tally
