"""Turn one chunk into a model frame: evaluate, select, drop incomplete rows, check.

For `y ~ log(x) + g` with `subset="year > 2004"`, the variables `y`, `log(x)` and `g` are computed
on every row. The rows that fail the condition or lack a value are dropped. What is left tells which
levels `g` has here, and `frame(design)` codes it by the levels of all the chunks.
"""

from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import blas

from linreg.arrays import Array, Floats, range_of
from linreg.design.design import Design
from linreg.design.frame import Frame, Rows, Tally, groups_key
from linreg.design.groups import GroupingSeen, as_labels
from linreg.design.reading.misread import MAX_UNSAMPLED_ROWS, NumericSample
from linreg.design.reading.subset import selection
from linreg.design.rounding import Rounding, derived_rounding, storage_over_spread, stored_rounding
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Variable, VariablesSeen, variable_seen
from linreg.errors import LinregError, UnseenLevelError
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.learning import Unlearned
from linreg.expressions.scope import usage_in
from linreg.expressions.values import is_categorical, is_column, missing_in, numbers
from linreg.formula.syntax import Name, Node, walk
from linreg.sources.columns import Coded, Column


class EvaluatedChunk:
    """The variables of one chunk, before their levels are agreed with the other chunks."""

    def __init__(self, spec: Specification, evaluator: Evaluator) -> None:
        self.spec, self.chunk, self.whole = spec, evaluator.chunk, evaluator.whole
        if usage_in(spec.expressions).functions:
            evaluator.counted = _rows_to_count(spec, evaluator)
        known: dict[str, Column] = {}
        self.stored: dict[str, str] = {}  # the variables that are columns of the data, and which
        for label, node in spec.variables.items():
            if (column := evaluator.column(node)) is not None:
                known[label] = column
                if isinstance(node, Name) and node.key in self.chunk.columns:
                    self.stored[label] = node.key
        # One pass over a long column shows both whether it has gaps, and codes such as -999.
        self.ranges = {
            label: range_of(column)
            for label, column in known.items()
            if isinstance(column, np.ndarray)
            and len(column) > MAX_UNSAMPLED_ROWS
            and column.dtype.kind == "f"
        }
        suspect = {k: v for k, v in known.items() if _may_lack_values(self.ranges.get(k, v))}
        self.rows = _rows_used(evaluator, spec.options.get("subset"), suspect)

        offsets = [node.text for node in spec.formula.offsets] + ["(offset)"]
        self.offsets = list(filter(known.__contains__, offsets))
        used = (*spec.modelled, *spec.formula.grouping_variables, *self.offsets, "(weights)")
        self.columns = {label: known[label] for label in used if label in known}
        if not self.rows.are_all:
            self.columns = {label: self.rows.of(column) for label, column in self.columns.items()}
        response = spec.formula.response
        self.response = None if response is None else self.columns.get(response.text)
        for label in filter(self.columns.__contains__, suspect):
            _refuse_infinite(label, self.columns[label], self.rows.index)
        weights = self.columns.get("(weights)")
        self.weights = None if weights is None else checked_weights(weights, self.rows.index)

    @property
    def variables_seen(self) -> VariablesSeen:
        return {
            label: variable_seen(label, self.columns[label], self._rounding(label))
            for label in self.spec.modelled
            if label in self.columns
        }

    @property
    def groups_seen(self) -> dict[str, GroupingSeen]:
        return {
            label: GroupingSeen.of(variables, self._labels)
            for label, variables in self.spec.formula.groupings.items()
            if len(self.rows.index) and self.columns.keys() >= {*variables}
        }

    @cached_property
    def _labels(self) -> dict[str, Column]:
        """The variables that name groups, coded once."""
        named = filter(self.columns.__contains__, self.spec.formula.grouping_variables)
        return {label: as_labels(self.columns[label]) for label in named}

    @property
    def tally(self) -> Tally:
        n_rows = len(self.rows.index)
        positive = None if self.weights is None else self.weights[self.weights > 0]
        return Tally(
            selected=len(self.rows.labels),
            complete=n_rows,
            weighted=self._observations(n_rows if positive is None else len(positive)),
            log_weights=0.0 if positive is None else float(np.log(positive).sum()),
            total_weight=n_rows if positive is None else float(positive.sum()),
            total_response=self._total_response(),
            missing={label: int(mask.sum()) for label, mask in self.rows.missing.items()},
            undefined={label: n for label in self.rows.missing if (n := self._undefined(label))},
        )

    @property
    def sample(self) -> NumericSample | None:
        """Of the data's own numeric columns, except those that only name groups."""
        groups = {*self.spec.formula.grouping_variables}.difference(self.spec.modelled)
        names = []
        for label, column in self.columns.items():
            if label not in groups and (not is_categorical(column) or label.startswith("cut(")):
                names += self._names_read(label)
        data, rows = self.chunk.columns, self.rows
        numeric = {name: c for name in names if isinstance(c := data[name], np.ndarray)}
        numeric.pop("(weights)", None)
        if not (numeric and len(rows.index)):
            return None
        ranges, stored = self.ranges if rows.are_all else {}, self.stored
        known = {stored[k]: (x, ranges.get(k)) for k, x in self.columns.items() if k in stored}
        return NumericSample.of(numeric, rows, known, self.whole)

    def _names_read(self, label: str) -> list[str]:
        if label in self.stored:
            return [self.stored[label]]
        return self.spec.scope.columns_of((self.spec.variables[label],))

    def _observations(self, n_weighted: int) -> int:
        if (observed := self.spec.response_reader.observed(self.response)) is None:
            return n_weighted
        return int((observed if self.weights is None else observed & (self.weights > 0)).sum())

    def _undefined(self, label: str) -> int:
        """The rows that a transform made missing, such as log(-1), though its inputs were not."""
        node, missing = self.spec.variables.get(label), self.rows.missing[label]
        if node is None or isinstance(node, Name):
            return 0
        for column in self._inputs(label):
            missing = missing & ~self.rows.among_selected(missing_in(column))
        return int(missing.sum())

    def _rounding(self, label: str) -> Rounding:
        column, node = self.columns[label], self.spec.variables[label]
        if isinstance(column, Coded) or node is self.spec.formula.response:
            return ()  # only the rank of the predictors' columns depends on it
        if label in self.stored:
            return stored_rounding(column)
        inputs = {name: self.rows.of(self.chunk.columns[name]) for name in self._names_read(label)}
        return derived_rounding(node, column, self.spec.scope, inputs, storage_over_spread)

    def _inputs(self, label: str) -> list[Column]:
        return [self.chunk.columns[name] for name in self._names_read(label)]

    def _total_response(self) -> float:
        response = self.response
        return float(np.abs(response).sum(dtype=float)) if isinstance(response, np.ndarray) else 0.0

    def frame(self, design: Design) -> Frame:
        try:
            return self._frame(design)
        except UnseenLevelError as error:
            raise self.rows.placed(error) from None

    def _frame(self, design: Design) -> Frame:
        n_rows, response = len(self.rows.index), design.response
        formula, variables = self.spec.formula, design.variables
        for part in filter(design.parts.__contains__, formula.parts):
            variables = design.parts[part].variables | variables
        groups = {groups_key(label): design.groups[label] for label in formula.groupings}
        if not n_rows:  # such a chunk's dtypes mean nothing
            values = {label: _no_rows(v) for label, v in variables.items()}
            values |= dict.fromkeys(groups, np.arange(0))
            return Frame(values, np.empty(0), self.weights, None, self.rows)
        values = {label: v.array(self.columns[label]) for label, v in variables.items()}
        values |= {key: grouping.codes(self._labels) for key, grouping in groups.items()}
        offsets = [numbers(self.columns[label], label) for label in self.offsets]
        offset = sum(offsets[1:], offsets[0]) if offsets else None
        if offset is not None and offset.ndim > 1:
            raise LinregError("An offset must be one column of numbers.")
        if response is None or response.label not in self.spec.modelled:
            return Frame(values, np.zeros(n_rows), None, offset, self.rows)
        try:
            y = np.asarray(response.array(self.columns[response.label]), dtype=float)
        except UnseenLevelError as error:  # to pass over its rows would flatter the model
            raise LinregError(f"The response {error} Relabel those rows, or drop them.") from None
        frame = Frame(values, y, self.weights, offset, self.rows)
        return self.spec.response_reader.read(frame, response.label)


