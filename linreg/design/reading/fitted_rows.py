"""Read the data: learn what transforms need, find the levels, and do the first piece of work."""

from dataclasses import replace

from linreg.design.design import design_of
from linreg.design.frame import Tally
from linreg.design.model_data import ModelData, Work
from linreg.design.reading.misread import check_columns
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import LeftOut, Specification
from linreg.errors import LinregError, listed, warn
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.sources.memory import Memory
from linreg.sources.source import Result


def read(
    spec: Specification | ModelData, work: Work[Result], by_own_groups: bool = False
) -> tuple[ModelData, Result]:
    """The work is given here so that, on chunks, it can share a pass with the reading.

    With groupings, it can only if it goes `by_own_groups`: each chunk's design then has just that
    chunk's groups, and the results must be merged by their labels.
    """
    if isinstance(spec, ModelData):
        return spec, spec.reduce(work)
    if not isinstance(spec.source, Memory):
        return _read_chunks(spec, work, by_own_groups)
    left_out = spec.left_out if "subset" in spec.options else None
    learned: Learned = {} if left_out is None else dict(left_out.learned)
    chunk = spec.source.chunk(spec.columns)
    evaluated = EvaluatedChunk(spec, Evaluator(chunk, spec.scope, learned, whole=True))
    if left_out is not None:
        left_out.require_known(learned)
    tally = _checked(evaluated.tally, spec)
    variables = evaluated.variables_seen
    check_columns(spec, variables, evaluated.sample, tally)
    design = design_of(spec, variables, evaluated.groups_seen, rows_held=tally.complete)
    data = ModelData(spec, design, learned, tally, evaluated.frame(design))
    return data, data.reduce(work)


def _read_chunks(
    spec: Specification, work: Work[Result], by_own_groups: bool
) -> tuple[ModelData, Result]:
    from linreg.design.reading.many_chunks import learn_from_chunks

    learned, found = learn_from_chunks(spec, work, by_own_groups=by_own_groups)
    if spec.left_out is not None and "subset" in spec.options:
        LeftOut(spec.left_out.subset).require_known(learned)  # chunks learn everything afresh
    assert found.tally is not None  # it is lacking only while a transform is still learning
    tally = _checked(_in_formula_order(found.tally, spec), spec)
    check_columns(spec, found.variables, found.sample, tally)
    data = ModelData(spec, design_of(spec, found.variables, found.groups), learned, tally, None)
    return data, found.result if found.worked_with(data.design) else data.reduce(work)


def _in_formula_order(tally: Tally, spec: Specification) -> Tally:
    """Merging lists the variables in the order in which their first gaps turned up."""
    labels = filter(tally.missing.__contains__, ["(subset)", *spec.variables])
    return replace(tally, missing={label: tally.missing[label] for label in labels})


def _checked(tally: Tally, spec: Specification) -> Tally:
    costs = (f"{label} ({count:,})" for label, count in tally.missing.items())
    if not tally.selected:
        raise LinregError(
            "subset leaves no rows." if "subset" in spec.options else "The data have no rows."
        )
    if tally.missing and spec.na_action == "fail":
        raise LinregError(
            f"Values are missing, and na_action='fail'. The counts are: {listed(costs)}."
        )
    if not tally.complete:
        empty = [label for label, count in tally.missing.items() if count == tally.selected]
        cause = (
            f"all values of {listed(empty)} are missing"
            if empty
            else f"values are missing in {listed(costs)}"
        )
        raise LinregError(f"There are no complete rows: {cause}. Drop a variable, or fill it in.")
    if not tally.weighted:
        raise LinregError("All the weights are zero. At least one row needs a positive weight.")
    for label, count in tally.undefined.items():
        warn(f"{label} is not defined (NaN) in {count:,} row(s), which were dropped as missing.")
    return tally
