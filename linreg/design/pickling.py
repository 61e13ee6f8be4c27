"""What a pickle keeps of a model's data: the columns that it reads, on the rows that it selects."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.design.reading.subset import selection
from linreg.design.specification import SELECTED, LeftOut, Specification
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.functions.own import TrainingSample
from linreg.expressions.scope import usage_in
from linreg.expressions.values import missing_in
from linreg.formula.syntax import Name, Node, walk
from linreg.sources.columns import Coded, Column, logical
from linreg.sources.kept import kept
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk

if TYPE_CHECKING:
    from linreg.design.model_data import ModelData


def for_pickle(data: "ModelData") -> "ModelData":
    spec = _trimmed(data.spec, data.learned)
    learned, held = _used(data.learned, spec), data.held
    if spec.left_out is None:
        return replace(data, spec=spec, learned=learned)
    if held is not None:
        rows = replace(held.rows, labels=_compact_labels(held.rows.labels), selected=None)
        held, learned = replace(held, rows=rows), _with_samples_of(spec, learned)
    spec = replace(spec, left_out=replace(spec.left_out, learned=learned))
    return replace(data, spec=spec, learned=learned, held=held)


def _trimmed(spec: Specification, learned: Learned) -> Specification:
    """With nothing of the user's that the model does not read."""
    unmodelled = {label: spec.variables[label] for label in spec.unmodelled(spec.variables)}
    gaps: dict[str, Node] = {label: Name(f"(gaps in {label})") for label in unmodelled}
    slim, scope, whole = replace(spec, gaps=gaps), spec.scope, isinstance(spec.source, Memory)
    if (subset := spec.options.get("subset")) is not None:
        left_out = spec.left_out or LeftOut(subset)
        slim = replace(slim, options=spec.options | {"subset": SELECTED}, left_out=left_out)
    wanted, in_calls = scope.columns_of((*slim.expressions, *spec.also_read)), _in_calls(slim)

    def keep(chunk: Chunk) -> Chunk:
        evaluator, columns = Evaluator(chunk, scope, dict(learned), whole), dict(chunk.columns)
        for label, node in unmodelled.items():
            absent = missing_in(evaluator.value(node))
            columns[f"(gaps in {label})"] = np.where(absent, np.nan, 0.0)
        selected, undecided = selection(subset, evaluator)
        if selected is None:
            return replace(chunk, columns={name: columns[name] for name in wanted})
        selected = np.arange(len(chunk))[selected]
        unsure = np.zeros(len(selected), bool) if undecided is None else undecided[selected]
        if unsure.all():
            selected, unsure = selected[:0], unsure[:0]
        # A row whose condition is missing must still count as dropped, so it repeats another.
        rows = np.where(unsure, selected[~unsure][:1], selected)
        names = (name for name in wanted if name != SELECTED.key)
        columns = {name: _compact(columns[name][rows], name in in_calls) for name in names}
        columns[SELECTED.key] = logical(np.ones(len(rows)), unsure)
        return replace(chunk, columns=columns, index=_compact_labels(chunk.index[selected]))

    source = kept(spec.source, scope.columns_of((*spec.expressions, *spec.also_read)), keep)
    spec = spec if source is spec.source else replace(slim, source=source)
    needed = scope.only((*spec.expressions, *spec.also_read))
    if spec.left_out is not None:  # the subset's lists would name rows that are left out
        others = scope.only((spec.left_out.subset,))
        single = {k: value for k, value in others.constants.items() if type(value) is not tuple}
        functions = others.functions | needed.functions
        needed = replace(needed, constants=single | needed.constants, functions=functions)
    return replace(spec, scope=needed)


def _in_calls(spec: Specification) -> set[str]:
    """The columns that are arguments, so that the positions of their categories may count."""
    return {*usage_in(tuple(r for r in spec.scope.expanded(spec.expressions) if r.children)).names}


def _used(learned: Learned, spec: Specification) -> Learned:
    """A column's type needs its levels only if they are categories that a call may count."""
    used = {node.text for root in spec.scope.expanded(spec.expressions) for node in walk(root)}
    in_calls = {Name(key).text for key in _in_calls(spec)} | _in_calls(spec)
    return {
        key: _compact(item, key[0] in in_calls) if isinstance(item, Coded) else item
        for key, item in learned.items()
        if key[0] in used
    }


def _with_samples_of(spec: Specification, learned: Learned) -> Learned:
    """The user's functions are checked beside the selected rows alone."""
    samples = {key: item for key, item in learned.items() if isinstance(item, TrainingSample)}
    if not samples:
        return learned
    fresh = {key: item for key, item in learned.items() if key not in samples}
    evaluator = Evaluator(spec.source.first(spec.columns, lambda c: c), spec.scope, fresh, True)
    for node in spec.scope.expanded(spec.expressions):
        evaluator.value(node)
    return learned | {k: replace(s, arguments=fresh[k].arguments) for k, s in samples.items()}


def _compact(column: Column, keep_categories: bool) -> Column:
    """Without the levels that no row has."""
    if not isinstance(column, Coded) or column.kind == "logical":
        return column
    if keep_categories and column.kind in ("factor", "ordered"):
        return column
    in_use = np.unique(column.codes[column.codes >= 0])
    codes = np.where(column.codes < 0, -1, np.searchsorted(in_use, column.codes))
    return replace(column, codes=codes, levels=tuple(column.levels[i] for i in in_use))


def _compact_labels(index: pd.Index) -> Any:
    if isinstance(index, pd.MultiIndex):
        index = index.remove_unused_levels()
        return index.set_levels([_compact_labels(level) for level in index.levels])
    return index.remove_unused_categories() if isinstance(index, pd.CategoricalIndex) else index
