"""The model matrix of a frame, written one block of rows at a time and never held whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Array, Floats
from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.variables import Factor
from linreg.solve.triangle import Triangle, grouped_triangle, triangle_of

BLOCK_VALUES = 2**17  # a block stays in the cache
LEAST_BLOCK_ROWS = 2048
LEAST_GROUPED_LEVELS = 24


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    design: Design
    frame: Frame

    def blocks(self, *responses: Floats) -> Iterator[tuple[slice, Floats]]:
        """[1, X, responses] in Fortran order. Each block is written over the one before."""
        n_rows, start = len(self.frame), self.design.width - 1
        width = start + len(responses)
        step = max(BLOCK_VALUES // width, LEAST_BLOCK_ROWS)
        buffer = np.empty(min(step, n_rows) * width)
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
        if self._grouping is None:
            width = self.design.width - 1 + len(responses)
            return triangle_of(lambda: self.blocks(*responses), width, weights)
        rest, codes, coding, place = self._grouping
        width = rest.design.width - 1 + len(responses)
        return grouped_triangle(
            lambda: rest.blocks(*responses), width, weights, codes, coding, place.start
        )

    def products(self, right: Floats) -> Iterator[tuple[slice, Floats]]:
        """Blocks of X @ right, where `right` has a row for each coefficient."""
        if not self.design.intercept:
            right = np.insert(right, 0, 0.0, axis=0)
        rest, by_level = self, None
        if self._grouping is not None:
            rest, codes, coding, place = self._grouping
            by_level, right = coding @ right[place], np.delete(right, place, axis=0)
        right = np.asfortranarray(right)
        step = max(BLOCK_VALUES * 8 // max(right[0].size, 1), 1)
        for part, block in rest.blocks():
            for first in range(0, len(block), step):
                some = block[first : first + step]
                rows = slice(part.start + first, part.start + first + len(some))
                result = _product(some, right)
                yield rows, result if by_level is None else result + by_level[codes[rows]]

    def times(self, right: Floats) -> Floats:
        result = np.empty((len(self.frame), *right.shape[1:]), order="F")
        for part, block in self.products(right):
            result[part] = block
        return result

    def squared_lengths(self, right: Floats) -> Floats:
        """Of the rows of X @ right."""
        result = np.empty(len(self.frame))
        for part, block in self.products(right):
            np.einsum("ij,ij->i", block, block, out=result[part])
        return result

    def sums_by(self, groups: Array, n_groups: int, weights: Floats) -> Floats:
        """The weighted sums of X's rows within groups."""
        from scipy.sparse import csr_array

        totals = np.zeros((n_groups, self.design.width - 1))
        for part, block in self.blocks():
            present, members = np.unique(groups[part], return_inverse=True)
            totals[present] += csr_array((weights[part], (members, np.arange(len(block))))) @ block
        return totals[:, self.design.first :]

    def whole(self) -> Floats:
        columns = np.empty((self.design.width - 1, len(self.frame)))
        self._write(slice(None), columns)
        return columns[self.design.first :].T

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
        return (
            variable.coding(full).T.take(values, axis=1)
            if isinstance(variable, Factor)
            else values.T
        )

    @cached_property
    def _grouping(self) -> "tuple[ModelMatrix, Array, Floats, slice] | None":
        """A factor with many levels is never written out: the rest, its codes, coding and place."""
        design = self.design
        sizes = {
            i: len(design.factors[term[0]].levels)
            for i, term in enumerate(design.plain_terms)
            if term[0] in design.factors and len(term) == 1
        }
        widest = max(sizes, key=sizes.__getitem__, default=None)
        if widest is None or sizes[widest] < LEAST_GROUPED_LEVELS:
            return None
        (label, full), others = (
            design.terms[widest][0],
            set(range(-1, len(design.terms))) - {widest},
        )
        rest = ModelMatrix(design.only(sorted(others)), self.frame)
        return (
            rest,
            self.frame.values[label],
            design.factors[label].coding(full),
            design.places[widest],
        )


def _product(block: Floats, right: Floats) -> Floats:
    """By SciPy's BLAS, which the solver uses: NumPy's has other threads, and the two compete."""
    if right.ndim == 1:
        return blas.dgemv(1.0, block, right)
    return blas.dgemm(1.0, block, right) if right.size else np.empty((len(block), 0))
