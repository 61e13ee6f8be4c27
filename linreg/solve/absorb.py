"""The triangle of a matrix whose factors are held as `SparseLevels`.

Each written column is its projection on Z plus a deviation, and the two are orthogonal. The
deviations get a small triangle of their own. The projections, and the factors' columns, take one
row for each direction that Z spans, and Householder's method turns those into the triangle.

The columns of the first grouping are orthogonal, so they are their own directions. What they
leave of the other groupings is known from cross-tabulations: it is the Schur complement. Taking
the deviations first is the theorem of Frisch and Waugh (1933) and Lovell (1963).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from linreg.arrays import Floats, Integers, Mask
from linreg.solve.levels import SUMMED_ROWS, SparseLevels
from linreg.solve.triangle import Blocks, Prepared, Triangle, triangle_of, triangular, unshifted

# Cross-tabulations square a column's length, so they cannot measure a small remainder of it.
MIN_SQUARE = 1e-6
NOTHING_LEFT = 1e-9  # of a column of length 1, as measured on the rows


@np.errstate(all="ignore")  # an overflow shows in the result
def absorbed_triangle(
    blocks: Blocks, places: Integers, weights: Floats | None, levels: SparseLevels
) -> Triangle:
    """The columns of the blocks go to `places` in [1, X, y], and `levels` has all the others."""
    levels, squares = levels.orthogonal(weights)
    span, rows = _Span.of(levels, squares, weights), Prepared(blocks, len(places), weights)
    sums = np.zeros((levels.width, len(places)), order="F")
    for level_part in levels.parts:  # the other parts are orthogonal to the constant
        sums[level_part.columns, 0] = squares[level_part.columns] * (level_part.values is None)
    for part, block in rows.shifted():
        if weights is not None:
            block *= weights[part, None]
        sums[:, 1:] += levels.sums(block[:, 1:], part)
    effects = span.effects(sums)
    taken = np.asfortranarray(-span.slopes(effects)[:, 1:])
    faint, remainders = span.faint_columns()

    def deviations() -> Iterator[tuple[slice, Floats]]:
        for part, block in rows.shifted():
            levels.add_to(block[:, 1:], part, taken)
            if len(faint):
                block = np.vstack([block.T, (levels.rows(part) @ remainders).T]).T
            yield part, block

    # The constant stays in the blocks, which need it. Z spans it, so its row is dropped here.
    within = triangle_of(deviations, len(places) + len(faint), weights, levels.n_rows).rows[1:]
    width = max(places[-1] + 1, levels.coding.shape[1])  # with no response, a level may come last
    matrix = np.zeros((len(effects) + len(within), width))
    matrix[:, places] = np.vstack([effects, within[:, : len(places)]])
    coding, lengths = levels.coding, np.sqrt(squares)
    by_row = np.repeat(np.arange(span.n_first), np.diff(coding.indptr[: span.n_first + 1]))
    own, others = np.split(coding.indices, [len(by_row)])
    matrix[by_row, own] = coding.data[: len(own)] * lengths[by_row]
    if len(used := np.unique(others)):
        beyond = np.zeros((len(within), levels.width - span.n_first))
        beyond[:, faint] = within[:, len(places) :]
        later = np.vstack([span.shared, span.root, beyond]) * lengths[span.n_first :]
        matrix[:, used] = later @ coding[span.n_first :, used]
    counts = np.bincount(own, minlength=matrix.shape[1])
    shift = np.zeros(matrix.shape[1])
    shift[places] = rows.shift
    return unshifted(triangular(matrix, (counts == 0) | (4 * counts > len(effects))), shift)


@dataclass(frozen=True, eq=False)
class _Span:
    """With columns of length 1, Z has the factor [[I, shared], [0, root]]."""

    levels: SparseLevels
    weights: Floats | None
    scales: Floats  # which give the columns that length; 0 for an empty one
    shared: Floats
    root: Floats
    kept: Integers  # the later columns on which `root` is a triangle

    @classmethod
    def of(cls, levels: SparseLevels, squares: Floats, weights: Floats | None) -> "_Span":
        scales = np.where(squares > 0, squares, np.inf) ** -0.5
        n_first = max(part.columns.stop for part in levels.parts if not part.grouping)
        cosines = np.zeros((levels.width, levels.width - n_first))
        np.fill_diagonal(cosines[n_first:], squares[n_first:])
        for a, b in levels.pairs():
            if a.grouping != b.grouping:
                later = slice(b.columns.start - n_first, b.columns.stop - n_first)
                cosines[a.columns, later] = b.across(a.codes, a.n_levels, weights, a.values)
        cosines *= scales[:, None]
        cosines *= scales[n_first:]
        shared, left = cosines[:n_first], cosines[n_first:]
        if left.size:
            left = blas.dsyrk(-1.0, shared.T, 1.0, left)
        if not left.diagonal().max(initial=0) > MIN_SQUARE:
            return cls(levels, weights, scales, shared, left[:0], np.arange(0))
        factor, order, rank, _ = lapack.dpstrf(left, tol=MIN_SQUARE)
        root = np.triu(factor[:rank])[:, np.argsort(order)]
        return cls(levels, weights, scales, shared, root, order[:rank] - 1)

    @property
    def n_first(self) -> int:
        return len(self.shared)

    def effects(self, sums: Floats) -> Floats:
        """The lengths of some columns along each direction, from their products with Z."""
        scaled = self.scales[:, None] * sums
        first, later = scaled[: self.n_first], scaled[self.n_first :]
        return np.vstack([first, self._solve((later - self.shared.T @ first)[self.kept], "T")])

    def slopes(self, effects: Floats) -> Floats:
        """The combinations of Z's columns that have these effects."""
        later = np.zeros((self.shared.shape[1], effects.shape[1]))
        later[self.kept] = self._solve(effects[self.n_first :], "N")
        first = effects[: self.n_first] - self.shared @ later
        return self.scales[:, None] * np.vstack([first, later])

    def faint_columns(self) -> tuple[Integers, Floats]:
        """The later columns that must be written, and the combinations that are left of them.

        Nothing is usually left of a column that was not kept: two factors share the constant,
        or one is nested in the other. If nothing is left of one linear combination of them
        all, with irrational weights, then nothing is left of any.
        """
        unspanned = self.scales[self.n_first :] > 0
        unspanned[self.kept] = False
        faint = np.flatnonzero(unspanned)
        combination = np.sqrt(np.linspace(1, 2, len(faint)))[:, None]
        if not (len(faint) and self._is_nonzero(self._remainders(faint, combination))[0]):
            return faint[:0], np.empty((self.levels.width, 0))
        remainders = self._remainders(faint, np.identity(len(faint)))
        real = self._is_nonzero(remainders)
        return faint[real], remainders[:, real]

    def _is_nonzero(self, combinations: Floats) -> Mask:
        total, step = np.zeros(combinations.shape[1]), SUMMED_ROWS // combinations.shape[1] + 1000
        for start in range(0, self.levels.n_rows, step):
            part = slice(start, min(start + step, self.levels.n_rows))
            zeros = np.zeros((part.stop - start, len(total)), order="F")
            squares = np.square(self.levels.add_to(zeros, part, combinations))
            total += squares.sum(axis=0) if self.weights is None else self.weights[part] @ squares
        return total > NOTHING_LEFT**2

    def _remainders(self, columns: Integers, mixes: Floats) -> Floats:
        left = -self.slopes(np.vstack([self.shared[:, columns], self.root[:, columns]]) @ mixes)
        left[self.n_first + columns] += self.scales[self.n_first + columns, None] * mixes
        return left

    @cached_property
    def _triangle(self) -> Floats:
        return self.root[:, self.kept]

    def _solve(self, right: Floats, trans: str) -> Floats:
        if not right.size:
            return right
        return solve_triangular(self._triangle, right, trans, check_finite=False)
