"""Average over the fitted rows or new ones, within groups, in one pass over any source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, crossed
from linreg.design.frame import Frame
from linreg.design.model_data import ModelData
from linreg.design.reading.one_chunk import checked_weights
from linreg.errors import LinregError, listed, nearest_or_all
from linreg.expressions.caller import Caller
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.learning import Levels
from linreg.expressions.values import coded
from linreg.fitting.fitted import Fitted
from linreg.formula.syntax import Node, quoted
from linreg.inference.effects.counterfactual import Counterfactuals, PredictionRule
from linreg.inference.means.grid import MAX_GRID_ROWS, ReferenceGrid
from linreg.kind_table import from_kind
from linreg.sources.columns import Coded, Column
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, readable


@dataclass(frozen=True, eq=False)
class Question:
    """Each of its answers has, for each group, a total and its gradient."""

    answers: Callable[[Counterfactuals], Sequence[Floats]]
    size: int

    @classmethod
    def of_slope(cls, name: str, ends: Column) -> "Question":
        return cls(lambda sample: [sample.slopes(name, ends)], 1)

    @classmethod
    def of_predictions(cls, settings: dict[str, Column], size: int) -> "Question":
        return cls(lambda sample: sample.predictions_at_each(settings, size), size)


@dataclass(frozen=True, eq=False)
class GroupAverages:
    groups: pd.DataFrame
    values: Floats  # by answer and group: the average, and then its gradient
    note: str


def prediction_rule(fit: Fitted) -> PredictionRule:
    return PredictionRule(
        fit.point_estimates,
        ReferenceGrid(fit, {}).nodes,
        fit.spec.scope,
        fit.data.learned,
        fit.class_link,
    )


def averaged(
    fit: Fitted, questions: Sequence[Question], by: Sequence[str], newdata: Any, weights: Any
) -> GroupAverages:
    """`weights` is None for each row to count once, True for the fit's own, or a column."""
    data = fit.data if newdata is None else fit.data.on_new_rows(newdata)
    if weights is True and newdata is not None:
        raise LinregError("weights=True is for the fitted rows. Name a column of newdata.")
    extra = [("by", name) for name in by]
    if not isinstance(weights, bool | None):
        extra.append(("averaging weights", weights))
    data, nodes = _also_reading(data, extra)
    read, rule, scope = data.reader(), prediction_rule(fit), data.spec.scope
    whole, own_weights, n_by = isinstance(data.spec.source, Memory), weights is True, len(by)
    kind = Counterfactuals if fit.class_link is None else from_kind("ClassCounterfactuals")
    n_answers = sum(question.size for question in questions)

    def visit(chunk: Chunk) -> Any:
        """The count of rows, the levels of `by`, and each group's weight and totals."""
        matrix = read(chunk)
        if not len((counted := matrix.counted()).frame):
            return None
        rows = _counted_rows(matrix.frame, len(chunk))
        evaluator = Evaluator(chunk, scope, dict(rule.learned), whole)
        columns = [_column(evaluator, node)[rows] for node in nodes]
        shares = counted.frame.weights if own_weights else None
        if columns[n_by:]:
            shares = checked_weights(columns[n_by], counted.frame.rows.index)
        shares = np.ones(len(counted.frame)) if shares is None else shares
        factors = list(map(coded, columns[:n_by]))
        groups, keys = _grouped(factors, len(shares))
        _check_size(n_answers, len(keys), by)
        sample = kind(rule, chunk[rows], counted, groups, len(keys), shares)
        with np.errstate(all="ignore"):
            totals = np.stack([each for q in questions for each in q.answers(sample)], axis=1)
        by_key = dict(zip(keys, zip(sample.total(1.0), totals, strict=True), strict=True))
        return len(shares), tuple(map(Levels.of, factors)), by_key

    needed = scope.columns_of((*data.spec.expressions, *nodes))
    if (found := data.spec.source.reduce(needed, visit)) is None:
        raise LinregError("newdata has no row with a value for every predictor.")
    n_rows, levels, totals = found
    if not 0 < sum(weight for weight, _ in totals.values()) < np.inf:
        raise LinregError("weights must be finite in every row, and not all zero.")
    keys, table = _in_order(list(totals), levels, by)
    with np.errstate(all="ignore"):
        values = np.stack([totals[key][1] / totals[key][0] for key in keys], axis=1)
    if fit.class_link is not None:  # each class of each group is a group of the result
        classes = fit.class_link.classes
        table = table.loc[table.index.repeat(len(classes))].reset_index(drop=True)
        column = pd.Categorical(classes * len(keys), classes)
        table.insert(table.shape[1], fit.class_link.label, column, allow_duplicates=True)
        values = values.reshape(n_answers, len(table), -1)
    note = f"Averaged over {n_rows:,} {'fitted' if newdata is None else 'new'} row(s)"
    if own_weights or nodes[n_by:]:
        note += ", weighted"
    elif newdata is None and (fit.data.tally.log_weights or "weights" in fit.spec.options):
        note += ", each counted once (weights=True weights them as the fit does)"
    note += "; each has its own offset." if fit.has_offset else "."
    return GroupAverages(table, values, note)


