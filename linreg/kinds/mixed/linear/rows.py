"""The weighted rows of [Z, X, y] with their groups, or fewer rows that stand for them.

A cell is a combination of groups. Rotating the rows of a cell changes no likelihood, and can leave
all but k of them with zeros in the k columns of Z. Those belong to no group, and go into one
triangle. So chunks add up, in memory that grows with the cells and not with the rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats, Integers, crossed
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.formula.dialect import FormulaPart
from linreg.kinds.mixed.blocks import Membership, upper_triangle
from linreg.sources.columns import Coded


@dataclass(frozen=True, eq=False)
class ColumnPlaces:
    """A column that is in several terms, or in X too, is held once. Those of Z come first."""

    random: dict[FormulaPart, list[int]]
    fixed: list[int]  # of X, and then of y
    n_random: int


@dataclass(frozen=True, eq=False)
class GroupedRows:
    places: ColumnPlaces
    columns: Floats  # as rows
    codes: dict[str, Integers]  # by grouping
    ungrouped: Floats  # more rows of the columns after Z, in which Z is zero

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "GroupedRows":
        matrix, design = matrix.counted(), matrix.design
        frame = matrix.frame
        known: dict[Any, int] = {}

        def placed(own: Design, is_fixed: bool) -> Iterator[int]:
            terms = [*own.terms, ()]
            for name, t in zip(own.names, own.assign, strict=True):
                # Two codings of a factor can give one name to different columns.
                key = name, terms[t], is_fixed and any(k in own.factors for k, _ in terms[t])
                yield known.setdefault(key, len(known))

        random = {part: list(placed(design.part(part), False)) for part in design.parts}
        n_random, fixed = len(known), list(placed(design, True))
        places = ColumnPlaces(random, [*fixed, len(known)], n_random)
        columns, written = np.empty((len(known) + 1, len(frame))), set[int]()
        for own, wanted in [(matrix, fixed), *((matrix.part(p), random[p]) for p in random)]:
            if not written.issuperset(wanted):
                for rows, block in own.blocks():
                    columns[wanted, rows] = block.T[own.design.first :]
                written.update(wanted)
        columns[-1] = frame.target
        if frame.weights is not None:
            columns *= np.sqrt(frame.weights)
        codes = {grouping: frame.codes(grouping) for grouping in design.groups}
        return cls(places, columns, codes, np.zeros((0, len(columns) - n_random)))


@dataclass(frozen=True, eq=False)
class CellRows:
    """The same for some chunks, whose groups go by label, since not all of them are known yet."""

    places: ColumnPlaces
    pieces: tuple[tuple[Floats, dict[str, Array]], ...]  # columns, and labels by variable
    ungrouped: Floats

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "CellRows | None":
        if not len(matrix.counted().frame):
            return None
        rows, labels = GroupedRows.of(matrix), {}
        columns, kept, ungrouped = _by_cell(rows.columns, rows.places.n_random, rows.codes.values())
        for grouping, groups in matrix.design.groups.items():
            cells = groups.cells[:, rows.codes[grouping][kept]]
            for variable, levels, codes in zip(
                groups.variables, groups.margins, cells, strict=True
            ):
                labels[variable] = np.fromiter(levels, object, len(levels))[codes]
        return cls(rows.places, ((columns, labels),), ungrouped)

    def __add__(self, other: "CellRows") -> "CellRows":
        ungrouped = upper_triangle(np.vstack([self.ungrouped, other.ungrouped]).T)
        both = CellRows(self.places, self.pieces + other.pieces, ungrouped)
        first, *later = (columns.shape[1] for columns, _ in both.pieces)
        # Waiting until the rows have doubled keeps the work in proportion to their number.
        return both.merged() if sum(later) >= first else both

    def merged(self) -> "CellRows":
        columns, labels = zip(*self.pieces, strict=True)
        joined = {name: np.concatenate([own[name] for own in labels]) for name in labels[0]}
        codes = (pd.factorize(values)[0] for values in joined.values())
        fewer, kept, ungrouped = _by_cell(np.hstack(columns), self.places.n_random, codes)
        piece = fewer, {name: values[kept] for name, values in joined.items()}
        return CellRows(self.places, (piece,), np.vstack([self.ungrouped, ungrouped]))

    def grouped(self, design: Design) -> GroupedRows:
        whole = self.merged()
        ((columns, labels),) = whole.pieces
        factors = {name: pd.factorize(values) for name, values in labels.items()}
        coded = {name: Coded(at, tuple(levels), "text") for name, (at, levels) in factors.items()}
        codes = {grouping: groups.codes(coded) for grouping, groups in design.groups.items()}
        return GroupedRows(self.places, columns, codes, whole.ungrouped)


def _by_cell(columns: Floats, k: int, codes: Iterable[Integers]) -> tuple[Floats, Integers, Floats]:
    """Up to k rows for each cell, for each of them an old row of that cell, and the triangle."""
    cells, members = crossed(codes, columns.shape[1])
    coordinates = Membership(cells).orthogonalize(columns[:, None], k).reshape(len(columns), -1)
    used = coordinates[:k].any(axis=0)
    return coordinates[:, used], np.tile(members, k)[used], upper_triangle(columns[k:])
