"""Profile-likelihood intervals of any parameter of a mixed model.

An end of an interval is the parameter's extreme over the region in which the deviance is within
z^2 of its least (Neale and Miller 1997). So each end is one constrained search, and no profile is
traced. A variance of 0 and a correlation of 1 are ordinary points of that region.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np
import scipy  # which loads scipy.optimize only when it is used

from linreg.arrays import Floats, norms

Smooth = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

DIFFERENCE = 1e-4  # a step for the Hessian, which only sets the units of the search
TOLERANCE = 1e-8  # of the search's objective, which is in the units of the deviance
ON_EDGE = 1e-5  # SLSQP would stall on a smaller gap, whose square is lost in rounding
ZERO = 1e-3  # a standard deviation below this share of its upper end has reached 0
PLAUSIBLE = 16.0  # a rise in the deviance, within which a second start is worth a search
MAX_BOXES = 12
FAR = 1e3  # standard errors, past which an interval is taken to be open

_upper_places = cache(np.triu_indices)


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
        return self.origin[j] + np.array(
            [self._extreme(lambda x: (row @ x, row), end) for end in (-z, z)]
        )

    def deviation_interval(self, term: int, i: int, z: float) -> Floats:
        """The lower end is sought in the variance, which is smooth at 0."""
        rows = self._roots[term][i]
        lower = np.sqrt(self._extreme(partial(_product, rows, rows), -z))
        upper = self._extreme(partial(_length, rows), z)
        return np.array([0.0 if lower < ZERO * np.nan_to_num(upper, posinf=0) else lower, upper])

    def correlation_interval(self, term: int, i: int, j: int, z: float) -> Floats:
        """Neither variance may reach 0, where any correlation is as likely as another."""
        correlation = partial(_correlation, *self._roots[term][[i, j]])
        starts = []
        if (self._starts[0] != self.optimum).any():  # it is freest where a variance is least
            for rows in self._roots[term][[i, j]]:
                _, least = self._search(partial(_product, rows, rows), -z, self._starts[0])
                starts.append(self._nudged(least))
        ends = [self._extreme(correlation, end, *starts) for end in (-z, z)]
        return np.round(ends, 7).clip(-1, 1)  # an open end is infinite

    @cached_property
    def _roots(self) -> list[Floats]:
        """Each root is its array times x."""
        units = np.eye(len(self.optimum))[self.basis.shape[1] :]
        pairs = zip(self.frames, triangles(units, self.frames), strict=True)
        return [np.tensordot(frame, lower, 1) for frame, lower in pairs]

    @cached_property
    def _quadratic(self) -> tuple[float, Floats]:
        """The least deviance, and the axes along which it rises by about |u|^2."""
        least, slope = self.deviance(self.optimum)
        steps = DIFFERENCE * np.eye(len(slope))
        changes = np.array([self.deviance(self.optimum + step)[1] - slope for step in steps])
        values, vectors = np.linalg.eigh(np.nan_to_num(changes + changes.T) / (4 * DIFFERENCE))
        return least, vectors / np.sqrt(values.clip(1))

    def _nudged(self, x: Floats) -> Floats:
        """A root of 0 is a stationary point, which a search would never leave."""
        nudges = norms(self._quadratic[1], axis=1) / 3 * (np.arange(len(x)) >= self.basis.shape[1])
        return np.where(np.abs(x) < nudges, nudges, x)

    @cached_property
    def _starts(self) -> list[Floats]:
        """Correlations of the other sign may give another extreme, if they are about as likely."""
        p, start = self.basis.shape[1], self._nudged(self.optimum)
        is_diagonal = entries_of([np.eye(frame.shape[1]) for frame in self.frames]) > 0
        turned = np.append(start[:p], np.where(is_diagonal, start[p:], -start[p:]))
        is_near = (start != self.optimum).any() and not is_diagonal.all()
        if is_near and self.deviance(turned)[0] < self._quadratic[0] + PLAUSIBLE:
            return [start, turned]
        return [start]

    def _extreme(self, parameter: Smooth, z: float, *starts: Floats) -> float:
        """The highest value, or the lowest if z is negative. NaN if every search fails."""
        ends = [self._search(parameter, z, start)[0] for start in (*self._starts, *starts)]
        return (np.fmax if z > 0 else np.fmin).reduce(ends)

    def _search(self, parameter: Smooth, z: float, start: Floats) -> tuple[float, Floats]:
        """The extreme and its place. The box grows as needed, since far off the rise is slow."""
        least, axes = self._quadratic
        centre, slope = parameter(start)
        if not (error := float(norms(slope @ axes, axis=0))):
            return centre, start

        def objective(u: Floats) -> tuple[float, Floats]:
            value, gradient = parameter(start + axes @ u)
            return -z * (value - centre) / error, -z * gradient @ axes / error

        @lru_cache(1)
        def slack(*u: float) -> tuple[float, Floats]:
            value, gradient = self.deviance(start + axes @ u)
            gap = max(least + z * z - value, -1e10) / 2
            return gap * (abs(gap) > ON_EDGE), -gradient @ axes / 2

        inside = {"type": "ineq", "fun": lambda u: slack(*u)[0], "jac": lambda u: slack(*u)[1]}
        search = partial(scipy.optimize.minimize, jac=True, method="SLSQP", constraints=inside)
        u, reach = 0.9 * z * slope @ axes / error, 2 * abs(z)  # nearly at Wald's end
        for _ in range(MAX_BOXES):
            with warnings.catch_warnings():  # SLSQP may pass a bound by a rounding, and says so
                warnings.filterwarnings("ignore", "Values in x were outside bounds")
                found = search(objective, u, bounds=np.c_[u - reach, u + reach], tol=TOLERANCE)
            if slack(*found.x)[0] < 0:
                u, reach = u / 2, reach / 2
            elif np.abs(found.x).max() > FAR:
                return z * np.inf, start
            elif np.abs(found.x - u).max() > 0.99 * reach:
                u, reach = found.x, 3 * reach
            elif found.success:
                return parameter(x := start + axes @ found.x)[0], x
            else:
                u = 0.9 * found.x
        return np.nan, start


def triangles(entries: Floats, frames: Sequence[Floats]) -> list[Floats]:
    """The lower triangle of each frame, from their entries in turn."""
    found = []
    for k in (frame.shape[1] for frame in frames):
        own, entries = np.split(entries, [k * (k + 1) // 2])
        found.append(np.zeros((k, k, *own.shape[1:])))
        found[-1][_upper_places(k)[::-1]] = own
    return found


def entries_of(matrices: Sequence[Floats]) -> Floats:
    """The inverse of `triangles`."""
    return np.concatenate([own.T[_upper_places(len(own))] for own in matrices])


def _product(left: Floats, right: Floats, x: Floats) -> tuple[float, Floats]:
    a, b = left @ x, right @ x
    return float(a @ b), b @ left + a @ right


def _length(rows: Floats, x: Floats) -> tuple[float, Floats]:
    square, slope = _product(rows, rows, x)
    return np.sqrt(square), slope / (2 * np.sqrt(square) or 1.0)


def _correlation(left: Floats, right: Floats, x: Floats) -> tuple[float, Floats]:
    (a, of_a), (b, of_b) = _length(left, x), _length(right, x)
    covariance, slope = _product(left, right, x)
    return covariance / a / b, (slope - covariance * (of_a / a + of_b / b)) / a / b
