"""What a file makes of each column's typical values: the reference grid, and a probe of functions.

The grid is what marginal means would otherwise take from the rows. A user's own function is kept by
name, with what it gave across the columns' ranges, so that `load` can know it again.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.design.design import Design
from linreg.design.model_data import ModelData, Remembered
from linreg.design.specification import Specification
from linreg.design.typical import Typical
from linreg.errors import LinregError, listed
from linreg.expressions.functions.own import TrainingSample
from linreg.expressions.scope import usage_in
from linreg.fitting.fitted import Fitted
from linreg.inference.means.grid import ReferenceGrid
from linreg.inference.means.weighting import Weighting
from linreg.storage.container import Document, items, pairs, record, records, require
from linreg.storage.disclosure import disclosed_typical
from linreg.storage.learned import AcrossRows
from linreg.storage.values import (
    array,
    count,
    flag,
    number,
    read_value,
    read_values,
    text,
    texts,
    write_value,
)

N_PROBES = 5


def write_grid(fit: Fitted) -> Document | None:
    with suppress(LinregError):  # what the fit cannot do with its rows, it need not do without
        if (typical := disclosed_typical(fit.data)) is not None:
            weighting = Weighting(grid := ReferenceGrid.of(fit))
            cells = weighting.nested_cells.positions if weighting.uneven_nests else {}
            return {
                "typical": [_write_typical(name, column) for name, column in typical.items()],
                "mean_offset": fit.data.description.mean_offset,
                "column_means": fit.data.column_means,
                "nests": list(weighting.uneven_nests.items()),
                "nested_levels": [
                    [key, write_value(tuple(grid.predictors[key].values[i] for i in places))]
                    for key, places in cells.items()
                ],
            }
    return None


def read_grid(document: Document, design: Design) -> Remembered:
    if (grid := document.get("grid")) is None:
        return Remembered(document)
    levels = {text(name): read_values(each) for name, each in pairs(record(grid)["nested_levels"])}
    require(len(set(map(len, levels.values()))) <= 1, "its nested levels differ in number")
    return Remembered(
        document,
        typical={text(each["column"]): _read_typical(each) for each in records(grid["typical"])},
        mean_offset=None if grid["mean_offset"] is None else number(grid["mean_offset"]),
        column_means=array(grid, "column_means", len(design.assign)),
        nests={text(inner): list(texts(outers)) for inner, outers in pairs(grid["nests"])},
        nested_levels=levels,
    )


def _write_typical(name: str, column: Typical) -> Document:
    return {
        "column": name,
        "mean": write_value(column.mean),
        "range": write_value((column.least, column.most)),
        "values": write_value(column.values),
        "counts": column.counts,
        "is_factor": column.is_factor,
    }


def _read_typical(fields: Document) -> Typical:
    values, counts = read_values(fields["values"]), tuple(map(count, items(fields["counts"])))
    require(len(values) == len(counts), "a column's values and counts differ in number")
    least, most = read_values(*pairs([fields["range"]]))
    return Typical(
        read_value(fields["mean"]), least, most, values, counts, flag(fields["is_factor"])
    )


def _in_formula(spec: Specification) -> list[str]:
    """The user's functions that are needed even without the rows."""
    formula, offset = spec.formula, spec.options.get("offset")
    variables = map(formula.variables.get, (*formula.all_predictors, *formula.grouping_variables))
    roots = (formula.response, *variables, *formula.offsets, offset)
    called = usage_in(spec.scope.expanded(tuple(filter(None, roots)))).functions
    return [name for name in called if name in spec.scope.functions]


def require_functions(
    data: ModelData, probe: Document | None, given: Mapping[str, Any], has_rows: bool
) -> None:
    """`load` must be given the user's functions, and they must give the values that they gave."""
    needed = data.spec.scope.functions if has_rows else _in_formula(data.spec)
    if lacking := [name for name in needed if name not in given]:
        example = ", ".join(f"{name!r}: {name}" for name in lacking)
        raise LinregError(
            f"This fit calls your own {listed(lacking)}, and a file holds no code. "
            f"Pass load(path, functions={{{example}}})."
        )
    if probe is None:
        return
    rows = {text(k): read_values(each)[:N_PROBES] for k, each in pairs(record(probe)["rows"])}
    saved = array(probe, "matrix", range(N_PROBES + 1), len(data.design.assign) + 1)
    found, slack = _matrix(data, rows), 1e-9 * np.abs(saved).max(axis=0, initial=0)
    if found.shape != saved.shape or (np.abs(found - saved) > slack).any():
        raise LinregError(
            f"functions= gives other values than {listed(_in_formula(data.spec))} gave when "
            "the model was fitted. Pass the same function, with the same values of its variables."
        )


def write_probe(data: ModelData) -> Document | None:
    """Made-up rows across the range of each column, and their model matrix."""
    with suppress(LinregError):  # a function may work only on the fitted rows
        if _in_formula(data.spec) and (typical := disclosed_typical(data)):
            rows = {}
            for name, column in typical.items():
                values = column.values or (column.mean,)
                if isinstance(column.mean, tuple):
                    return None
                if not column.values and isinstance(column.mean, float):
                    values = tuple(np.linspace(column.least, column.most, N_PROBES).tolist())
                rows[name] = tuple(values[i % len(values)] for i in range(N_PROBES))
            written = [[name, write_value(values)] for name, values in rows.items()]
            return {"rows": written, "matrix": _matrix(data, rows)}
    return None


def _matrix(data: ModelData, rows: dict[str, Any]) -> Any:
    """With the offset as its last column. The training sample is left out, as it is on loading."""
    of_rows = AcrossRows | TrainingSample
    learned = {key: item for key, item in data.learned.items() if not isinstance(item, of_rows)}
    columns = {name: list(values) for name, values in rows.items()}
    matrix = replace(data.schema, learned=learned).matrix(columns)
    offset = np.zeros(len(matrix.frame)) if matrix.frame.offset is None else matrix.frame.offset
    return np.column_stack([matrix.whole(), offset])
