"""Turn one chunk into a model frame: evaluate, select, drop incomplete rows, check."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import blas

from linreg.arrays import Array, Floats, Mask
from linreg.design.design import Design
from linreg.design.evaluate import Evaluator
from linreg.design.frame import Frame, Rows, Tally
from linreg.design.scope import usage_in
from linreg.design.specification import Specification
from linreg.design.values import missing_in, numbers
from linreg.design.variables import Factor, Survey, surveyed
from linreg.errors import LinregError
from linreg.formula.syntax import Name, Node
from linreg.sources.columns import Coded, Column


class Reading:
    """The variables of one chunk, before their levels are agreed with the other chunks."""

    def __init__(self, spec: Specification, evaluator: Evaluator, new: bool = False) -> None:
        """In `new` rows, to predict from, only the predictors and the offsets are read."""
        formula, self.spec = spec.formula, spec
        variables = predicting_variables(spec) if new else spec.variables
        columns = {label: evaluator.column(node) for label, node in variables.items()}
        known = {label: column for label, column in columns.items() if column is not None}
        selected, unknown = (None, None) if new else _selection(spec, evaluator)
        labels = evaluator.chunk.index if selected is None else evaluator.chunk.index[selected]
        unusual = {label: column for label, column in known.items() if not _plainly_finite(column)}
        masks = {"(subset)": unknown} | {label: missing_in(c) for label, c in unusual.items()}
        within = Rows(labels, selected).of
        missing = {label: within(mask) for label, mask in masks.items() if mask is not None}
        missing = {label: mask for label, mask in missing.items() if mask.any()}
        self.rows = Rows(labels, selected, missing, evaluator.chunk.number)
        self.modelled = [
            *formula.predictors,
            *([formula.response.text] if formula.response and not new else []),
        ]
        self.offsets = [
            label for label in (*(o.text for o in formula.offsets), "(offset)") if label in known
        ]
        used = [label for label in (*self.modelled, *self.offsets, "(weights)") if label in known]
        self.columns = {label: self.rows.of(known[label]) for label in used}
        for label in unusual.keys() & self.columns.keys():
            _refuse_infinite(label, self.columns[label], self.rows.index)
        self.undefined = {
            label: count
            for label, mask in self.rows.missing.items()
            if label in variables
            and (count := _undefined(variables[label], within, mask, evaluator))
        }
        weights = self.columns.get("(weights)")
        self.weights = None if weights is None else checked_weights(weights, self.rows.index)

    @property
    def survey(self) -> Survey:
        return {
            label: surveyed(label, self.columns[label])
            for label in self.modelled
            if label in self.columns
        }

    @property
    def tally(self) -> Tally:
        n_rows = len(self.rows.index)
        positive = None if self.weights is None else self.weights[self.weights > 0]
        return Tally(
            selected=len(self.rows.labels),
            complete=n_rows,
            weighted=n_rows if positive is None else len(positive),
            log_weights=0.0 if positive is None else float(np.log(positive).sum()),
            total_weight=n_rows if positive is None else float(positive.sum()),
            total_response=self._total_response(),
            missing={label: int(mask.sum()) for label, mask in self.rows.missing.items()},
            undefined=self.undefined,
        )

    def _total_response(self) -> float:
        response = self.columns.get(str(self.spec.formula.response))
        return float(np.abs(response).sum(dtype=float)) if isinstance(response, np.ndarray) else 0.0

    def frame(self, design: Design) -> Frame:
        n_rows, response = len(self.rows.index), design.response
        if not n_rows:  # such a chunk's dtypes mean nothing
            values = {label: _no_rows(v) for label, v in design.variables.items()}
            return Frame(values, np.empty(0), self.weights, None, self.rows)
        values = {label: v.array(self.columns[label]) for label, v in design.variables.items()}
        offsets = [numbers(self.columns[label], label) for label in self.offsets]
        offset = sum(offsets[1:], offsets[0]) if offsets else None
        if offset is not None and offset.ndim > 1:
            raise LinregError("An offset must be one column of numbers.")
        if response is None or response.label not in self.modelled:
            return Frame(values, np.zeros(n_rows), None, offset, self.rows)
        y = response.array(self.columns[response.label])
        y = np.asarray(y > 0 if isinstance(response, Factor) else y, dtype=float)
        frame = Frame(values, y, self.weights, offset, self.rows)
        return _as_proportions(frame, response.label) if y.shape[1:] == (2,) else frame


def checked_weights(column: Column, index: pd.Index) -> Floats:
    weights = numbers(column, "weights")
    if weights.ndim > 1:
        raise LinregError("weights must be one column of numbers.")
    if (weights < 0).any():
        at = np.nanargmin(weights)
        raise LinregError(f"weights cannot be negative; row {index[at]} has {weights[at]:g}.")
    return weights


def predicting_variables(spec: Specification) -> dict[str, Node]:
    formula = spec.formula
    offset = {"(offset)": spec.options["offset"]} if "offset" in spec.options else {}
    return formula.predictors | {node.text: node for node in formula.offsets} | offset


def _no_rows(variable: Any) -> Array:
    width = len(getattr(variable, "suffixes", ("",)))
    return np.empty((0, width) if width > 1 else 0, dtype=int)


def _selection(spec: Specification, evaluator: Evaluator) -> tuple[Array | None, Mask | None]:
    """The rows that `subset` picks, and those where it is missing, which R counts as dropped."""
    if "subset" not in spec.options or (value := evaluator.value(spec.options["subset"])) is None:
        return None, None
    n_rows = len(evaluator.chunk)
    if isinstance(value, Coded) and value.kind == "logical":
        return value.codes != 0, value.codes < 0
    if isinstance(value, bool):
        return np.full(n_rows, value), None
    rows = np.ravel(numbers(value, "a subset that is not TRUE or FALSE"))
    if not evaluator.whole:
        raise LinregError("With data in chunks, subset must be a condition, such as 'year > 2004'.")
    if len(rows) == n_rows > 2 and np.isin(rows, (0, 1)).all():
        raise LinregError(
            "subset holds zeros and ones. Make it boolean, as in subset='train == 1'."
        )
    if isinstance(value, tuple) and value and isinstance(value[0], bool):
        raise LinregError(f"subset has {len(rows)} values, but the data have {n_rows} rows.")
    if (wrong := rows[~np.isin(rows, np.arange(n_rows))]).size:
        raise LinregError(
            f"subset must be booleans, or positions from 0 to {n_rows - 1}; got "
            f"{wrong[0]:g}. To pick rows by label, pass a pd.Index."
        )
    return rows.astype(np.intp), None


def _plainly_finite(column: Column) -> bool:
    """A quick look, which allocates nothing."""
    if not len(column):
        return True
    if isinstance(column, Coded):
        return column.codes.min() >= 0
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        return True
    values = column if isinstance(column, np.ndarray) else numbers(column).ravel("K")
    dot = blas.ddot if values.dtype == float else blas.sdot
    return dot(values, values) < np.inf


def _refuse_infinite(label: str, column: Column, index: pd.Index) -> None:
    if not isinstance(column, Coded) and len(rows := np.isinf(numbers(column)).nonzero()[0]):
        raise LinregError(
            f"{label} is inf or -inf in {len(rows)} row(s), first in row {index[rows[0]]}. "
            "Leave those rows out with subset=, or replace the values with NaN."
        )


def _undefined(node: Node, within: Any, missing: Mask, evaluator: Evaluator) -> int:
    if isinstance(node, Name):
        return 0
    for name in usage_in((node,)).names.keys() & evaluator.chunk.columns.keys():
        missing = missing & ~within(missing_in(evaluator.chunk.columns[name]))
    return int(missing.sum())


def _as_proportions(frame: Frame, label: str) -> Frame:
    if (frame.y < 0).any():
        raise LinregError(f"{label} holds counts, which cannot be negative; got {frame.y.min():g}.")
    trials = frame.y.sum(axis=1)
    return replace(
        frame.weighted(trials), y=frame.y[:, 0] / np.where(trials, trials, 1), trials=trials
    )
