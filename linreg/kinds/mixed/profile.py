"""Profile-likelihood intervals of any parameter of a mixed model.

An end of an interval is the parameter's extreme over the region in which the deviance is within
z^2 of its least (Neale and Miller 1997). So each end is one constrained search, and no profile is
traced. A variance of 0 and a correlation of 1 are ordinary points of that region.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import scipy  # which loads scipy.optimize only when it is used

from linreg.arrays import Floats, norms

Smooth = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

DIFFERENCE = 1e-4  # a step for the Hessian, which only sets the units of the search
TOLERANCE = 1e-8  # in the deviance
ZERO = 1e-3  # a standard deviation below this share of its upper end has reached 0
FAR = 1e4  # standard errors, past which an interval is taken to be open


@dataclass(frozen=True, eq=False)
class Surface:
    """-2 log L around its `optimum`, in parameters x that have units of about 1.

    The coefficients are `origin + basis @ x[:p]`. The rest of x holds a lower triangle L for each
    of the `frames`, column by column, and `frame @ L` is the root of a covariance. The last may be
    the residual's.
    """

    deviance: Smooth
    optimum: Floats
    origin: Floats
    basis: Floats
    frames: Sequence[Floats]

    def coefficient_interval(self, j: int, z: float) -> Floats:
        row = np.pad(self.basis[j], (0, len(self.optimum) - self.basis.shape[1]))
        return self.origin[j] + self._extremes(lambda x: (row @ x, row), z)

    def deviation_interval(self, term: int, i: int, z: float) -> Floats:
        rows = self._roots[term][i]
        ends = np.sqrt(self._extremes(partial(_product, rows, rows), z).clip(0))
        return np.where(ends < ZERO * np.nan_to_num(ends[1], posinf=0), 0.0, ends)

    def correlation_interval(self, term: int, i: int, j: int, z: float) -> Floats:
        """Neither variance may reach 0, where any correlation is as likely as another."""
        return self._extremes(partial(_correlation, *self._roots[term][[i, j]]), z).round(7)

    @cached_property
    def _roots(self) -> list[Floats]:
        """Each root is its array times x."""
        units = np.eye(len(self.optimum))[self.basis.shape[1] :]
        pairs = zip(self.frames, triangles(units, self.frames), strict=True)
        return [np.tensordot(frame, lower, 1) for frame, lower in pairs]

    @cached_property
    def _scene(self) -> tuple[float, Floats, Floats]:
        """The least deviance, a start, and the axes in which the deviance is about |u|^2."""
        least, slope = self.deviance(self.optimum)
        steps = DIFFERENCE * np.eye(len(slope))
        changes = np.array([self.deviance(self.optimum + step)[1] - slope for step in steps])
        values, vectors = np.linalg.eigh(np.nan_to_num(changes + changes.T) / (4 * DIFFERENCE))
        axes = vectors / np.sqrt(values.clip(1))
        # A root of 0 is a stationary point, which a search would never leave.
        nudges = norms(axes, axis=1) / 3 * (np.arange(len(slope)) >= self.basis.shape[1])
        return least, np.where(np.abs(self.optimum) < nudges, nudges, self.optimum), axes

    def _extremes(self, parameter: Smooth, z: float) -> Floats:
        return np.array([self._extreme(parameter, side * z) for side in (-1, 1)])

    def _extreme(self, parameter: Smooth, z: float) -> float:
        """The highest value, or the lowest if z is negative. NaN if the search fails."""
        least, start, axes = self._scene
        centre, slope = parameter(start)
        if not (error := float(norms(slope @ axes, axis=0))):
            return centre

        def objective(u: Floats) -> tuple[float, Floats]:
            value, gradient = parameter(start + axes @ u)
            return -z * (value - centre) / error, -z * gradient @ axes / error

        @lru_cache(1)
        def slack(*u: float) -> tuple[float, Floats]:
            value, gradient = self.deviance(start + axes @ u)
            return max(least + z * z - value, -1e10) / 2, -gradient @ axes / 2

        inside = {"type": "ineq", "fun": lambda u: slack(*u)[0], "jac": lambda u: slack(*u)[1]}
        search = partial(scipy.optimize.minimize, jac=True, method="SLSQP", constraints=inside)
        for share in (0.9, 0.3, 0.05):  # of the way to Wald's end
            found = search(objective, share * z * slope @ axes / error, tol=TOLERANCE)
            if slack(*found.x)[0] > -1e-5:
                if np.abs(found.x).max() > FAR:
                    return z * np.inf
                if found.success:
                    return parameter(start + axes @ found.x)[0]
        return np.nan


def triangles(entries: Floats, frames: Sequence[Floats]) -> list[Floats]:
    """The lower triangle of each frame, from their entries in turn."""
    found = []
    for k in (frame.shape[1] for frame in frames):
        own, entries = np.split(entries, [k * (k + 1) // 2])
        found.append(np.zeros((k, k, *own.shape[1:])))
        found[-1][np.triu_indices(k)[::-1]] = own
    return found


def entries_of(matrices: Sequence[Floats]) -> Floats:
    """The inverse of `triangles`."""
    return np.concatenate([own.T[np.triu_indices(len(own))] for own in matrices])


def _product(left: Floats, right: Floats, x: Floats) -> tuple[float, Floats]:
    a, b = left @ x, right @ x
    return float(a @ b), b @ left + a @ right


def _correlation(left: Floats, right: Floats, x: Floats) -> tuple[float, Floats]:
    (a, of_a), (b, of_b) = _product(left, left, x), _product(right, right, x)
    (covariance, slope), size = _product(left, right, x), np.sqrt(a) * np.sqrt(b)
    return covariance / size, (slope - covariance * (of_a / a + of_b / b) / 2) / size
