"""Keep out of a pickle or a file the levels that only rows outside the subset have.

`as.numeric(g)` must know that a level is the third, but not what the first two are called. So a
level that no selected row has keeps its place under a stand-in, such as `(left out 1)`.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from linreg.design.reading.subset import selection
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.expressions.conform import STAND_IN
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.learning import Learn, Levels
from linreg.expressions.scope import usage_in
from linreg.expressions.values import positions_in
from linreg.formula.syntax import Call, Constant, Node, walk
from linreg.sources.columns import Coded
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk

Key = tuple[str, int]  # of something that was learned
StandIns = dict[Any, str]  # by level


def stand_ins(spec: Specification, learned: Learned) -> dict[Key, StandIns]:
    """For each column's type and each list of levels that a call learned."""
    if (subset := spec.as_given().options.get("subset")) is None:
        return {}
    lists = {key: item.levels for key, item in learned.items() if isinstance(item, Coded)}
    if not any(lists.values()) and not any(isinstance(item, tuple) for item in learned.values()):
        return {}  # which spares a pass over the rows
    roots = spec.scope.expanded((*spec.variables.values(), *spec.also_read))
    shown: dict[Key, list[Any]] = {}
    work = partial(_in_selected_rows, spec.without_source(), learned, roots)
    with suppress(LinregError, OSError):  # the rows may have changed, or their file be gone
        columns = spec.scope.columns_of((*spec.expressions, *spec.also_read))
        shown = spec.source.reduce(columns, partial(work, isinstance(spec.source, Memory)))
    lists |= {key: learned[key] for key in shown.keys() - lists.keys()}
    written = [*written_in(spec, roots), *_literals((subset,)), False, True]
    return {key: _stand_ins(lists[key], shown.get(key, []) + written) for key in lists}


def disguised(item: Any, names: StandIns | None) -> Any:
    """A column, or a tuple of levels, with the stand-ins."""
    if names and isinstance(item, Coded):
        return replace(item, levels=disguised(item.levels, names))
    if names and isinstance(item, tuple):
        return tuple(names.get(level, level) for level in item)
    return item


def written_in(spec: Specification, roots: tuple[Node, ...]) -> list[Any]:
    """The constants in some expressions, with those that they take from the caller."""
    written = _literals(roots)
    for value in spec.scope.only(roots).constants.values():
        written += value if type(value) is tuple else [value]
    return written


def _literals(roots: tuple[Node, ...]) -> list[Any]:
    return [node.value for root in roots for node in walk(root) if isinstance(node, Constant)]


def _stand_ins(levels: tuple[Any, ...], shown: list[Any]) -> StandIns:
    withheld = np.flatnonzero(positions_in(shown, levels) < 0).tolist()
    return {levels[i]: f"{STAND_IN} {i + 1})" for i in withheld}


class _NotingLevels(Evaluator):
    """It notes which levels its rows have, wherever a call has learned a list of them."""

    shown: dict[Key, list[Any]]

    def for_call(self, label: str, first: int = 0) -> Learn:
        learn, steps = super().for_call(label, first), count(first)

        def noting(summarise: Any, conclude: Any) -> Any:
            known, key = learn(summarise, conclude), (label, next(steps))
            if isinstance(known, tuple) and isinstance(seen := summarise(), Levels):
                self.shown[key] = list(seen.occurring)
            return known

        return noting


def _in_selected_rows(
    spec: Specification, learned: Learned, roots: tuple[Node, ...], whole: bool, chunk: Chunk
) -> dict[Key, list[Any]]:
    evaluator = Evaluator(chunk, spec.scope, dict(learned), whole)
    selected, undecided = selection(spec.options.get("subset"), evaluator)
    rows = np.arange(len(chunk))[slice(None) if selected is None else selected]
    chunk = chunk[rows if undecided is None else rows[~undecided[rows]]]
    noting = _NotingLevels(chunk, spec.scope, dict(learned), whole)
    noting.shown = {
        (name.text, 0): list(Levels.of(column).occurring)
        for key, name in usage_in(roots).names.items()
        if isinstance(column := chunk.columns.get(key), Coded)
        and isinstance(learned.get((name.text, 0)), Coded)
    }
    calls = [node for root in roots for node in walk(root) if isinstance(node, Call)]
    for call in calls:
        if isinstance(learned.get((call.text, 0)), tuple) and len(chunk):
            noting.value(call)
    # A kind's own function, such as i(year), needs its levels for the names of its columns.
    own = {call.text for call in calls if spec.scope.dialect.function(call.function)}
    return {key: levels for key, levels in noting.shown.items() if key[0] not in own}
