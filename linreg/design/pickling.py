"""What a pickle keeps of a model's data: the columns that it reads, on the rows that it selects.

For `y ~ . - name` with `subset="year > 2004"`, the rows of earlier years go, and the condition
becomes a column `(selected)`. `name` only costs the rows in which it is missing, so it becomes a
column `(gaps in name)` of zeros and NaN. `withheld.py` sees to the levels of the rows that went.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.design.frame import Frame
from linreg.design.reading.subset import selection
from linreg.design.specification import SELECTED, LeftOut, Specification
from linreg.design.withheld import Key, StandIns, disguised, stand_ins, written_in
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.functions.own import TrainingSample
from linreg.expressions.values import missing_in
from linreg.formula.syntax import Call, Name, Node, quoted, walk
from linreg.sources.columns import Coded, Column, logical
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk
from linreg.sources.stream import kept

# These read a category by its label alone. Any other call may count its position, as < does.
_BY_LABEL = {"==", "!=", "%in%", "factor", "as.factor", "as.character", "is.na"}


def for_pickle(spec: Specification, learned: Learned, held: Frame | None) -> dict[str, Any]:
    """These three fields of a `ModelData`, with only what a pickle may hold."""
    spare, names = _spare_categories(spec, learned), stand_ins(spec, learned)
    spec = _trimmed(spec, learned, spare, names)
    learned = _used(learned, spec, spare)
    if spec.left_out is None:
        return {"spec": spec, "learned": learned, "held": held}
    learned = {key: disguised(item, names.get(key)) for key, item in learned.items()}
    if held is not None:
        labels = _compact_labels(held.rows.labels, held.rows.missing.get("(subset)"))
        rows = replace(held.rows, labels=labels, selected=None)
        held, learned = replace(held, rows=rows), _with_samples_of(spec, learned)
    spec = replace(spec, left_out=replace(spec.left_out, learned=learned))
    return {"spec": spec, "learned": learned, "held": held}


def _spare_categories(spec: Specification, learned: Learned) -> dict[str, set[Any]]:
    """For each column, the categories that a call needs even if no row of the pickle has them."""
    roots = spec.scope.expanded((*spec.variables.values(), *spec.also_read))
    nodes = [node for root in roots for node in walk(root)]
    written = written_in(spec, roots)
    spare: dict[str, set[Any]] = defaultdict(set)
    for call in nodes:
        verbs = [call.function] if isinstance(call, Call) else getattr(call, "operators", [""])
        by_label = "subset" in spec.options and _BY_LABEL.issuperset(verbs)
        for name in call.children:
            if isinstance(name, Name) and isinstance(like := learned.get((name.text, 0)), Coded):
                is_counted = like.kind == "ordered" or (like.kind == "factor" and not by_label)
                spare[name.key].update(like.levels if is_counted else written)
    return spare


def _trimmed(
    spec: Specification, learned: Learned, spare: dict[str, set[Any]], names: dict[Key, StandIns]
) -> Specification:
    """With nothing of the user's that the model does not read."""
    unmodelled = {label: spec.variables[label] for label in spec.unmodelled(spec.variables)}
    gaps: dict[str, Node] = {label: Name(f"(gaps in {label})") for label in unmodelled}
    slim, scope, whole = replace(spec, gaps=gaps), spec.scope, isinstance(spec.source, Memory)
    if (subset := spec.options.get("subset")) is not None:
        left_out = spec.left_out or LeftOut(subset)
        slim = replace(slim, options=spec.options | {"subset": SELECTED}, left_out=left_out)
    wanted = scope.columns_of((*slim.expressions, *spec.also_read))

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
        columns = {
            name: disguised(
                _compact(columns[name][rows], spare[name]), names.get((quoted(name), 0))
            )
            for name in wanted
            if name != SELECTED.key
        }
        columns[SELECTED.key] = logical(np.ones(len(rows)), unsure)
        return replace(chunk, columns=columns, index=_compact_labels(chunk.index[selected], unsure))

    source = kept(spec.source, scope.columns_of((*spec.expressions, *spec.also_read)), keep)
    spec = spec if source is spec.source else replace(slim, source=source)
    needed = scope.only((*spec.expressions, *spec.also_read))
    if spec.left_out is not None:  # the subset's lists would name rows that are left out
        others = scope.only((spec.left_out.subset,))
        single = {k: value for k, value in others.constants.items() if type(value) is not tuple}
        functions = others.functions | needed.functions
        needed = replace(needed, constants=single | needed.constants, functions=functions)
    return replace(spec, scope=needed)


def _used(learned: Learned, spec: Specification, spare: dict[str, set[Any]]) -> Learned:
    """A column's type keeps its levels only if a call needs them all."""
    used = {node.text for root in spec.scope.expanded(spec.expressions) for node in walk(root)}
    by_text = {Name(key).text: categories for key, categories in spare.items()} | spare

    def trimmed(label: str, item: Any) -> Any:
        is_kept = not isinstance(item, Coded) or by_text.get(label, set()).issuperset(item.levels)
        return item if is_kept else _compact(item, set())

    return {key: trimmed(key[0], item) for key, item in learned.items() if key[0] in used}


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


def _compact(column: Column, spare: set[Any]) -> Column:
    """Without the levels that no row has, but for the `spare` ones."""
    if not isinstance(column, Coded) or column.kind == "logical":
        return column
    wanted = [i for i, level in enumerate(column.levels) if level in spare] if spare else []
    in_use = np.union1d(column.codes[column.codes >= 0], np.array(wanted, int))
    codes = np.where(column.codes < 0, -1, np.searchsorted(in_use, column.codes))
    return replace(column, codes=codes, levels=tuple(column.levels[i] for i in in_use))


def _compact_labels(index: Any, undecided: Mask | None = None) -> Any:
    """With no label for a row whose condition is missing, and no level that no row has."""
    if undecided is not None and undecided.any():
        if isinstance(index, pd.MultiIndex):
            index = index.set_codes([np.where(undecided, -1, codes) for codes in index.codes])
        else:  # as objects, whole numbers stay whole beside a gap
            index = (index.astype(object) if index.dtype.kind in "iub" else index).where(~undecided)
    if isinstance(index, pd.MultiIndex):
        index = index.remove_unused_levels()
        return index.set_levels([_compact_labels(level) for level in index.levels])
    return index.remove_unused_categories() if isinstance(index, pd.CategoricalIndex) else index
