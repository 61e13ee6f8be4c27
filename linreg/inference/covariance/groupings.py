"""What `cluster=` means: a list of groupings, each by one variable or by a combination."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, crossed
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.expressions.scope import is_vector
from linreg.expressions.values import coded
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Group, Node, names_in
from linreg.sources.columns import Column, Matrix
from linreg.sources.source import Chunk, Result, Source

MAX_WAYS = 6  # each subset of the groupings costs a pass over the rows

Grouping = tuple[Any, ...]  # its variables: expressions in text, or a label for each row


@dataclass(frozen=True, eq=False)
class Groups:
    """The clusters of one chunk. Their labels mean the same in every chunk."""

    codes: Integers
    labels: pd.Index

    @classmethod
    def of(cls, numbers: Integers) -> "Groups":
        codes, labels = pd.factorize(numbers)
        return cls(codes, pd.Index(labels))

    def sums(self, rows: Floats) -> Floats:
        return np.transpose([np.bincount(self.codes, each, len(self.labels)) for each in rows.T])


def groupings_of(cluster: Any, data: ModelData) -> tuple[Grouping, ...]:
    ways = [way for part in _listed(cluster, data) for way in _ways(part, data.spec.source.names)]
    if not 0 < len(ways) <= MAX_WAYS:
        raise LinregError(f"cluster must have from 1 to {MAX_WAYS} groupings; got {len(ways):,}.")
    distinct = {frozenset(v if isinstance(v, str) else id(v) for v in way): way for way in ways}
    return tuple(distinct.values())


def groupings_text(groupings: Sequence[Grouping]) -> str:
    """Nothing, if some were given as arrays."""
    named = all(isinstance(variable, str) for grouping in groupings for variable in grouping)
    return " + ".join(map(":".join, groupings)) if named else ""


def reduce_by(
    data: ModelData, grouping: Grouping, work: Callable[[ModelMatrix, Groups], Result]
) -> Result:
    """`work` done on each chunk with its clusters, and the results merged."""
    source, columns, read = reader_by(data, grouping)
    return source.reduce(columns, lambda chunk: work(*read(chunk)))


def reader_by(
    data: ModelData, grouping: Grouping
) -> tuple[Source, list[str], Callable[[Chunk], tuple[ModelMatrix, Groups]]]:
    """What to read, and a function from a chunk to its matrix and its clusters."""
    if data.held is not None:
        matrix = ModelMatrix(data.design, data.held)
        groups = _of_formula(data, data.held, grouping) or _crossed(
            [data.reduce_with("cluster", variable, _groups) for variable in grouping]
        )
        return data.spec.source, [], lambda chunk: (matrix, groups)
    sources, needed, readers = zip(*(data.reader_with("cluster", v) for v in grouping), strict=True)

    def read(chunk: Chunk) -> tuple[ModelMatrix, Groups]:
        pairs = [read_one(chunk) for read_one in readers]
        return pairs[0][0], _crossed([_groups(*pair) for pair in pairs])

    return sources[0], list(dict.fromkeys(name for names in needed for name in names)), read


def occurring(_: ModelMatrix, clusters: Groups) -> dict[Any, None]:
    """For `reduce_by`: the labels of the clusters that have rows, in the order of their first."""
    return dict.fromkeys(clusters.labels[pd.unique(clusters.codes)].tolist())


def _of_formula(data: ModelData, frame: Frame, grouping: Grouping) -> Groups | None:
    """Clusters that the model groups its rows by are coded already. Text may hold a blank."""
    groups = data.design.groups.get(label := groupings_text([grouping]))
    texts = (levels for levels in (groups.margins if groups else ()) if isinstance(levels[0], str))
    if not groups or not all(str(level).strip() for levels in texts for level in levels):
        return None
    return Groups(frame.codes(label), pd.RangeIndex(len(groups)))


def _listed(cluster: Any, data: ModelData) -> list[Any]:
    """A table or a short list holds several variables. Another list has a label for each row."""
    if hasattr(cluster, "columns"):
        return [cluster[name] for name in getattr(cluster, "column_names", cluster.columns)]
    if isinstance(cluster, np.ndarray) and cluster.ndim == 2:
        return list(cluster.T)
    if isinstance(cluster, list | tuple) and len(cluster) <= MAX_WAYS:
        by_row = len(cluster) in (data.tally.selected, data.tally.complete)
        names = data.spec.source.names
        if not by_row or all(is_vector(part) or part in names for part in cluster):
            return list(cluster)
    return [cluster]


def _ways(part: Any, names: Sequence[str]) -> list[Grouping]:
    if not isinstance(part, str):
        return [(copy(part),)]  # the user may edit theirs later
    return [(part,)] if part in names else _terms(parse_expression(part.strip().removeprefix("~")))


def _terms(node: Node) -> list[Grouping]:
    """`+` lists groupings. R's `:` and fixest's `^` combine them."""
    if isinstance(node, Group):
        return _terms(node.children[0])
    operators = set(node.operators) if isinstance(node, Chain) else set()
    if not names_in(node) or operators & {"-", "*", "/"}:
        raise LinregError(
            f"cluster lists groupings, and {node.text} is not one. Write 'a + b' to cluster two "
            "ways, 'a:b' for the combinations, or put arithmetic inside I()."
        )
    if operators == {"+"}:
        return [way for child in node.children for way in _terms(child)]
    if operators & {":", "^"}:
        return [sum(ways, ()) for ways in product(*map(_terms, node.children))]
    return [(node.text,)]


def _groups(matrix: ModelMatrix, column: Column) -> Groups:
    if isinstance(column, Matrix):
        raise LinregError("A cluster is one label for each row. Give several groupings in a list.")
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and not (column % 1).any():
        if np.abs(column).max(initial=0) > 2.0 ** (np.finfo(column.dtype).nmant + 1):
            raise LinregError(
                f"cluster holds identifiers too long for {column.dtype}, which may have merged "
                "some. Read that column as text or as integers, with dtype=str or dtype='Int64'."
            )
        column = column.astype(np.int64)  # R's rule for levels would keep only 15 digits
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        return Groups.of(column)
    levels = (groups := coded(column)).levels
    blanks = [i for i, level in enumerate(levels) if isinstance(level, str) and not level.strip()]
    if blanks and (absent := np.isin(groups.codes, blanks)).any():
        raise LinregError(
            f"cluster is blank, and so missing, in row {matrix.frame.rows.index[absent.argmax()]}. "
            "Leave out such rows with subset=."
        )
    return Groups(groups.codes, pd.Index(levels, dtype=object))


def _crossed(parts: list[Groups]) -> Groups:
    if len(parts) == 1:
        return parts[0]
    codes, members = crossed([part.codes for part in parts], len(parts[0].codes))
    levels, places = [part.labels for part in parts], [part.codes[members] for part in parts]
    return Groups(codes, pd.MultiIndex(levels, places, verify_integrity=False))
