"""Read the data: learn what transforms need, find the levels, and do the first piece of work."""

from dataclasses import replace

from linreg.design.design import design_of
from linreg.design.frame import Tally
from linreg.design.model_data import ModelData, Work
from linreg.design.reading.glimpse import Glimpse
from linreg.design.reading.many_chunks import explore
from linreg.design.reading.missing_codes import warn_of_codes
from linreg.design.reading.one_chunk import Reading
from linreg.design.reading.totals import refuse_row_of_totals
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, warn
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.sources.memory import Memory
from linreg.sources.source import Result


def read(spec: Specification | ModelData, work: Work[Result]) -> tuple[ModelData, Result]:
    """The work is given here so that, on chunks, it can share a pass with the reading."""
    if isinstance(spec, ModelData):
        return spec, spec.reduce(work)
    if not isinstance(spec.source, Memory):
        return _read_chunks(spec, work)
    learned: Learned = {}
    chunk = spec.source.chunk(spec.columns)
    reading = Reading(spec, Evaluator(chunk, spec.scope, learned, whole=True))
    tally = _checked(reading.tally, spec)
    design = design_of(spec, reading.survey)
    _examine(reading.glimpse, spec, tally)
    data = ModelData(spec, design, learned, tally, reading.frame(design))
    return data, data.reduce(work)


def _read_chunks(spec: Specification, work: Work[Result]) -> tuple[ModelData, Result]:
    learned, found = explore(spec, work)
    assert found.tally is not None  # only a chunk with lessons can lack one
    tally = _checked(_in_formula_order(found.tally, spec), spec)
    data = ModelData(spec, design_of(spec, found.survey), learned, tally, None)
    _examine(found.glimpse, spec, tally)
    return data, found.result if found.worked_with(data.design) else data.reduce(work)


def _examine(glimpse: Glimpse | None, spec: Specification, tally: Tally) -> None:
    """Look for numbers that are not observations. Whoever chose the rows has looked at them."""
    if glimpse is None:
        return
    if "subset" not in spec.options and tally.weighted == tally.complete:
        refuse_row_of_totals(glimpse, spec.source, tally.selected)
    warn_of_codes(glimpse, spec.expressions)


def _in_formula_order(tally: Tally, spec: Specification) -> Tally:
    """Merging lists the variables in the order in which their first gaps turned up."""
    labels = filter(tally.missing.__contains__, ["(subset)", *spec.variables])
    return replace(tally, missing={label: tally.missing[label] for label in labels})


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
