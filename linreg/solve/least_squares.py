"""Solve a regression on a triangle, deciding the rank in column order as R does.

A column is aliased if rounding could account for all that the columns before it leave
unexplained. Suppose x_j = sum(c_k x_k) + r. Rounding each x_k by `noise_k` moves the
combination by up to sum(|c_k| noise_k), and the column is aliased if |r| is no larger.
Column j of the inverse triangle is (-c, 1) / |r|, so one inversion tests every column.
"""

from dataclasses import dataclass
from operator import gt

import numpy as np
import scipy.linalg
from scipy.linalg import bandwidth, blas, lapack

from linreg.arrays import EPSILON, Floats, Integers, norms, times
from linreg.solve.stairs import trapezoid
from linreg.solve.triangle import triangular
from linreg.threads import one_thread_on_square, side_by_side

ARITHMETIC_NOISE = 1e-12  # relative to a column's spread
STORAGE_NOISE = 16 * EPSILON  # relative to its size; a stored column has been through a few steps
PANEL = 64  # columns whose rank is decided before the later ones are brought up to date
MIN_SHARED_WIDTH = 1000  # of a triangle, for threads to invert it sooner


@dataclass(frozen=True, eq=False)
class Solution:
    kept: Integers  # positions among the candidate columns; the others are aliased
    factor: Floats  # the triangle of the kept columns and the response
    inverse: Floats  # of the kept columns' triangle, so (X'WX)^-1 = inverse @ inverse.T
    coefficients: Floats  # one per candidate column, 0 where aliased
    residual_norm: float

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def rss(self) -> float:
        return self.residual_norm * self.residual_norm

    @property
    def effects(self) -> Floats:
        """The signed root of the sum of squares that each kept column adds to those before it."""
        return self.factor[:-1, -1]

    @property
    def padded_inverse(self) -> Floats:
        """With a row of zeros for each aliased column, so that all of X can multiply it."""
        return self.padded(self.inverse)

    @property
    def reported(self) -> Floats:
        """The coefficients as R gives them: NaN where aliased."""
        return self.padded(self.coefficients[self.kept], np.nan)

    def padded(self, by_kept: Floats, fill: float = 0.0) -> Floats:
        """One row per candidate column, from one row per kept column."""
        if len(by_kept) == len(self.coefficients):
            return by_kept
        whole = np.full((len(self.coefficients), *by_kept.shape[1:]), fill)
        whole[self.kept] = by_kept
        return whole


def column_noise(factor: Floats, precision: Floats | float = STORAGE_NOISE) -> Floats:
    """How far rounding may have moved each column of a triangle of [1, X, y]."""
    spread = norms(factor[1:], axis=0)
    return ARITHMETIC_NOISE * spread + precision * np.hypot(spread, factor[0])


def least_squares(
    matrix: Floats, noise: Floats, tol: float = 0.0, max_rank: int | None = None
) -> Solution:
    """Regress the last column on the others. `noise` has one entry for each of those.

    With `tol`, a column is also aliased if less than that share of its length is unexplained.
    `max_rank` is the number of rows that the matrix stands for.
    """
    width = matrix.shape[1] - 1
    if 0 < len(matrix) < width:  # a square factor would be mostly zeros
        factor = trapezoid(matrix)
    else:
        factor = matrix if _is_triangle(matrix) else triangular(matrix)
    least = np.maximum(tol * norms(factor[:, :-1], axis=0), noise) if tol else noise
    max_rank = min(width, len(matrix), width if max_rank is None else max_rank)
    with one_thread_on_square(len(factor)):
        if max_rank == width and (inverse := _sound_inverse(factor, noise, least)) is not None:
            kept, coefficients = np.arange(width), _back_substituted(factor)
        else:
            kept = _independent(factor[: len(matrix), :-1], noise, least, max_rank)
            factor, coefficients = triangular(factor[:, [*kept, -1]]), np.zeros(width)
            inverse = triangular_inverse(factor[:-1, :-1])
            coefficients[kept] = _back_substituted(factor)
    return Solution(kept, factor, inverse, coefficients, abs(float(factor[-1, -1])))


def null_space(matrix: Floats, solution: Solution) -> Floats:
    """For each aliased column, the combination of the columns of `matrix` that vanishes."""
    aliased = np.setdiff1d(np.arange(len(solution.coefficients)), solution.kept)
    rank, basis = solution.rank, np.zeros((len(solution.coefficients), len(aliased)))
    factor = triangular(matrix[:, [*solution.kept, *aliased]])
    basis[solution.kept] = -triangular_inverse(factor[:rank, :rank]) @ factor[:rank, rank:]
    basis[aliased, np.arange(len(aliased))] = 1.0
    return basis


def _is_triangle(matrix: Floats) -> bool:
    return matrix.shape[0] == matrix.shape[1] and not bandwidth(matrix)[0]


def _sound_inverse(factor: Floats, noise: Floats, least: Floats) -> Floats | None:
    """Of the candidate columns' triangle, if none of them is aliased."""
    if not all(map(gt, map(abs, factor.diagonal().tolist()), least.tolist())):
        return None
    inverse = triangular_inverse(factor[:-1, :-1])
    shares = times(np.abs(inverse).T, noise).tolist()
    return inverse if all(share < 1 for share in shares) else None