def checked_weights(column: Column, index: pd.Index) -> Floats:
    weights = numbers(column, "weights")
    if weights.ndim > 1:
        raise LinregError("weights must be one column of numbers.")
    if (weights < 0).any():
        at = np.nanargmin(weights)
        raise LinregError(f"weights cannot be negative; row {index[at]} has {weights[at]:g}.")
    return weights


def _rows_used(evaluator: Evaluator, subset: Node | None, columns: dict[str, Column]) -> Rows:
    """The rows that `subset` picks, and which of them each of the `columns` lacks."""
    chunk = evaluator.chunk
    if subset is None and not columns:
        return Rows(chunk.index, None, {}, chunk.number)
    selected, undecided = selection(subset, evaluator)
    picked = Rows(chunk.index if selected is None else chunk.index[selected], selected)
    masks = {} if undecided is None else {"(subset)": undecided}
    masks |= {label: missing_in(column) for label, column in columns.items()}
    masks = {label: picked.among_selected(mask) for label, mask in masks.items()}
    missing = {label: mask for label, mask in masks.items() if mask.any()}
    return Rows(picked.labels, selected, missing, chunk.number)


def _rows_to_count(spec: Specification, evaluator: Evaluator) -> Any:
    """The rows that will be used, for a call such as `lump` that takes its levels from those.

    They are found from such a call's arguments, in place of its value.
    """
    nodes: list[Node] = []
    calls: list[Node] = []
    for root in spec.variables.values():
        own = list(filter(spec.scope.takes_levels_from_used_rows, walk(root)))
        arguments = [argument for call in own for argument in call.children] or [root]
        # Such a call inside another, as in i(lump(g), x), must wait for the rows too.
        nodes += [node for node in arguments if not any(inner in own for inner in walk(node))]
        calls += own
    if all((call.text, 0) in evaluator.learned for call in calls):
        return None
    columns = {node.text: found for node in nodes if is_column(found := evaluator.value(node))}
    rows = _rows_used(evaluator, spec.options.get("subset"), columns)
    if evaluator.unfinished:
        return Unlearned
    if rows.are_all or (evaluator.whole and not len(rows.index)):  # the latter is refused later
        return None
    return rows.positions(len(evaluator.chunk))


def _no_rows(variable: Variable) -> Array:
    width = 1 if isinstance(variable, Factor) else len(variable.suffixes)
    return np.empty((0, width) if width > 1 else 0, dtype=int)


def _may_lack_values(column: Column) -> bool:
    """A missing or infinite number shows in the sum of squares. So does a huge one, harmlessly."""
    if isinstance(column, np.ndarray):
        has_floats = column.dtype.kind == "f" and len(column) > 0
        return has_floats and not isfinite(blas.ddot(column, column))
    if isinstance(column, Coded):
        return column.codes.min(initial=0) < 0
    return not np.isfinite(numbers(column)).all()


def _refuse_infinite(label: str, column: Column, index: pd.Index) -> None:
    if not isinstance(column, Coded) and len(rows := np.isinf(numbers(column)).nonzero()[0]):
        raise LinregError(
            f"{label} is inf or -inf in {len(rows)} row(s), first in row {index[rows[0]]}. "
            "Leave those rows out with subset=, or replace the values with NaN."
        )
