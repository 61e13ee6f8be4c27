"""Householder's method for a matrix that is nearly a triangle already.

Apart from a few `full` columns, the rows of a factor's levels form a staircase: each starts
further to the right than the one before. So does a triangle that has lost some columns. Clearing
the full columns from the top down would fill in all the zeros. From the bottom up, a few stairs
at a time, it fills in only what lies to the right of each stair, which is the triangle itself.
"""

from math import isqrt

import numpy as np
from scipy.linalg import lapack, qr

from linreg.arrays import Floats, Mask
from linreg.threads import one_thread_on_square

STAIRS = 48  # columns at a time
MIN_WIDTH = 200  # a narrower matrix is quicker to treat as dense


def trapezoid(matrix: Floats) -> Floats:
    """The factor without the rows of zeros that would make it square."""
    n_rows, width = matrix.shape
    if width < MIN_WIDTH and not (width > 64 and n_rows > 10 * width):
        return np.triu(lapack.dgeqrf(matrix, lwork=64 * width)[0][:width])
    with one_thread_on_square(isqrt(matrix.size)):  # these routines are quicker on a large matrix
        if width > 3 * n_rows:  # The first columns decide the rotation, and one product applies it.
            rotation, corner = qr(matrix[:, :n_rows], check_finite=False)
            factor = rotation.T @ matrix
            factor[:, :n_rows] = corner
            return factor
        return np.triu(lapack.dgeqrt(min(32, *matrix.shape), matrix)[0][:width])


def stacked(factor: Floats, rows: Floats, upper: bool = False) -> Floats:
    """The factor of a triangle with more rows beneath it. Both may be overwritten.

    With `upper`, the rows are a triangle too.
    """
    zeros, panel = upper * len(rows), _panel(len(factor))
    return lapack.dtpqrt(zeros, panel, factor, rows, overwrite_a=True, overwrite_b=True)[0]


def by_stairs(matrix: Floats, full: Mask | None) -> Floats | None:
    """None if the matrix is so small, or so many rows start together, that nothing is gained."""
    if min(matrix.shape) < MIN_WIDTH:
        return None
    width, entries = matrix.shape[1], matrix != 0
    full = np.zeros(width, bool) if full is None else full
    used = entries.any(axis=1)
    entries &= ~full
    entries[:, -1] = True
    flights = np.where(used, entries.argmax(axis=1) // STAIRS, -1)
    crowds = np.bincount(flights[used], minlength=width)[: (width - 1) // STAIRS]
    if (crowds - STAIRS).clip(0).sum() > width / 2:
        return None
    factor, spare = np.zeros((width, width)), []
    for start in reversed(range(0, width, STAIRS)):
        rows, before = matrix[flights == start // STAIRS], np.flatnonzero(full[:start])
        left, rows = rows[:, before], rows[:, start:]
        if left.size:
            corner = np.ix_(before, before)
            factor[corner], reflectors, scales, _ = lapack.dtpqrt(
                0, _panel(len(before)), factor[corner], left
            )
            factor[before, start:], rows, _ = lapack.dtpmqrt(
                0, reflectors, scales, factor[before, start:], rows, trans="T"
            )
        if len(rows):
            own = factor[start : start + STAIRS, start:]
            rows = trapezoid(np.vstack([own[full[start : start + STAIRS]], rows]))
            own[:] = 0.0
            own[: len(rows)] = rows[:STAIRS]
            if len(rows) > STAIRS:
                spare.append(np.pad(rows[STAIRS:], ((0, 0), (start, 0))))
    if len(spare) and (rows := np.vstack(spare)).any():
        start = int(rows.any(axis=0).argmax())
        factor[start:, start:] = stacked(factor[start:, start:], rows[:, start:])
    return factor


def _panel(width: int) -> int:
    return min(width, 4 if width < 100 else 32)
