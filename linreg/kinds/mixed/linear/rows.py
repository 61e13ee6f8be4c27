"""The weighted rows of [Z, X, y] with their groups, or fewer rows that stand for them.

A cell is a combination of groups. Rotating the rows of a cell changes no likelihood, and can leave
all but k of them with zeros in the k columns of Z. Those belong to no group, and go into one
triangle. So chunks add up, in memory that grows with the cells and not with the rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from linreg.arrays import Array, Floats, Integers, crossed
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.kinds.mixed.blocks import Runs
from linreg.sources.columns import Coded

PIECE_VALUES = 2**16  # a piece of a tall matrix stays in the cache


@dataclass(frozen=True, eq=False)
class GroupedRows:
    names: list[str]  # of the distinct columns of Z
    columns: Floats  # a row for each of those, then for each of X, then for y
    codes: dict[str, Integers]  # by grouping
    ungrouped: Floats  # more rows of [X, y], in which Z is zero

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "GroupedRows":
        matrix, design = matrix.counted(), matrix.design
        frame, random = matrix.frame, {}
        for part in design.parts:
            random |= dict(zip(design.part(part).names, matrix.part(part).whole().T, strict=True))
        columns = np.vstack([*random.values(), matrix.whole().T, frame.target])
        if frame.weights is not None:
            columns *= np.sqrt(frame.weights)
        codes = {grouping: frame.codes(grouping) for grouping in design.groups}
        return cls(list(random), columns, codes, np.zeros((0, len(columns) - len(random))))


@dataclass(frozen=True, eq=False)
class CellRows:
    """The same for some chunks, whose groups go by label, since not all of them are known yet."""

    names: list[str]
    pieces: tuple[tuple[Floats, dict[str, Array]], ...]  # columns, and labels by variable
    ungrouped: Floats

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "CellRows | None":
        if not len(matrix.counted().frame):
            return None
        rows, labels = GroupedRows.of(matrix), {}
        columns, kept, ungrouped = _by_cell(rows.columns, len(rows.names), rows.codes.values())
        for grouping, groups in matrix.design.groups.items():
            cells = groups.cells[:, rows.codes[grouping][kept]]
            for variable, levels, codes in zip(
                groups.variables, groups.margins, cells, strict=True
            ):
                labels[variable] = np.fromiter(levels, object, len(levels))[codes]
        return cls(rows.names, ((columns, labels),), ungrouped)

    def __add__(self, other: "CellRows") -> "CellRows":
        ungrouped = upper_triangle(np.vstack([self.ungrouped, other.ungrouped]).T)
        both = CellRows(self.names, self.pieces + other.pieces, ungrouped)
        first, *later = (columns.shape[1] for columns, _ in both.pieces)
        # Waiting until the rows have doubled keeps the work in proportion to their number.
        return both.merged() if sum(later) >= first else both

    def merged(self) -> "CellRows":
        columns, labels = zip(*self.pieces, strict=True)
        joined = {name: np.concatenate([own[name] for own in labels]) for name in labels[0]}
        codes = (pd.factorize(values)[0] for values in joined.values())
        fewer, kept, ungrouped = _by_cell(np.hstack(columns), len(self.names), codes)
        piece = fewer, {name: values[kept] for name, values in joined.items()}
        return CellRows(self.names, (piece,), np.vstack([self.ungrouped, ungrouped]))

    def grouped(self, design: Design) -> GroupedRows:
        whole = self.merged()
        ((columns, labels),) = whole.pieces
        factors = {name: pd.factorize(values) for name, values in labels.items()}
        coded = {name: Coded(at, tuple(levels), "text") for name, (at, levels) in factors.items()}
        codes = {grouping: groups.codes(coded) for grouping, groups in design.groups.items()}
        return GroupedRows(self.names, columns, codes, whole.ungrouped)


def _by_cell(columns: Floats, k: int, codes: Iterable[Integers]) -> tuple[Floats, Integers, Floats]:
    """Up to k rows for each cell, for each of them an old row of that cell, and the triangle."""
    cells, members = crossed(codes, columns.shape[1])
    runs = Runs.of(cells, len(members))
    columns = runs.sorted(columns)
    coordinates = runs.orthogonalize(columns[:, None], k).reshape(len(columns), -1)
    used = coordinates[:k].any(axis=0)
    return coordinates[:, used], np.tile(members, k)[used], upper_triangle(columns[k:])


def upper_triangle(columns: Floats) -> Floats:
    """The square R of the QR of the matrix that has these rows as its columns."""
    width, n_rows = columns.shape
    step = max(PIECE_VALUES // width, 4 * width)
    pieces = (columns[:, first : first + step].T for first in range(0, n_rows, step))
    return reduce(_stacked, pieces, np.zeros((width, width), order="F"))


def _stacked(triangle: Floats, rows: Floats) -> Floats:
    return lapack.dtpqrt(0, min(len(triangle), 8), triangle, rows, overwrite_a=True)[0]
