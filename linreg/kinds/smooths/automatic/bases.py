"""The bases that `s` offers, each with the penalty on its curvature."""

from functools import lru_cache
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.interpolate only when it is used
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers
from linreg.kinds.smooths.splines import Splines
from linreg.random_stream import set_seed

MAX_THIN_PLATE_KNOTS = 2000


def cubic_splines(knots: Floats, is_cyclic: bool) -> tuple[Splines, Floats]:
    """With the values at the knots for coefficients (Wood 2017, sections 5.3.1 and 5.3.2)."""
    size = len(knots) - is_cyclic
    values = np.eye(size)[np.arange(len(knots)) % size]
    ends = "periodic" if is_cyclic else "natural"
    u = (knots - knots[0]) / np.ptp(knots)
    cubics = scipy.interpolate.CubicSpline(u, values, bc_type=ends)
    # The second derivative is linear between knots, so Simpson's rule integrates its square.
    second, gaps = cubics(u, 2), np.diff(u)
    left, right, middle = second[:-1], second[1:], (second[:-1] + second[1:]) / 2
    penalty = (left.T * gaps @ left + 4 * middle.T * gaps @ middle + right.T * gaps @ right) / 6
    return Splines.of(knots, values, cubics(u, 1) / np.ptp(knots), is_cyclic), penalty


def thin_plate_splines(knots: Floats, centre: float, size: int) -> tuple[Splines, Floats]:
    """The leading eigenvectors of the kernel |x - knot|^3, then 1 and x (Wood 2003)."""
    span = knots[-1] - knots[0]
    kernel = CubicKernel.at((knots - centre) / span)
    eigenvalues, sums = kernel.leading_eigenvectors(size)
    # The kernel's coefficients must be orthogonal to a line. mgcv reflects from the last column.
    on_one, on_x = sums[::-1, :2, -1].T
    first = orthogonal_to(on_one)
    free = (first @ orthogonal_to(on_x @ first))[::-1, ::-1]
    values, slopes = np.zeros((2, size, len(knots)))
    values[:-2], slopes[:-2] = kernel.values_and_slopes(_combined(free, sums))
    values[-2:], slopes[-1] = kernel.powers[:2], 1.0
    penalty = np.zeros((size, size))
    penalty[:-2, :-2] = free.T * eigenvalues @ free
    return Splines.of(knots, values.T, slopes.T / span), penalty


def orthogonal_to(vector: Floats) -> Floats:
    """The other columns of Householder's reflection."""
    mirror = vector.copy()
    mirror[0] += copysign(sqrt(vector @ vector), vector[0])
    return (np.eye(len(vector)) - mirror[:, None] * (2 / (mirror @ mirror) * mirror))[:, 1:]


def spread_knots(distinct: Floats, count: int) -> Floats:
    """With as many of the distinct values between each pair."""
    return np.interp(np.linspace(0, len(distinct) - 1, count), np.arange(len(distinct)), distinct)


def thin_plate_knots(distinct: Floats) -> Floats:
    return distinct if len(distinct) <= MAX_THIN_PLATE_KNOTS else distinct[_picks(len(distinct))]


@lru_cache(maxsize=8)
def _picks(count: int) -> Integers:
    """The sample that mgcv draws."""
    return np.sort(set_seed(1).sample(count, MAX_THIN_PLATE_KNOTS))


class CubicKernel(NamedTuple):
    """|u - u'|^3 is a cubic on each side of a knot, so its product with a vector takes no matrix.

    It needs only the vector's `sums`: the four running sums of the vector times 1, u, u^2 and u^3.
    """

    powers: Floats  # of u, from 0 to 3
    binomial: Floats  # what multiplies each power of u' in (u - u')^3

    @classmethod
    def at(cls, u: Floats) -> "CubicKernel":
        powers = np.array([np.ones(len(u)), u, u * u, u * u * u])
        return cls(powers, powers[::-1] * [[1], [-3], [3], [-1]])

    def values_and_slopes(self, sums: Floats) -> tuple[Floats, Floats]:
        """At the knots, with a row for each vector of coefficients."""
        sums = 2 * sums - sums[:, :, -1:]  # the sum to the left, less that to the right
        slopes = np.einsum("ijk,jk->ik", sums[:, :3], self.powers[2::-1] * [[3], [-6], [3]])
        return np.einsum("ijk,jk->ik", sums, self.binomial), slopes

    def leading_eigenvectors(self, count: int) -> tuple[Floats, Floats]:
        """The eigenvalues that are largest in size, from the highest down, and their `sums`."""
        u, steps = self.powers[1], 3 * count // 2 + 4  # which give them to seven digits
        if len(u) <= 2 * steps:
            values, vectors = np.linalg.eigh(np.abs(u[:, None] - u) ** 3)
            chosen = _largest(values, count)
            return values[chosen], (self.powers * vectors.T[chosen, None]).cumsum(axis=2)
        diagonal, beside, sums = self._lanczos(steps)
        values, vectors, _ = lapack.dstev(diagonal, beside[1:])
        chosen = _largest(values, count)
        return values[chosen], _combined(vectors[:, chosen], sums)

    def _lanczos(self, steps: int) -> tuple[Floats, Floats, Floats]:
        """The kernel's two diagonals in a basis that makes it tridiagonal, and that basis."""
        powers, binomial = self
        twice, size = 2 * binomial, powers.shape[1]
        basis, diagonal, beside = np.empty((steps, size)), np.empty(steps), np.empty(steps)
        all_sums = np.empty((steps, 4, size))
        vector = np.sin(np.arange(1.0, size + 1) ** 2)  # any that has no pattern
        for j, sums in enumerate(all_sums):
            beside[j] = length = sqrt(vector.dot(vector))
            np.add.accumulate(powers * np.divide(vector, length, basis[j]), axis=1, out=sums)
            vector = np.einsum("ij,ij->j", twice, sums)
            vector -= sums[:, -1].dot(binomial)
            known = basis[: j + 1]
            along = known.dot(vector)
            diagonal[j] = along[j]
            vector -= along.dot(known)
            vector -= known.dot(vector).dot(known)  # once more, for what rounding has left
        return diagonal, beside, all_sums


def _largest(values: Floats, count: int) -> Integers:
    return np.sort(np.abs(values).argsort()[-count:])[::-1]


def _combined(combinations: Floats, sums: Floats) -> Floats:
    return (combinations.T @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
