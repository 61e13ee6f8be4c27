"""The model matrix of a frame, written one block of rows at a time and never held whole.

Every method works on [1, X], whose column of ones is there even with no intercept. Terms with many
levels are not written at all, but held by level in sparse form: see `sparse_terms.py`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Array, Floats, Integers, times
from linreg.design.design import CodedTerm, Design
from linreg.design.frame import Frame
from linreg.design.variables import Factor
from linreg.errors import LinregError
from linreg.formula.dialect import FormulaPart
from linreg.solve.refine import ExactSum, residual_products
from linreg.solve.triangle import Triangle, triangle_of
from linreg.threads import one_thread

if TYPE_CHECKING:
    from linreg.design.sparse_terms import CellTerms
    from linreg.solve.level_products import LevelProduct
    from linreg.solve.levels import Grouping, SparseLevels

BLOCK_VALUES = 2**17  # a block stays in the cache
UNEVEN_BLOCK_VALUES = 300_000  # no power of two, at which columns would share cache sets
MIN_BLOCK_ROWS = 2048
MIN_SPARSE_WORK = 6e6  # multiplications in X'X; a smaller matrix is quicker to write out
PIECE_ROWS = 2**16
PIECE_VALUES = 2**23  # with many levels, each piece costs a large triangle, so they are longer


class SplitColumns(NamedTuple):
    """[1, X] as the columns that are written, and those that are held by level."""

    written: "ModelMatrix"
    places: Integers  # of the written columns
    levels: "SparseLevels | None"


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    design: Design
    frame: Frame

    def part(self, part: FormulaPart) -> "ModelMatrix":
        """The columns of a part of the formula, on the same rows."""
        return ModelMatrix(self.design.part(part), self.frame)

    def counted(self) -> "ModelMatrix":
        """Without the rows of zero weight, which say nothing about the errors."""
        weights = self.frame.weights
        if weights is None or weights.all():
            return self
        return ModelMatrix(self.design, self.frame[weights > 0])

    def pieces(self) -> Iterator["ModelMatrix"]:
        """Runs of rows, for work that holds a few more values for each written column."""
        written, _, levels = self._split
        step = max(PIECE_ROWS, PIECE_VALUES // written.design.width if levels else 0)
        for first in range(0, len(self.frame), step):
            yield ModelMatrix(self.design, self.frame[first : first + step])

    def blocks(
        self, *responses: Floats, size: int = BLOCK_VALUES
    ) -> Iterator[tuple[slice, Floats]]:
        """[1, X, responses] in Fortran order. Each block is written over the one before."""
        n_rows, start = len(self.frame.y), self.design.width - 1
        width = start + len(responses)
        step = max(size // width, MIN_BLOCK_ROWS)
        buffer = np.empty(min(step, n_rows) * width)
        with one_thread(n_rows, width):  # also while the caller works on a block
            for first in range(0, n_rows, step):
                part = slice(first, min(first + step, n_rows))
                columns = buffer[: (part.stop - first) * width].reshape(width, -1)
                self._write(part, columns)
                for j, response in enumerate(responses, start):
                    columns[j] = response[part]
                yield part, columns.T

    def triangle(self, *responses: Floats, weights: Floats | None) -> Triangle | None:
        """R of the weighted QR of [1, X, responses]; None if no row has any weight."""
        n_rows = len(self.frame.y)
        if not n_rows or (weights is not None and not (weights[0] or weights.any())):
            return None
        written, places, levels = self._split
        blocks, start = partial(written.blocks, *responses), self.design.width - 1
        with one_thread(n_rows, written.design.width - 1 + len(responses)):
            if levels is None:
                triangle = triangle_of(blocks, start + len(responses), weights, n_rows)
            else:
                from linreg.solve.absorb import absorbed_triangle

                places = np.r_[places, start : start + len(responses)]
                triangle = absorbed_triangle(blocks, places, weights, levels)
        return self._finite(triangle)

    def triangle_at(
        self, right: Floats, function: Callable[[slice, Floats], tuple[Floats, Floats]]
    ) -> Triangle | None:
        """The triangle of an IRLS step: `function` turns X @ right into responses and weights.

        The weights must be positive. It gets a few rows at a time with their place, and may get
        the same rows again.
        """
        n_rows, width = len(self.frame), self.design.width
        weights = np.empty(n_rows)
        if n_rows <= PIECE_ROWS or self._split.levels:  # levels need all the weights at the start
            response = np.empty(n_rows)
            for rows, fitted in self.products(right):
                response[rows], weights[rows] = function(rows, fitted)
            return self.triangle(response, weights=weights)
        right = self.design.with_intercept(right)

        def blocks() -> Iterator[tuple[slice, Floats]]:
            for rows, block in self.blocks(self.frame.y, size=UNEVEN_BLOCK_VALUES):
                block[:, -1], weights[rows] = function(rows, times(block[:, :-1], right))
                yield rows, block

        with one_thread(n_rows, width):
            return self._finite(triangle_of(blocks, width, weights, n_rows))

    def products(self, right: Floats) -> Iterator[tuple[slice, Floats]]:
        """Blocks of X @ right, where `right` has a row for each coefficient."""
        written, places, levels = self._split
        right = self.design.with_intercept(right)
        if levels is not None:
            by_level, right = np.asfortranarray(levels.coding @ right), right[places]
        right = np.asfortranarray(right)
        step = max(BLOCK_VALUES * 8 // max(right.size // len(right), 1), 1)
        for part, block in written.blocks():
            for first in range(0, len(block), step):
                some = block[first : first + step]
                rows = slice(part.start + first, part.start + first + len(some))
                result = times(some, right)
                yield rows, result if levels is None else levels.add_to(result, rows, by_level)

    def times(self, right: Floats) -> Floats:
        result = np.empty((len(self.frame.y), *right.shape[1:]), order="F")
        for part, block in self.products(right):
            result[part] = block
        return result

    def gradient_at(self, right: Floats, function: Callable[[slice, Floats], Floats]) -> Floats:
        """X' f(X @ right): a sum's gradient, if f is each row's derivative in its predictor.

        X is written once. f gets a few rows at a time, and their place.
        """
        written, places, levels = self._split
        right = self.design.with_intercept(right)
        by_level = np.asfortranarray(() if levels is None else levels.coding @ right)
        total, level_sums = np.zeros(right.shape), np.zeros(by_level.shape)
        right = np.asfortranarray(right[places])
        step = max(BLOCK_VALUES // 2 // right.shape[1], 256, len(by_level))
        for part, block in written.blocks(size=4 * BLOCK_VALUES):  # few blocks, for light work
            for first in range(0, len(block), step):
                some = np.asfortranarray(block[first : first + step])
                rows = slice(part.start + first, part.start + first + len(some))
                result = _times(some, right)
                result = function(rows, levels.add_to(result, rows, by_level) if levels else result)
                total[places] += _times(some.T, result)
                if levels:
                    level_sums += levels.sums(result, rows)
        if levels:
            own, total = total[places], levels.coding.T @ level_sums
            total[places] = own
        return total[self.design.first :]

    def squared_lengths(self, right: Floats) -> Floats:
        """Of the rows of X @ right."""
        if (product := self.by_level(right)) is not None:
            return product.squared_lengths()
        result = np.empty(len(self.frame))
        for part, block in self.products(right):
            np.einsum("ij,ij->i", block, block, out=result[part])
        return result

    def by_level(self, right: Floats) -> "LevelProduct | None":
        """X @ right, held by level; None if its rows are as quick to write out."""
        written, places, levels = self._split
        if levels is None or right.shape[1] <= written.design.width + len(levels.parts):
            return None
        from linreg.solve.level_products import LevelProduct

        return LevelProduct.of(written.blocks, places, levels, self.design.with_intercept(right))

    def sums(self) -> Floats:
        """Of X's columns."""
        return self.sums_by(np.zeros(len(self.frame), np.intp), 1, np.ones(len(self.frame)))[0]

    def sums_by(self, groups: Array, n_groups: int, weights: Floats) -> Floats:
        """The weighted sums of X's rows within groups."""
        written, places, levels = self._split
        totals: Floats = np.zeros((n_groups, written.design.width - 1))
        for part, block in written.blocks():
            if n_groups == 1:
                totals += np.einsum("i,ij->j", weights[part], block)
                continue
            present: slice | Integers = slice(None)
            members = groups[part]
            if n_groups > len(block):
                present, members = np.unique(members, return_inverse=True)
            starts, shape = np.arange(len(block) + 1), (len(totals[present]), len(block))
            totals[present] += (
                scipy.sparse.csc_array((weights[part], members, starts), shape) @ block
            )
        if levels is not None:
            own, totals = totals, levels.sums_by(groups, n_groups, weights)
            totals[:, places] = own
        return totals[:, self.design.first :]

    def residual_products(self, coefficients: Floats) -> tuple[ExactSum, float]:
        """X'W e and e'W e for the residuals e, in more than double precision."""
        written, places, levels = self._split
        frame, right = self.frame, -self.design.with_intercept(coefficients)
        levels = levels and levels.scaled()
        combination = np.r_[levels.coding @ right if levels else (), right[places], 1.0]
        blocks = partial(written.blocks, frame.target)
        total, rss = residual_products(blocks, frame.weights, combination, levels)
        sums = np.column_stack([total.high, total.low])[:-1]
        if levels:
            by_level, own = np.vsplit(sums, [levels.width])
            sums = levels.coding.T @ by_level
            sums[places] = own
        return ExactSum(*sums[self.design.first :].T), rss

    def whole(self) -> Floats:
        columns = np.empty((self.design.width - 1, len(self.frame)))
        for first in range(0, len(self.frame), MIN_BLOCK_ROWS * 4):  # no temporary is then large
            part = slice(first, first + MIN_BLOCK_ROWS * 4)
            self._write(part, columns[:, part])
        return columns[self.design.first :].T

    def _write(self, part: slice, columns: Floats) -> None:
        values = self.frame.values
        columns[0] = 1.0
        for term, place, label in self.design.layout:
            columns[place] = self._columns(term, part) if label is None else values[label][part].T

    def _columns(self, term: CodedTerm, part: slice) -> Array:
        result = self._piece(*term[0], part)
        for label, full in term[1:]:  # the first variable varies fastest
            piece = np.atleast_2d(self._piece(label, full, part))
            result = np.multiply(piece[:, None], result, dtype=float)
            result = result.reshape(len(result) * result.shape[1], -1)
        return result

    def _piece(self, label: str, full: bool, part: slice) -> Array:
        variable, values = self.design.variables[label], self.frame.values[label][part]
        if not isinstance(variable, Factor):
            return values.T
        if len(variable.levels) ** 2 > BLOCK_VALUES:  # a dense coding would outweigh the block
            return variable.sparse_coding(full)[values].toarray().T
        return variable.coding(full).T.take(values, axis=1)

    @cached_property
    def _split(self) -> SplitColumns:
        design, n_rows = self.design, len(self.frame.y)
        is_large = n_rows and (n_rows + design.width) * design.width**2 >= MIN_SPARSE_WORK
        if is_large and design.factors:
            from linreg.design.sparse_terms import sparse_layout
            from linreg.solve.levels import SparseLevels

            if plan := sparse_layout(design):
                levels = SparseLevels(tuple(map(self._grouping, plan.cells)), plan.coding)
                return SplitColumns(ModelMatrix(plan.written, self.frame), plan.places, levels)
        return SplitColumns(ModelMatrix(design, self.frame), np.arange(design.width - 1), None)

    @np.errstate(all="ignore")  # an overflow shows in the triangle
    def _grouping(self, cells: "CellTerms") -> "Grouping":
        from linreg.solve.levels import Grouping

        codes, *others = (self.frame.values[label] for label in cells.factors)
        if others:
            codes = np.ravel_multi_index((codes, *others), cells.shape)
        terms = [tuple((label, False) for label in part) for part in cells.parts if part]
        slopes = (np.atleast_2d(self._columns(term, slice(None))) for term in terms)
        columns = (column.astype(float, copy=False) for part in slopes for column in part)
        return Grouping(codes, prod(cells.shape), tuple(columns))

    def _finite(self, triangle: Triangle) -> Triangle:
        if np.count_nonzero(np.isfinite(triangle.rows)) == triangle.rows.size:
            return triangle
        column = int(np.isfinite(triangle.rows).all(axis=0).argmin())
        in_x = 0 < column < self.design.width - 1
        name = self.design.names[column - self.design.first] if in_x else "The response or weights"
        raise LinregError(f"{name}: values this large overflow. Divide them by a constant.")


def _times(block: Floats, right: Floats) -> Floats:
    """One column goes as a vector, for which BLAS makes no copy of the block."""
    return times(block, right) if right.shape[1] > 1 else times(block, right[:, 0])[:, None]
