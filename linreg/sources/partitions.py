"""A Dask DataFrame. Work goes to the partitions, and only its small results come back."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from threading import Lock
from typing import Any

import dask
import pandas as pd
from dask.callbacks import Callback

from linreg.errors import LinregError
from linreg.progress import progress
from linreg.sources.checksums import Checksums, checksums, difference, is_reordered
from linreg.sources.memory import Memory
from linreg.sources.passes import Chunked, audit, naming_chunk, unstable_order
from linreg.sources.source import Chunk, Result, merged

BRANCHES = 8  # of the tree in which results are merged

# Dask's configuration is the whole process's. Two threads would each restore what the other set.
_configuring = Lock()


class Partitions(Chunked):
    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._frame = frame.copy()
        self._keys = {str(key): key for key in frame.columns}
        self.names = list(self._keys)
        self.index_names = Memory(frame._meta).index_names
        self._plans: dict[tuple[str, ...], list[Any]] = {}
        self._by_partition: dict[int, Checksums] = {}  # as the last pass found them

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return _merged_over(self._tables(names)[:1], names, work)

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        def audited(chunk: Chunk) -> tuple[Any, ...]:
            result, found = work(chunk), audit(chunk)
            return result, found, {chunk.number: found[0]}

        result, (found, _), self._by_partition = _merged_over(self._tables(names), names, audited)
        self._confirm(found)
        return result

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        """A lazy result, whose partitions line up with those of the frame."""
        if self.reordered:
            raise unstable_order()
        by_partition = self._by_partition

        def in_order(chunk: Chunk) -> Any:
            result, earlier = work(chunk), by_partition.get(chunk.number)
            if earlier is not None:
                found = checksums(chunk)
                if not difference(earlier, found) and is_reordered(earlier, found):
                    raise unstable_order()
            return result

        def visit(table: pd.DataFrame, partition_info: dict[str, Any]) -> Any:
            return _visit(names, in_order, table, partition_info["number"])

        selected = self._selected(names)
        meta = like.set_axis(selected._meta.index)
        return selected.map_partitions(visit, meta=meta, enforce_metadata=False)

    def _selected(self, names: Sequence[str]) -> Any:
        return self._frame[[self._keys[name] for name in names if name in self._keys]]

    def _tables(self, names: Sequence[str]) -> list[Any]:
        """A task for each partition. They are planned once, since a glm makes many passes."""
        if (key := tuple(names)) not in self._plans:
            # Tuning joins files when few columns are read, which would renumber the partitions.
            with _configuring, dask.config.set({"optimization.tune.active": False}):
                self._plans[key] = self._selected(names).to_delayed()
        return self._plans[key]

    def _state(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}, "_by_partition": {}}


def _merged_over(
    tables: list[Any], names: Sequence[str], work: Callable[[Chunk], Result]
) -> Result:
    visit = dask.delayed(partial(_visit, names, work), traverse=False)
    tasks = [visit(table, number) for number, table in enumerate(tables)]
    visits = {task.key for task in tasks}
    while len(tasks) > 1:
        groups = [tasks[i : i + BRANCHES] for i in range(0, len(tasks), BRANCHES)]
        tasks = [dask.delayed(reduce)(merged, group) for group in groups]
    try:
        with progress("Partitions", len(visits)) as advance:
            return _computed(tasks[0], lambda key, *_: advance(key in visits))
    except LinregError:
        raise
    except Exception as error:
        if not hasattr(error, "__notes__"):  # a visit would have noted its chunk
            _name_unreadable(tables)
        raise


def _computed(task: Any, after_each: Callable[..., None] | None = None) -> Any:
    """Unless it is given the callbacks, Dask swaps its global ones, and threads then lose them."""
    return task.compute(callbacks=[*Callback.active, (None, None, None, after_each, None)])


def _visit(
    names: Sequence[str], work: Callable[[Chunk], Result], table: pd.DataFrame, number: int
) -> Result:
    with naming_chunk(number):
        return work(Memory(table, private=False).chunk(names, number))


def _name_unreadable(tables: list[Any]) -> None:
    """Dask does not say which partition it failed to read, so try each."""
    for number, table in enumerate(tables):
        with naming_chunk(number):
            _computed(dask.delayed(len)(table))
