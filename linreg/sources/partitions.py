"""A Dask DataFrame. Work goes to the partitions, and only its small results come back."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import dask
import pandas as pd

from linreg.errors import LinregError
from linreg.progress import progress
from linreg.sources.memory import Memory
from linreg.sources.passes import Checksums, checksums, naming_chunk, require_same_rows
from linreg.sources.source import Chunk, Result, merged

BRANCHES = 8


class Partitions:
    def __init__(self, frame: Any) -> None:
        self._frame = frame.copy()
        self._keys = {str(key): key for key in frame.columns}
        self.names = list(self._keys)
        self._checksums: Checksums = {}
        self._by_partition: dict[int, Checksums] = {}

    def first(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        return self._compute(self._visits(names, work)[0], names, 1)[0]

    def reduce(self, names: Sequence[str], work: Callable[[Chunk], Result]) -> Result:
        tasks = visits = self._visits(names, work)
        while len(tasks) > 1:
            groups = [tasks[i : i + BRANCHES] for i in range(0, len(tasks), BRANCHES)]
            tasks = [dask.delayed(reduce)(merged, group) for group in groups]
        result, by_partition = self._compute(tasks[0], names, len(visits))
        require_same_rows(self._checksums, reduce(merged, by_partition.values()))
        self._by_partition = by_partition
        return result

    def gather(self, names: Sequence[str], work: Callable[[Chunk], Any], like: Any) -> Any:
        earlier = self._by_partition

        def visit(table: pd.DataFrame, partition_info: dict[str, Any]) -> Any:
            number = partition_info["number"]
            result, found = _visit(table, names, work, number)
            require_same_rows(dict(earlier.get(number, {})), found[number])
            return result

        selected = self._selected(names)
        meta = like.set_axis(selected._meta.index)
        return selected.map_partitions(visit, meta=meta, enforce_metadata=False)

    def _selected(self, names: Sequence[str]) -> Any:
        return self._frame[[self._keys[name] for name in names]]

    def _visits(self, names: Sequence[str], work: Callable[[Chunk], Any]) -> list[Any]:
        def visit(table: pd.DataFrame, number: int) -> Any:
            return _visit(table, names, work, number)

        tables = self._selected(names).to_delayed()
        return [dask.delayed(visit)(table, number) for number, table in enumerate(tables)]

    def _compute(self, task: Any, names: Sequence[str], n_partitions: int) -> Any:
        from dask.callbacks import Callback

        with progress("Partitions", n_partitions) as advance:
            count = Callback(posttask=lambda key, *_: advance(str(key).startswith("visit")))
            try:
                with count:
                    return task.compute()
            except LinregError:
                raise
            except Exception:
                self._find_unreadable(names)
                raise

    def _find_unreadable(self, names: Sequence[str]) -> None:
        """Dask does not say which partition it failed to read, so try each."""
        for number, table in enumerate(self._selected(names).to_delayed()):
            with naming_chunk(number):
                dask.delayed(len)(table).compute()


def _visit(
    table: pd.DataFrame, names: Sequence[str], work: Callable[[Chunk], Result], number: int
) -> tuple[Result, dict[int, Checksums]]:
    with naming_chunk(number):
        chunk = Memory(table, private=False).chunk(names, number)
        return work(chunk), {number: checksums(chunk)}