def _back_substituted(factor: Floats) -> Floats:
    """The coefficients of the last column on the others."""
    if len(factor) == 1:
        return np.zeros(0)
    if factor.flags.f_contiguous:
        return blas.dtrsv(factor[:-1, :-1], factor[:-1, -1])
    return blas.dtrsv(factor[:-1, :-1].T, factor[:-1, -1], lower=True, trans=True)


def triangular_inverse(factor: Floats) -> Floats:
    """Such that factor @ inverse is close to the identity, as leverages and intervals need.

    LAPACK makes inverse @ factor close, which is not the same for collinear columns. So it is
    given the transpose.
    """
    if not factor.size:
        return factor
    if len(factor) > MIN_SHARED_WIDTH:
        return _inverse_by_panels(factor)
    transposed, singular = lapack.dtrtri(factor.T, lower=True)
    return transposed.T * np.nan if singular else transposed.T


def _inverse_by_panels(factor: Floats) -> Floats:
    """Each panel of columns is a back substitution of its own, so threads can share them out."""
    inverse = np.zeros(factor.shape)

    @np.errstate(all="ignore")
    def fill(start: int) -> None:
        panel = slice(start, start + 4 * PANEL)
        inverse[panel, panel] = triangular_inverse(factor[panel, panel])
        for first in reversed(range(0, start, 2 * PANEL)):
            rows, below = slice(first, first + 2 * PANEL), slice(first + 2 * PANEL, panel.stop)
            known = factor[rows, below] @ inverse[below, panel]
            inverse[rows, panel] = blas.dtrsm(-1.0, factor[rows, rows].T, known.T, 1, 1).T

    list(side_by_side(fill, reversed(range(0, len(factor), 4 * PANEL))))
    return inverse


@np.errstate(all="ignore")
def _independent(factor: Floats, noise: Floats, least: Floats, max_rank: int) -> Integers:
    """Householder's method from left to right, passing over each aliased column."""
    if not max_rank:
        return np.arange(0)
    work, inverse = np.array(factor, order="F"), np.zeros((max_rank, max_rank), order="F")
    kept, k = np.zeros(max_rank, int), 0
    for start in range(0, work.shape[1], PANEL):
        stop, first = start + PANEL, k
        panel, later = work[:stop, start:stop], work[first:stop, stop:]
        reflectors, scales = np.eye(len(later), PANEL, order="F"), np.zeros(PANEL)
        known = times(inverse[:, :first], panel[:first])
        for j in np.flatnonzero(panel.any(axis=0)).tolist():
            unexplained, column = panel[k : start + j + 1, j], start + j
            length = blas.dnrm2(unexplained)
            if length <= least[column]:
                continue
            combination = known[:k, j] + inverse[:k, first:k] @ panel[first:k, j]
            if length <= noise[column] + np.abs(combination) @ noise[kept[:k]]:
                continue
            pivot, i = unexplained[0], k - first
            if len(unexplained) > 1:  # until a column is passed over, the rest is a triangle
                reflector, rest = (
                    reflectors[i : i + len(unexplained), i],
                    panel[k : column + 1, j + 1 :],
                )
                pivot, reflector[1:], scales[i] = lapack.dlarfg(
                    len(reflector), pivot, unexplained[1:]
                )
                rest -= np.outer(scales[i] * reflector, reflector @ rest)
            inverse[:k, k], inverse[k, k] = -combination / pivot, 1 / pivot
            kept[k], k = column, k + 1
            if k == max_rank:
                return kept
        if scales.any() and later.size:  # the same reflections, all at once
            reflections = reflectors[:, : k - first], scales[: k - first]
            later[:] = lapack.dormqr("L", "T", *reflections, later, PANEL * later.shape[1])[0]
    return kept[:k]


def svd(x: Floats, full_matrices: bool = False) -> tuple[Floats, Floats, Floats]:
    """Divide and conquer can fail where many values are nearly equal, as a large factor's are."""
    try:
        left, singular, right = scipy.linalg.svd(x, full_matrices)
    except np.linalg.LinAlgError:
        left, singular, right = scipy.linalg.svd(x, full_matrices, lapack_driver="gesvd")
    return left, singular, right


def principal_axes(x: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """U, D and V', without the directions that the `noise` in each column could account for."""
    if x.shape[1] > len(x):
        left, singular, right = _axes_of_wide(x)
    else:
        left, singular, right = svd(x)
    real = singular > np.abs(right) @ noise + EPSILON * singular.max(initial=0.0)
    return left[:, real], singular[real], right[real]


def _axes_of_wide(x: Floats) -> tuple[Floats, Floats, Floats]:
    """From the small matrix x x', if its condition costs no more than three digits."""
    with np.errstate(all="ignore"):
        gram = x @ x.T
    if len(x) and np.isfinite(gram).all():
        values, vectors = (each[..., ::-1] for each in np.linalg.eigh(gram))
        if len(x) > 1 and norms(vectors[:, -1] @ x, axis=0) < 1e-14 * np.sqrt(values[0]):
            values, vectors = values[:-1], vectors[:, :-1]  # centred rows sum to zero
        if values[-1] > max(1e-3 * values[0], 1e-200):
            return vectors, np.sqrt(values), (vectors / np.sqrt(values)).T @ x
    right, singular, left = svd(x.T)  # LAPACK is quicker on a tall matrix
    return left.T, singular, right.T