def _counted_rows(frame: Frame, n_rows: int) -> Any:
    """The places in its chunk of the frame's rows that have weight."""
    has_all = len(frame) == n_rows and frame.rows.selected is None
    if has_all and (frame.weights is None or frame.weights.all()):
        return slice(None)
    rows = frame.rows.positions(n_rows)
    return rows if frame.weights is None else rows[frame.weights > 0]


def _also_reading(data: ModelData, extra: list[tuple[str, Any]]) -> tuple[ModelData, list[Node]]:
    spec, nodes = data.spec, []
    for argument, value in extra:
        known = readable(spec.source)
        if argument == "by" and value not in known and quoted(value) == value:
            hint = nearest_or_all(value, spec.source.names)
            raise LinregError(f"by names {value!r}, which is not a column of the data.{hint}")
        spec, node = spec.expression(argument, value, Caller())
        nodes.append(node)
    return replace(data, spec=spec), nodes


def _column(evaluator: Evaluator, node: Node) -> Any:
    if (column := evaluator.column(node)) is None:
        raise LinregError(f"With data in chunks, {node.text} must depend on each row alone.")
    return column


def _grouped(factors: list[Coded], n_rows: int) -> tuple[Integers, list[tuple[Any, ...]]]:
    """Each row's group, and each group's levels. None stands for a missing value."""
    groups, members = crossed([factor.codes for factor in factors], n_rows)
    columns = [((*factor.levels, None), factor.codes) for factor in factors]
    keys = [tuple(levels[codes[row]] for levels, codes in columns) for row in members]
    return groups, keys if factors else [()]


def _check_size(n_answers: int, n_groups: int, by: Sequence[str]) -> None:
    if n_answers * n_groups > MAX_GRID_ROWS:
        raise LinregError(
            f"{listed(by)} makes {n_groups:,} groups, so the table would pass the limit of "
            f"{MAX_GRID_ROWS:,} rows. Use a by with fewer values, such as 'cut(x, 5)'."
        )


def _in_order(
    keys: list[tuple[Any, ...]], levels: Sequence[Levels], by: Sequence[str]
) -> tuple[list[tuple[Any, ...]], pd.DataFrame]:
    """In the order of the levels, with missing values last."""
    places = [{level: i for i, level in enumerate((*each.in_use, None))} for each in levels]
    keys = sorted(keys, key=lambda key: [*map(dict.get, places, key)])
    table = pd.DataFrame(keys, pd.RangeIndex(len(keys)), list(by))
    for name, each in zip(by, levels, strict=True):
        if any(isinstance(level, str) for level in each.in_use):
            table[name] = pd.Categorical(table[name], each.in_use)
    return keys, table
