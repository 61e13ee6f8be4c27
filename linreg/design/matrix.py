"""The model matrix of a frame, written one block of rows at a time and never held whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import blas, qr

from linreg.arrays import Array, Floats
from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.variables import Factor
from linreg.errors import LinregError
from linreg.solve.triangle import Triangle, grouped_triangle, triangle_of
from linreg.threads import one_thread

BLOCK_VALUES = 2**17  # a block stays in the cache
LEAST_BLOCK_ROWS = 2048
LEAST_GROUPED_LEVELS = 24


@dataclass(frozen=True, eq=False)
class WideFactor:
    codes: Array
    coding: Floats  # a row for each level
    place: slice  # in [1, X, y]

    def split(self, right: Floats) -> tuple[Floats, Floats]:
        """Each level's part of [1, X] @ right, and the rows of `right` for the other columns."""
        return self.coding @ right[self.place], np.delete(right, self.place, axis=0)


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    design: Design
    frame: Frame

    def counted(self) -> "ModelMatrix":
        """Without the rows of zero weight, which say nothing about the errors."""
        weights = self.frame.weights
        if weights is None or weights.all():
            return self
        return ModelMatrix(self.design, self.frame[weights > 0])

    def blocks(self, *responses: Floats) -> Iterator[tuple[slice, Floats]]:
        """[1, X, responses] in Fortran order. Each block is written over the one before."""
        n_rows, start = len(self.frame), self.design.width - 1
        width = start + len(responses)
        step = max(BLOCK_VALUES // width, LEAST_BLOCK_ROWS)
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
        """Of [1, X, responses]; None if no row has any weight."""
        if not len(self.frame) or (weights is not None and not weights.any()):
            return None
        wide, written = self._grouping
        blocks = partial(written.blocks, *responses)
        width = written.design.width - 1 + len(responses)
        if wide is None:
            triangle = triangle_of(blocks, width, weights, singular=len(self.frame) < width)
        else:
            with one_thread(len(self.frame), width):
                triangle = grouped_triangle(
                    blocks, width, weights, wide.codes, wide.coding, wide.place.start
                )
        if not np.isfinite(triangle.factor).all():
            raise self._too_large(triangle.factor)
        return triangle

    def products(self, right: Floats) -> Iterator[tuple[slice, Floats]]:
        """Blocks of X @ right, where `right` has a row for each coefficient."""
        wide, written = self._grouping
        right = self._with_row_for_ones(right)
        if wide is not None:
            by_level, right = wide.split(right)
        right = np.asfortranarray(right)
        step = max(BLOCK_VALUES * 8 // max(right[0].size, 1), 1)
        for part, block in written.blocks():
            for first in range(0, len(block), step):
                some = block[first : first + step]
                rows = slice(part.start + first, part.start + first + len(some))
                result = _product(some, right)
                yield rows, result if wide is None else result + by_level[wide.codes[rows]]

    def times(self, right: Floats) -> Floats:
        result = np.empty((len(self.frame), *right.shape[1:]), order="F")
        for part, block in self.products(right):
            result[part] = block
        return result

    def squared_lengths(self, right: Floats) -> Floats:
        """Of the rows of X @ right."""
        wide, written = self._grouping
        if wide is not None and right.shape[1] > written.design.width:
            return self._squared_lengths_by_level(right, wide, written)
        result = np.empty(len(self.frame))
        for part, block in self.products(right):
            np.einsum("ij,ij->i", block, block, out=result[part])
        return result

    def sums_by(self, groups: Array, n_groups: int, weights: Floats) -> Floats:
        """The weighted sums of X's rows within groups."""
        from scipy.sparse import csr_array

        wide, written = self._grouping
        totals = np.zeros((n_groups, written.design.width - 1))
        for part, block in written.blocks():
            present, members = np.unique(groups[part], return_inverse=True)
            totals[present] += csr_array((weights[part], (members, np.arange(len(block))))) @ block
        if wide is not None:
            by_level = csr_array((weights, (groups, wide.codes)), (n_groups, len(wide.coding)))
            before, after = np.hsplit(totals, [wide.place.start])
            totals = np.hstack([before, by_level @ wide.coding, after])
        return totals[:, self.design.first :]

    def whole(self) -> Floats:
        columns = np.empty((self.design.width - 1, len(self.frame)))
        self._write(slice(None), columns)
        return columns[self.design.first :].T

    def _with_row_for_ones(self, right: Floats) -> Floats:
        return right if self.design.intercept else np.insert(right, 0, 0.0, axis=0)

    def _write(self, part: slice, columns: Floats) -> None:
        columns[0] = 1.0
        for term, place in zip(self.design.terms, self.design.places, strict=True):
            result = self._piece(*term[0], part)
            for label, full in term[1:]:  # the first variable varies fastest
                piece = np.atleast_2d(self._piece(label, full, part))
                result = np.multiply(piece[:, None], result, dtype=float)
                result = result.reshape(len(result) * result.shape[1], -1)
            columns[place] = result

    def _piece(self, label: str, full: bool, part: slice) -> Array:
        variable, values = self.design.variables[label], self.frame.values[label][part]
        if isinstance(variable, Factor):
            return variable.coding(full).T.take(values, axis=1)
        return values.T

    @cached_property
    def _grouping(self) -> "tuple[WideFactor | None, ModelMatrix]":
        """A factor with many levels is never written out. It, and the matrix of the other terms."""
        design = self.design
        sizes = {
            i: len(design.factors[term[0]].levels)
            for i, term in enumerate(design.plain_terms if design.factors else ())
            if term[0] in design.factors and len(term) == 1
        }
        widest = max(sizes, key=sizes.__getitem__, default=None)
        if widest is None or sizes[widest] < LEAST_GROUPED_LEVELS:
            return None, ModelMatrix(design, self.frame)
        ((label, full),) = design.terms[widest]
        wide = WideFactor(
            self.frame.values[label], design.factors[label].coding(full), design.places[widest]
        )
        others = [i for i in range(-1, len(design.terms)) if i != widest]
        return wide, ModelMatrix(design.only(others), self.frame)

    def _squared_lengths_by_level(
        self, right: Floats, wide: WideFactor, written: "ModelMatrix"
    ) -> Floats:
        """The written columns move a row within a small subspace. The rest depends on its level."""
        by_level, right = wide.split(self._with_row_for_ones(right))
        basis, within = qr(right.T, mode="economic", check_finite=False)
        inside = by_level @ basis
        result = np.square(by_level - inside @ basis.T).sum(axis=1)[wide.codes]
        for part, block in written.blocks():
            moved = _product(block, within.T) + inside[wide.codes[part]]
            result[part] += np.einsum("ij,ij->i", moved, moved)
        return result

    def _too_large(self, factor: Floats) -> LinregError:
        column = int(np.isfinite(factor).all(axis=0).argmin())
        in_x = 0 < column < self.design.width - 1
        name = self.design.names[column - self.design.first] if in_x else "The response or weights"
        return LinregError(f"{name}: values this large overflow. Divide them by a constant.")


def _product(block: Floats, right: Floats) -> Floats:
    """By SciPy's BLAS, which the solver uses: NumPy's has other threads, and the two compete."""
    if right.ndim == 1:
        return blas.dgemv(1.0, block, right)
    return blas.dgemm(1.0, block, right) if right.size else np.empty((len(block), 0))
