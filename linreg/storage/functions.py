"""A user's own function is kept by name, with what it gave at a few values to know it again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.design.model_data import ModelData
from linreg.design.schema import OwnFunctions
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.expressions.scope import usage_in
from linreg.storage.container import Document, pairs, record
from linreg.storage.discretion import discreet_typical
from linreg.storage.learned import AcrossRows
from linreg.storage.values import array, read_values, text, write_value

N_PROBES = 5


def _in_formula(spec: Specification) -> list[str]:
    """Those that are needed even without the rows."""
    formula, offset = spec.formula, spec.options.get("offset")
    variables = map(formula.variables.get, (*formula.all_predictors, *formula.grouping_variables))
    roots = (formula.response, *variables, *formula.offsets, offset)
    called = usage_in(spec.scope.expanded(tuple(filter(None, roots)))).functions
    return [name for name in called if name in spec.scope.functions]


def require_functions(
    data: ModelData, probe: Document | None, given: Mapping[str, Any], has_rows: bool
) -> None:
    """Those that `load` was given must be there, and give the values that they gave."""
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
        if _in_formula(data.spec) and (typical := discreet_typical(data)):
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
    own, learned = OwnFunctions(data.spec.scope.functions), data.schema.learned
    learned = {key: item for key, item in learned.items() if not isinstance(item, AcrossRows)}
    matrix = replace(data.schema, learned=learned).matrix(
        {name: list(values) for name, values in rows.items()}, own
    )
    offset = np.zeros(len(matrix.frame)) if matrix.frame.offset is None else matrix.frame.offset
    return np.column_stack([matrix.whole(), offset])
